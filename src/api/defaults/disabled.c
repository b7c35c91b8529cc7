/* The fields behind feature gates that are off by default in 1.34. */
#include "api/container.h"
#include "api/defaults/defaults.h"
#include "api/defaults/preset.h"

static void drop_stop_signal(G_GNUC_UNUSED Arena *arena, Value *container)
{
    Value *lifecycle = value_get(container, "lifecycle");
    if (value_remove(lifecycle, "stopSignal") && !value_first(lifecycle))
        value_unlink(container, lifecycle);
}

static void keep_only_sidecar_policy(G_GNUC_UNUSED Arena *arena, Value *container)
{
    if (!container_is_sidecar(container))
        value_remove(container, "restartPolicy");
}

/* Removes the items of a list that have one of names, and the list if that empties it. */
static void drop_named(Value *map, const char *key, GHashTable *names)
{
    Value *list = value_get(map, key);
    VALUE_EACH (item, list) {
        if (g_hash_table_contains(names, value_text_at(item, "name")))
            value_unlink(list, item);
    }
    if (!value_first(list))
        value_remove(map, key);
}

/* An image volume goes whole, and its mounts with it. */
static void drop_image_volumes(G_GNUC_UNUSED Arena *arena, Value *spec)
{
    g_autoptr(GHashTable) names = NULL;
    VALUE_EACH (volume, value_get(spec, "volumes")) {
        if (!value_get(volume, "image"))
            continue;
        if (!names)
            names = g_hash_table_new(g_str_hash, g_str_equal);
        g_hash_table_add(names, (void *)value_text_at(volume, "name"));
    }
    if (!names)
        return;
    drop_named(spec, "volumes", names);
    VALUE_EACH (container, value_get(spec, "containers"))
        drop_named(container, "volumeMounts", names);
    VALUE_EACH (container, value_get(spec, "initContainers"))
        drop_named(container, "volumeMounts", names);
}

static const Preset any_container[] = {
    {"restartPolicyRules", DROP},
    {"env", WITHIN(PRESETS({"valueFrom", WITHIN(PRESETS({"fileKeyRef", DROP}))}))},
    {ITSELF, STEP(drop_stop_signal)},
    {0},
};

static const Preset projection[] = {{"clusterTrustBundle", DROP}, {"podCertificate", DROP}, {0}};

static const Preset pod_spec[] = {
    {"containers", WITHIN(PRESETS({"restartPolicy", DROP}, {ITSELF, WITHIN(any_container)}))},
    {"initContainers", WITHIN(PRESETS({ITSELF, STEP(keep_only_sidecar_policy)}, {ITSELF, WITHIN(any_container)}))},
    {ITSELF, STEP(drop_image_volumes)},
    {"volumes", WITHIN(PRESETS({"projected", WITHIN(PRESETS({"sources", WITHIN(projection)}))}))},
    {"hostnameOverride", DROP},
    {0},
};

static const Preset pod[] = {{"spec", WITHIN(pod_spec)}, {0}};
static const Preset workload[] = {{"spec", WITHIN(PRESETS({"template", WITHIN(pod)}))}, {0}};
static const Preset update_strategy[] = {{"rollingUpdate", WITHIN(PRESETS({"maxUnavailable", DROP}))}, {0}};
static const Preset scaling[] = {{"tolerance", DROP}, {0}};
static const Preset behavior[] = {{"scaleUp", WITHIN(scaling)}, {"scaleDown", WITHIN(scaling)}, {0}};

static void drop_foreign_source(G_GNUC_UNUSED Arena *arena, Value *spec)
{
    if (*value_text_at(spec, "dataSourceRef.namespace"))
        value_remove(spec, "dataSourceRef");
}

static const Preset *const disabled_in_spec[KIND_OTHER + 1] = {
    [KIND_CSI_DRIVER] = PRESETS({"nodeAllocatableUpdatePeriodSeconds", DROP}),
    [KIND_CLAIM] = PRESETS({ITSELF, STEP(drop_foreign_source)}),
    [KIND_NODE] = PRESETS({"configSource", DROP}),
    [KIND_REPLICATION_CONTROLLER] = PRESETS({"template", WITHIN(pod)}),
    [KIND_REPLICA_SET] = PRESETS({"template", WITHIN(pod)}),
    [KIND_DEPLOYMENT] = PRESETS({"template", WITHIN(pod)}),
    [KIND_STATEFUL_SET] = PRESETS({"template", WITHIN(pod)}, {"updateStrategy", WITHIN(update_strategy)}),
    [KIND_DAEMON_SET] = PRESETS({"template", WITHIN(pod)}),
    [KIND_JOB] = PRESETS({"template", WITHIN(pod)}),
    [KIND_CRON_JOB] = PRESETS({"jobTemplate", WITHIN(workload)}),
    [KIND_AUTOSCALER] = PRESETS({"behavior", WITHIN(behavior)}),
    [KIND_POD] = pod_spec,
};

void defaults_drop_disabled(Arena *arena, Kind kind, Value *object)
{
    presets_apply(arena, disabled_in_spec[kind], value_get(object, "spec"));
}
