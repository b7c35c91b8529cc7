/* Volumes and devices, and the claims on them. */
#include "api/storage_class.h"
#include "server/tables/column.h"

static Value *shows_phase(const Cell *cell)
{
    return cell_text(cell, cell_is_terminating(cell) ? "Terminating" : value_text(cell->value));
}

static Value *shows_modes(const Cell *cell)
{
    static const struct {
        const char *mode, *in_short;
    } modes[] = {
        {"ReadWriteOnce", "RWO"}, {"ReadOnlyMany", "ROX"}, {"ReadWriteMany", "RWX"}, {"ReadWriteOncePod", "RWOP"}};
    Words words = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        const Value *mode = value_first(cell->value);
        while (mode && !value_text_is(mode, modes[i].mode))
            mode = mode->next;
        if (mode)
            span_append(cell->arena, words, modes[i].in_short);
    }
    return words_join(cell, words, ",");
}

static bool has_volume(const Cell *cell)
{
    return *cell_text_at(cell, "spec.volumeName");
}

static Value *shows_granted_modes(const Cell *cell)
{
    return has_volume(cell) ? shows_modes(cell) : NULL;
}

static Value *shows_granted_size(const Cell *cell)
{
    return has_volume(cell) ? cell_text(cell, cell->value ? value_text(cell->value) : "0") : NULL;
}

static Value *shows_class(const Cell *cell)
{
    return cell_text(cell, value_text(storage_class_named_by(cell->object)));
}

static Value *shows_claim(const Cell *cell)
{
    return cell->value
               ? cell_printf(cell, "%s/%s", value_text_at(cell->value, "namespace"), value_text_at(cell->value, "name"))
               : NULL;
}

static Value *shows_class_name(const Cell *cell)
{
    return cell_printf(cell, "%s%s", value_text(cell->value),
                       storage_class_is_default(cell->object) ? " (default)" : "");
}

static Value *shows_audiences(const Cell *cell)
{
    return words_join(cell, words_of_each(cell, cell->value, "audience"), ",");
}

static Value *shows_claim_state(const Cell *cell)
{
    Words states = {0};
    if (cell_is_terminating(cell))
        span_append(cell->arena, states, "deleted");
    if (cell->value)
        span_append(cell->arena, states, "allocated");
    if (cell->value && value_at(cell->object, "status.reservedFor"))
        span_append(cell->arena, states, "reserved");
    return words_join(cell, states, ",");
}

#define FLAG(name, path, description) \
    { \
        name, path, shows_flag, "", description, "boolean" \
    }
#define PHASE \
    { \
        "Status", "status.phase", shows_phase, "", "Whether it is bound." \
    }
#define CLASSES \
    {"StorageClass", "spec.storageClassName", shows_class, "", "Its class of storage."}, \
    { \
        "VolumeAttributesClass", "spec.volumeAttributesClassName", NULL, UNSET, "Its changeable settings." \
    }
#define VOLUME_MODE \
    { \
        "VolumeMode", "spec.volumeMode", NULL, UNSET, "Filesystem or Block.", WIDE \
    }

static const Column volume[] = {
    NAME_COLUMN,
    {"Capacity", "spec.capacity.storage", NULL, "0", "Its size."},
    {"Access Modes", "spec.accessModes", shows_modes, "", "How it can be mounted."},
    {"Reclaim Policy", "spec.persistentVolumeReclaimPolicy", NULL, "", "What becomes of it once released."},
    PHASE,
    {"Claim", "spec.claimRef", shows_claim, "", "The claim that holds it."},
    CLASSES,
    {"Reason", "status.reason", NULL, "", "Why it failed."},
    AGE_COLUMN,
    VOLUME_MODE,
    {0},
};

static const Column claim[] = {
    NAME_COLUMN,
    PHASE,
    {"Volume", "spec.volumeName", NULL, "", "The volume that it holds."},
    {"Capacity", "status.capacity.storage", shows_granted_size, "", "That volume's size."},
    {"Access Modes", "status.accessModes", shows_granted_modes, "", "How that volume can be mounted."},
    CLASSES,
    AGE_COLUMN,
    VOLUME_MODE,
    {0},
};

static const Column storage_class[] = {
    {"Name", "metadata.name", shows_class_name, "", "Its name, and whether it is the default.", .format = "name"},
    {"Provisioner", "provisioner", NULL, "", "What makes its volumes."},
    {"ReclaimPolicy", "reclaimPolicy", NULL, "Delete", "What becomes of a released volume."},
    {"VolumeBindingMode", "volumeBindingMode", NULL, "Immediate", "Whether binding waits for a pod."},
    {"AllowVolumeExpansion", "allowVolumeExpansion", shows_flag, "", "Whether its volumes can grow."},
    AGE_COLUMN,
    {0},
};

static const Column driver[] = {
    NAME_COLUMN,
    FLAG("AttachRequired", "spec.attachRequired", "Whether its volumes are attached before they are mounted."),
    FLAG("PodInfoOnMount", "spec.podInfoOnMount", "Whether it is told which pod mounts."),
    FLAG("StorageCapacity", "spec.storageCapacity", "Whether the scheduler heeds its free space."),
    {"TokenRequests", "spec.tokenRequests", shows_audiences, UNSET, "The audiences of the tokens that it gets."},
    FLAG("RequiresRepublish", "spec.requiresRepublish", "Whether its mounts are refreshed."),
    {"Modes", "spec.volumeLifecycleModes", shows_words, NONE, "The kinds of volume that it serves."},
    AGE_COLUMN,
    {0},
};

static const Column attachment[] = {
    NAME_COLUMN,
    {"Attacher", "spec.attacher", NULL, "", "The driver.", .format = "name"},
    {"PV", "spec.source.persistentVolumeName", NULL, "", "The volume."},
    {"Node", "spec.nodeName", NULL, "", "The node."},
    FLAG("Attached", "status.attached", "Whether it is done."),
    AGE_COLUMN,
    {0},
};

static const Column device_slice[] = {
    NAME_COLUMN,
    {"Node", "spec.nodeName", NULL, "", "The node that has the devices."},
    {"Driver", "spec.driver", NULL, "", "Their driver."},
    {"Pool", "spec.pool.name", NULL, "", "The pool that they are part of."},
    AGE_COLUMN,
    {0},
};

const Layout storage_layouts[] = {
    {"PersistentVolume", volume},
    {"PersistentVolumeClaim", claim},
    {"StorageClass", storage_class},
    {"CSIDriver", driver},
    {"VolumeAttachment", attachment},
    {"ResourceSlice", device_slice},
    {"CSINode",
     COLUMNS(NAME_COLUMN, {"Drivers", "spec.drivers", shows_count, "", "Drivers on the node.", "integer"}, AGE_COLUMN)},
    {"VolumeAttributesClass", COLUMNS(NAME_COLUMN, {"DriverName", "driverName", NULL, "", "Its driver."}, AGE_COLUMN)},
    {"ResourceClaim",
     COLUMNS(NAME_COLUMN, {"State", "status.allocation", shows_claim_state, "pending", "Whether it has devices."},
             AGE_COLUMN)},
    {"ResourceClaimTemplate", COLUMNS(NAME_COLUMN, AGE_COLUMN)},
    {"DeviceClass", COLUMNS(NAME_COLUMN, AGE_COLUMN)},
    {0},
};
