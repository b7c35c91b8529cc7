/* Defaults of volumes, claims and the storage classes and drivers behind them. */
#include "api/defaults/preset.h"

enum { DEFAULT_FILE_MODE = 0644 };

const Preset field_source_presets[] = {
    {"fieldRef", WITHIN(PRESETS({"apiVersion", TEXT("v1")}))},
    {0},
};

static const Preset rbd[] = {
    {"pool", TEXT("rbd")}, {"user", TEXT("admin")}, {"keyring", TEXT("/etc/ceph/keyring")}, {0}};

static const Preset azure_disk[] = {
    {"cachingMode", TEXT("ReadWrite")},
    {"fsType", TEXT("ext4")},
    {"readOnly", BOOL(false)},
    {"kind", TEXT("Shared")},
    {0},
};

/* The sources that a pod and a PersistentVolume can both name. */
static const Preset shared_sources[] = {
    {"hostPath", WITHIN(PRESETS({"type", TEXT("")}))},
    {"iscsi", WITHIN(PRESETS({"iscsiInterface", TEXT("default")}))},
    {"rbd", WITHIN(rbd)},
    {"azureDisk", WITHIN(azure_disk)},
    {"scaleIO", WITHIN(PRESETS({"storageMode", TEXT("ThinProvisioned")}, {"fsType", TEXT("xfs")}))},
    {0},
};

static const Preset claim_spec[] = {
    {"resources", ENSURE(requirements_presets)}, {"volumeMode", TEXT("Filesystem")}, {0}};
static const Preset claim_template[] = {{"metadata", ENSURE(NULL)}, {"spec", ENSURE(claim_spec)}, {0}};
static const Preset files[] = {{"defaultMode", INT(DEFAULT_FILE_MODE)}, {0}};
static const Preset downward_items[] = {{"items", WITHIN(field_source_presets)}, {0}};

static const Preset projection[] = {
    {"downwardAPI", WITHIN(downward_items)},
    {"serviceAccountToken", WITHIN(PRESETS({"expirationSeconds", INT(3600)}))},
    {0},
};

static void default_to_empty_dir(Arena *arena, Value *volume)
{
    if (value_count(volume) == (value_member(volume, "name") ? 1 : 0))
        value_add(volume, "emptyDir", value_new(arena, VALUE_MAP));
}

const Preset pod_volume_presets[] = {
    {ITSELF, STEP(default_to_empty_dir)},
    {ITSELF, WITHIN(shared_sources)},
    {"secret", WITHIN(files)},
    {"configMap", WITHIN(files)},
    {"downwardAPI", WITHIN(PRESETS({ITSELF, WITHIN(downward_items)}, {ITSELF, WITHIN(files)}))},
    {"projected", WITHIN(PRESETS({"sources", WITHIN(projection)}, {ITSELF, WITHIN(files)}))},
    {"ephemeral", WITHIN(PRESETS({"volumeClaimTemplate", WITHIN(claim_template)}))},
    {0},
};

const Preset claim_presets[] = {
    {ITSELF, WITHIN(claim_template)},
    {"status", ENSURE(PRESETS({"phase", TEXT("Pending")}))},
    {0},
};

static const Preset volume_spec[] = {
    {"capacity", STEP(preset_round_amounts)},
    {ITSELF, WITHIN(shared_sources)},
    {"persistentVolumeReclaimPolicy", TEXT("Retain")},
    {"volumeMode", TEXT("Filesystem")},
    {0},
};

const Preset volume_presets[] = {
    {"spec", ENSURE(volume_spec)},
    {"status", ENSURE(PRESETS({"phase", TEXT("Pending")}))},
    {0},
};

const Preset attachment_presets[] = {
    {"spec", ENSURE(PRESETS({"source", ENSURE(PRESETS({"inlineVolumeSpec", WITHIN(shared_sources)}))}))},
    {0},
};

const Preset storage_class_presets[] = {
    {"reclaimPolicy", TEXT("Delete")}, {"volumeBindingMode", TEXT("Immediate")}, {0}};

static void default_lifecycle_modes(Arena *arena, Value *spec)
{
    Value *modes = value_ensure(arena, spec, "volumeLifecycleModes", VALUE_LIST);
    if (!modes->first)
        value_append(modes, value_new_text(arena, "Persistent"));
}

static const Preset csi_driver_spec[] = {
    {"attachRequired", BOOL(true)},
    {"podInfoOnMount", BOOL(false)},
    {ITSELF, STEP(default_lifecycle_modes)},
    {"storageCapacity", BOOL(false)},
    {"fsGroupPolicy", TEXT("ReadWriteOnceWithFSType")},
    {"requiresRepublish", BOOL(false)},
    {"seLinuxMount", BOOL(false)},
    {0},
};

const Preset csi_driver_presets[] = {{"spec", ENSURE(csi_driver_spec)}, {0}};
