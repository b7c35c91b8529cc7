#include "api/workload.h"

#include "base/hash.h"

static uint64_t hash_value(const Value *value);

/* An empty selector matches everything, and so differs from none. */
static uint64_t hash_member(const Value *member)
{
    if (g_str_equal(member->key, LABEL_TEMPLATE_HASH) || g_str_equal(member->key, "$patch"))
        return 0;
    uint64_t hash = hash_value(member);
    bool is_selector = g_str_equal(member->key, "labelSelector") || g_str_equal(member->key, "namespaceSelector");
    return hash || (is_selector && value_is(member, VALUE_MAP))
               ? hash_mix(hash_bytes(member->key, strlen(member->key)), 3 * hash)
               : 0;
}

/* 0 for a value that says nothing. */
static uint64_t hash_value(const Value *value)
{
    uint64_t hash = 0;
    switch (value->type) {
    case VALUE_NULL:
        return 0;
    case VALUE_BOOL:
        return hash_mix(VALUE_BOOL, (uint64_t)value->boolean << 8);
    case VALUE_INT:
    case VALUE_FLOAT:
        return hash_mix(hash_mix(0, value->type), (uint64_t)value->integer);
    case VALUE_STRING:
        return hash_mix(VALUE_STRING, hash_bytes(value->text, value->length));
    case VALUE_LIST:
        VALUE_EACH (item, value)
            hash = hash_mix(3 * hash, hash_value(item));
        return hash;
    default:
        VALUE_EACH (member, value)
            hash += hash_member(member);
        return hash;
    }
}

uint64_t template_hash(const Value *template)
{
    return template ? hash_value(template) : 0;
}

Value *template_of(Arena *arena, const Object *holder)
{
    const char *path = holder->kind == KIND_CONTROLLER_REVISION ? "data.spec.template" : "spec.template";
    Value *template = value_at(object_document(arena, holder), path);
    if (!value_is(template, VALUE_MAP))
        return value_new(arena, VALUE_MAP);
    value_remove(template, "$patch");
    return value_alias(arena, template);
}

static int32_t read_count(const Value *map, const char *path, int32_t fallback)
{
    const Value *value = value_at(map, path);
    return value_is(value, VALUE_INT) ? (int32_t)CLAMP(value->integer, 0, INT32_MAX) : fallback;
}

static int64_t read_annotation(const Value *document, const char *key)
{
    const char *text = value_text(value_get(value_at(document, "metadata.annotations"), key));
    int64_t number;
    return g_ascii_string_to_signed(text, 10, 0, INT32_MAX, &number, NULL) ? number : -1;
}

static void read_strategy(Workload *workload, const Value *strategy)
{
    const Value *type = value_get(strategy, "type");
    workload->strategy = value_text_is(type, "Recreate")   ? UPDATE_RECREATE
                         : value_text_is(type, "OnDelete") ? UPDATE_ON_DELETE
                                                           : UPDATE_ROLLING;
    if (workload->strategy != UPDATE_ROLLING)
        return;
    workload->max_surge = portion_read(value_at(strategy, "rollingUpdate.maxSurge"));
    workload->max_unavailable = portion_read(value_at(strategy, "rollingUpdate.maxUnavailable"));
    workload->stateful.partition = read_count(strategy, "rollingUpdate.partition", 0);
}

static void read_stateful_set(Workload *set, const Value *spec, const Value *status)
{
    Arena *arena = &set->meta.arena;
    set->stateful.first_ordinal = read_count(spec, "ordinals.start", 0);
    set->stateful.is_parallel = value_text_is(value_get(spec, "podManagementPolicy"), "Parallel");
    set->stateful.current_revision = symbol_in(arena, value_text_at(status, "currentRevision"));
    set->stateful.update_revision = symbol_in(arena, value_text_at(status, "updateRevision"));
    const Value *retention = value_get(spec, "persistentVolumeClaimRetentionPolicy");
    set->stateful.takes_claims_along = value_text_is(value_get(retention, "whenDeleted"), "Delete");
    set->stateful.sheds_claims = value_text_is(value_get(retention, "whenScaled"), "Delete");
    VALUE_EACH (claim, value_get(spec, "volumeClaimTemplates"))
        span_append(arena, set->stateful.claim_templates, symbol_in(arena, value_text_at(claim, "metadata.name")));
}

static void read_replica_set(Workload *set, const Value *status)
{
    set->reported.generation = value_int(value_get(status, "observedGeneration"), 0);
    set->reported.replicas = read_count(status, "replicas", 0);
    set->reported.ready = read_count(status, "readyReplicas", 0);
    set->reported.available = read_count(status, "availableReplicas", 0);
    set->reported.is_failing = value_find(value_get(status, "conditions"), "type", "ReplicaFailure");
}

