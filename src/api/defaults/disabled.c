/* The fields behind feature gates that are off by default in 1.34. */
#include "api/defaults/defaults.h"
#include "api/defaults/preset.h"

static void drop_stop_signal(G_GNUC_UNUSED Arena *arena, Value *container)
{
    Value *lifecycle = value_get(container, "lifecycle");
    if (value_remove(lifecycle, "stopSignal") && !value_first(lifecycle))
        value_unlink(container, lifecycle);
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
    {"initContainers", WITHIN(any_container)},
    {"volumes", WITHIN(PRESETS({"image", DROP}, {"projected", WITHIN(PRESETS({"sources", WITHIN(projection)}))}))},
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
