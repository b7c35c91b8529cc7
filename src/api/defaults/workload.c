/* Defaults of the kinds that run or scale pods. */
#include "api/defaults/preset.h"

static void inherit_template_labels(Arena *arena, Value *object)
{
    Value *metadata = value_get(object, "metadata");
    if (!value_get(metadata, "labels"))
        preset_fill(arena, metadata, "labels", value_at(object, "spec.template.metadata.labels"));
}

static void select_template_labels(Arena *arena, Value *spec)
{
    if (!value_get(spec, "selector"))
        preset_fill(arena, spec, "selector", value_at(spec, "template.metadata.labels"));
}

static const Preset replication_controller_spec[] = {
    {"replicas", INT(1)},
    {ITSELF, STEP(select_template_labels)},
    {"template", WITHIN(template_presets)},
    {0},
};

const Preset replication_controller_presets[] = {
    {ITSELF, STEP(inherit_template_labels)},
    {"spec", ENSURE(replication_controller_spec)},
    {0},
};

const Preset replica_set_presets[] = {
    {"spec", ENSURE(PRESETS({"replicas", INT(1)}, {"template", ENSURE(template_presets)}))},
    {0},
};

static void complete_strategy(Arena *arena, Value *strategy, const Preset *rolling_update)
{
    if (!value_get(strategy, "type"))
        value_set_text(arena, strategy, "type", "RollingUpdate");
    if (value_text_is(value_get(strategy, "type"), "RollingUpdate"))
        presets_apply(arena, rolling_update, strategy);
}

static void complete_deployment_strategy(Arena *arena, Value *strategy)
{
    static const Preset bounds[] = {{"maxUnavailable", TEXT("25%")}, {"maxSurge", TEXT("25%")}, {0}};
    complete_strategy(arena, strategy, PRESETS({"rollingUpdate", ENSURE(bounds)}));
}

static const Preset deployment_spec[] = {
    {"replicas", INT(1)},
    {"template", ENSURE(template_presets)},
    {"strategy", ENSURE(PRESETS({ITSELF, STEP(complete_deployment_strategy)}))},
    {"revisionHistoryLimit", INT(10)},
    {"progressDeadlineSeconds", INT(600)},
    {0},
};

const Preset deployment_presets[] = {{"spec", ENSURE(deployment_spec)}, {0}};

static void complete_daemon_set_strategy(Arena *arena, Value *strategy)
{
    static const Preset bounds[] = {{"maxUnavailable", INT(1)}, {"maxSurge", INT(0)}, {0}};
    complete_strategy(arena, strategy, PRESETS({"rollingUpdate", ENSURE(bounds)}));
}

static const Preset daemon_set_spec[] = {
    {"template", ENSURE(template_presets)},
    {"updateStrategy", ENSURE(PRESETS({ITSELF, STEP(complete_daemon_set_strategy)}))},
    {"revisionHistoryLimit", INT(10)},
    {0},
};

const Preset daemon_set_presets[] = {{"spec", ENSURE(daemon_set_spec)}, {0}};

/* A StatefulSet that spells out its type gets no rollingUpdate. */
static void complete_stateful_set_strategy(Arena *arena, Value *strategy)
{
    static const Preset partition[] = {{"partition", INT(0)}, {0}};
    if (!value_get(strategy, "type"))
        value_ensure(arena, strategy, "rollingUpdate", VALUE_MAP);
    complete_strategy(arena, strategy, PRESETS({"rollingUpdate", WITHIN(partition)}));
}

static void name_claim_type(Arena *arena, Value *claim)
{
    value_set_text(arena, claim, "apiVersion", "v1");
    value_set_text(arena, claim, "kind", "PersistentVolumeClaim");
}

static const Preset retention[] = {{"whenDeleted", TEXT("Retain")}, {"whenScaled", TEXT("Retain")}, {0}};

static const Preset stateful_set_spec[] = {
    {"replicas", INT(1)},
    {"template", ENSURE(template_presets)},
    {"volumeClaimTemplates", WITHIN(PRESETS({ITSELF, STEP(name_claim_type)}, {ITSELF, WITHIN(claim_presets)}))},
    {"podManagementPolicy", TEXT("OrderedReady")},
    {"updateStrategy", ENSURE(PRESETS({ITSELF, STEP(complete_stateful_set_strategy)}))},
    {"revisionHistoryLimit", INT(10)},
    {"persistentVolumeClaimRetentionPolicy", ENSURE(retention)},
    {0},
};

const Preset stateful_set_presets[] = {{"spec", ENSURE(stateful_set_spec)}, {0}};