static bool has_ended(const Value *status)
{
    static const char *const endings[] = {"Complete", "Failed", "SuccessCriteriaMet", "FailureTarget"};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        if (value_text_is(value_get(value_find(value_get(status, "conditions"), "type", endings[i]), "status"), "True"))
            return true;
    }
    return false;
}

static Instant closing_time(const Value *status)
{
    VALUE_EACH (condition, value_get(status, "conditions")) {
        const Value *type = value_get(condition, "type");
        if ((value_text_is(type, "Complete") || value_text_is(type, "Failed")) &&
            value_text_is(value_get(condition, "status"), "True")) {
            Instant time = value_instant(value_get(condition, "lastTransitionTime"));
            return time ? time : INSTANT_NEVER; /* With no time given, it does not expire. */
        }
    }
    return INSTANT_UNSET;
}

static bool ignores_disruptions(const Value *policy)
{
    VALUE_EACH (rule, value_get(policy, "rules")) {
        if (value_find(value_get(rule, "onPodConditions"), "type", "DisruptionTarget"))
            return value_text_is(value_get(rule, "action"), "Ignore");
    }
    return false;
}

static void read_job(Workload *job, const Value *spec, const Value *status)
{
    const Value *manager = value_get(spec, "managedBy");
    job->replicas = read_count(spec, "parallelism", 1);
    job->paused = value_bool(value_get(spec, "suspend"), false);
    job->job.completions = read_count(spec, "completions", -1);
    job->job.backoff_limit = read_count(spec, "backoffLimit", 6);
    job->job.succeeded = read_count(status, "succeeded", 0);
    job->job.failed = read_count(status, "failed", 0);
    job->job.is_indexed = value_text_is(value_get(spec, "completionMode"), "Indexed");
    job->job.is_finished = has_ended(status);
    job->job.closed = closing_time(status);
    job->job.is_managed_elsewhere = manager && !value_text_is(manager, "kubernetes.io/job-controller");
    job->job.ignores_disruptions = ignores_disruptions(value_get(spec, "podFailurePolicy"));
    job->job.awaits_termination = value_text_is(value_get(spec, "podReplacementPolicy"), "Failed");
}

void workload_read(Object *object, const Value *document)
{
    Workload *workload = (Workload *)object;
    const Value *spec = value_get(document, "spec"), *selector = value_get(spec, "selector");
    workload->selector = object->kind == KIND_REPLICATION_CONTROLLER ? selector_read_map(&object->arena, selector)
                                                                     : selector_read(&object->arena, selector);
    workload->template_labels = labels_in(&object->arena, value_at(spec, "template.metadata.labels"));
    workload->template_hash = template_hash(value_get(spec, "template"));
    workload->replicas = read_count(spec, "replicas", 1);
    workload->min_ready_seconds = read_count(spec, "minReadySeconds", 0);
    workload->history_limit = read_count(spec, "revisionHistoryLimit", INT32_MAX);
    workload->template_generation = read_annotation(document, ANNOTATION_TEMPLATE_GENERATION);
    workload->paused = value_bool(value_get(spec, "paused"), false);
    workload->deployed.revision = read_annotation(document, ANNOTATION_REVISION);
    workload->deployed.desired_replicas = read_annotation(document, ANNOTATION_DESIRED_REPLICAS);
    workload->deployed.max_replicas = read_annotation(document, ANNOTATION_MAX_REPLICAS);
    read_strategy(workload, value_get(spec, object->kind == KIND_DEPLOYMENT ? "strategy" : "updateStrategy"));
    if (object->kind == KIND_REPLICA_SET)
        read_replica_set(workload, value_get(document, "status"));
    if (object->kind == KIND_STATEFUL_SET)
        read_stateful_set(workload, spec, value_get(document, "status"));
    if (object->kind == KIND_JOB)
        read_job(workload, spec, value_get(document, "status"));
}

void workload_set_applied_over(const Workload *workload, const Workload *earlier)
{
    Workload *own = (Workload *)workload;
    own->applied_over = earlier->applied_over ? earlier->applied_over : earlier;
    arena_defer(&own->meta.arena, (GDestroyNotify)object_unref, object_ref(&own->applied_over->meta));
}

void revision_read(Object *object, const Value *document)
{
    Revision *revision = (Revision *)object;
    revision->template_hash = template_hash(value_at(document, "data.spec.template"));
    revision->number = value_int(value_get(document, "revision"), 0);
}