static void complete_job(Arena *arena, Value *spec)
{
    if (!value_get(spec, "completions") && !value_get(spec, "parallelism"))
        value_set_int(arena, spec, "completions", 1);
    if (!value_get(spec, "backoffLimit"))
        value_set_int(arena, spec, "backoffLimit", value_get(spec, "backoffLimitPerIndex") ? INT32_MAX : 6);
    if (!value_get(spec, "podReplacementPolicy"))
        value_set_text(arena, spec, "podReplacementPolicy",
                       value_get(spec, "podFailurePolicy") ? "Failed" : "TerminatingOrFailed");
}

static void default_to_true(Arena *arena, Value *pattern)
{
    if (!*value_text_at(pattern, "status"))
        value_set_text(arena, pattern, "status", "True");
}

static const Preset failure_rule[] = {{"onPodConditions", WITHIN(PRESETS({ITSELF, STEP(default_to_true)}))}, {0}};

/* All that the Job template of a CronJob gets. */
static const Preset job_template_spec[] = {
    {"podFailurePolicy", WITHIN(PRESETS({"rules", WITHIN(failure_rule)}))},
    {"template", ENSURE(template_presets)},
    {0},
};

static const Preset job_spec[] = {
    {ITSELF, STEP(complete_job)},
    {"parallelism", INT(1)},
    {"manualSelector", BOOL(false)},
    {ITSELF, WITHIN(job_template_spec)},
    {"completionMode", TEXT("NonIndexed")},
    {"suspend", BOOL(false)},
    {0},
};

const Preset job_presets[] = {{ITSELF, STEP(inherit_template_labels)}, {"spec", ENSURE(job_spec)}, {0}};

static const Preset cron_job_spec[] = {
    {"concurrencyPolicy", TEXT("Allow")},
    {"suspend", BOOL(false)},
    {"jobTemplate", ENSURE(PRESETS({"metadata", ENSURE(NULL)}, {"spec", ENSURE(job_template_spec)}))},
    {"successfulJobsHistoryLimit", INT(3)},
    {"failedJobsHistoryLimit", INT(1)},
    {0},
};

const Preset cron_job_presets[] = {{"spec", ENSURE(cron_job_spec)}, {0}};

/* Gives an absent list one item for each table. */
static void default_items(Arena *arena, Value *map, const char *key, const Preset *first, const Preset *second)
{
    if (value_get(map, key))
        return;
    Value *list = value_ensure(arena, map, key, VALUE_LIST);
    presets_apply(arena, first, value_append(list, value_new(arena, VALUE_MAP)));
    if (second)
        presets_apply(arena, second, value_append(list, value_new(arena, VALUE_MAP)));
}

static void complete_behavior(Arena *arena, Value *behavior)
{
    static const Preset four_pods[] = {{"type", TEXT("Pods")}, {"value", INT(4)}, {"periodSeconds", INT(15)}, {0}};
    static const Preset all[] = {{"type", TEXT("Percent")}, {"value", INT(100)}, {"periodSeconds", INT(15)}, {0}};
    static const Preset up[] = {{"stabilizationWindowSeconds", INT(0)}, {"selectPolicy", TEXT("Max")}, {0}};
    static const Preset down[] = {{"selectPolicy", TEXT("Max")}, {0}};
    presets_apply(arena, PRESETS({"scaleUp", ENSURE(up)}, {"scaleDown", ENSURE(down)}), behavior);
    default_items(arena, value_get(behavior, "scaleUp"), "policies", four_pods, all);
    default_items(arena, value_get(behavior, "scaleDown"), "policies", all, NULL);
}

static void default_metric(Arena *arena, Value *autoscaler)
{
    static const Preset target[] = {{"type", TEXT("Utilization")}, {"averageUtilization", INT(80)}, {0}};
    static const Preset cpu[] = {{"name", TEXT("cpu")}, {"target", ENSURE(target)}, {0}};
    Value *spec = value_get(autoscaler, "spec");
    if (value_text_is(value_get(autoscaler, "apiVersion"), "autoscaling/v1"))
        presets_apply(arena, PRESETS({"targetCPUUtilizationPercentage", INT(80)}), spec);
    else
        default_items(arena, spec, "metrics", PRESETS({"type", TEXT("Resource")}, {"resource", ENSURE(cpu)}), NULL);
}

const Preset autoscaler_presets[] = {
    {"spec", ENSURE(PRESETS({"minReplicas", INT(1)}, {"behavior", STEP(complete_behavior)}))},
    {ITSELF, STEP(default_metric)},
    {0},
};
