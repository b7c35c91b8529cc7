#include "registry/prepare.h"

#include "api/apparmor.h"
#include "api/condition.h"
#include "api/defaults/defaults.h"
#include "api/workload.h"

static void require_own_values(Arena *arena, Value *term, const char *keys, const char *op, const Value *labels)
{
    Value *selector = value_get(term, "labelSelector");
    VALUE_EACH (key, selector ? value_get(term, keys) : NULL) {
        const Value *own = value_get(labels, value_text(key));
        if (!own)
            continue;
        Value *expressions = value_ensure(arena, selector, "matchExpressions", VALUE_LIST);
        Value *requirement = value_append(expressions, value_new(arena, VALUE_MAP));
        value_add(requirement, "key", value_alias(arena, key));
        value_set_text(arena, requirement, "operator", op);
        value_append(value_ensure(arena, requirement, "values", VALUE_LIST), value_alias(arena, own));
    }
}

typedef void TermVisitor(void *context, Value *term);

static void visit_terms(const Value *spec, TermVisitor *visit, void *context)
{
    const Value *affinities = value_get(spec, "affinity");
    VALUE_EACH (affinity, value_is(affinities, VALUE_MAP) ? affinities : NULL) {
        if (g_str_equal(affinity->key, "nodeAffinity"))
            continue;
        VALUE_EACH (term, value_get(affinity, "requiredDuringSchedulingIgnoredDuringExecution"))
            visit(context, term);
        VALUE_EACH (weighted, value_get(affinity, "preferredDuringSchedulingIgnoredDuringExecution"))
            visit(context, value_get(weighted, "podAffinityTerm"));
    }
    VALUE_EACH (constraint, value_get(spec, "topologySpreadConstraints"))
        visit(context, constraint);
}

typedef struct {
    Arena *arena;
    const Value *labels;
} Merger;

static void merge_label_keys(void *context, Value *term)
{
    const Merger *merger = context;
    require_own_values(merger->arena, term, "matchLabelKeys", "In", merger->labels);
    require_own_values(merger->arena, term, "mismatchLabelKeys", "NotIn", merger->labels);
}

static void note_label_keys(void *found, Value *term)
{
    *(bool *)found |= value_get(term, "matchLabelKeys") || value_get(term, "mismatchLabelKeys");
}

bool registry_spec_takes_labels(const Value *spec)
{
    bool found = false;
    visit_terms(spec, note_label_keys, &found);
    return found;
}

/* A container's AppArmor annotation becomes its field, unless the pod's own field says the same. */
static void adopt_apparmor(Arena *arena, const Value *spec, const Value *containers, const Value *annotations)
{
    VALUE_EACH (annotation, annotations) {
        if (!g_str_has_prefix(annotation->key, ANNOTATION_APPARMOR_PREFIX))
            continue;
        Value *container = value_find(containers, "name", annotation->key + strlen(ANNOTATION_APPARMOR_PREFIX));
        Value *profile = apparmor_profile(arena, value_text(annotation));
        if (value_is(container, VALUE_MAP) && profile && !value_at(container, "securityContext.appArmorProfile") &&
            !value_equal(profile, value_at(spec, "securityContext.appArmorProfile")))
            value_set(value_ensure(arena, container, "securityContext", VALUE_MAP), "appArmorProfile", profile);
    }
}

static void mark_gated(const Request *request, Value *status)
{
    Arena *arena = request->arena;
    Value *condition = condition_set(arena, status, "PodScheduled", "False", request->now);
    value_set_text(arena, condition, "reason", "SchedulingGated");
    value_set_text(arena, condition, "message", "Scheduling is blocked due to non-empty scheduling gates");
}

static void prepare_pod(const Request *request, Value *pod)
{
    Arena *arena = request->arena;
    const Value *metadata = value_get(pod, "metadata"), *spec = value_get(pod, "spec");
    Value *status = value_ensure(arena, pod, "status", VALUE_MAP);
    if (!value_get(status, "phase"))
        value_set_text(arena, status, "phase", "Pending");
    if (value_get(spec, "schedulingGates") && !value_get(status, "conditions"))
        mark_gated(request, status);
    value_set_text(arena, status, "qosClass", resources_qos_class(spec));
    visit_terms(spec, merge_label_keys, &(Merger){arena, value_get(metadata, "labels")});
    const Value *annotations = value_get(metadata, "annotations");
    if (annotations && !value_text_is(value_at(spec, "os.name"), "windows")) {
        adopt_apparmor(arena, spec, value_get(spec, "containers"), annotations);
        adopt_apparmor(arena, spec, value_get(spec, "initContainers"), annotations);
    }
}

static void put_if_absent(Arena *arena, Value *map, const char *key, const char *text)
{
    if (!value_get(map, key))
        value_set_text(arena, map, key, text);
}

static void label_job_pods(Arena *arena, Value *labels, const Value *metadata)
{
    put_if_absent(arena, labels, "batch.kubernetes.io/controller-uid", value_text_at(metadata, "uid"));
    put_if_absent(arena, labels, "batch.kubernetes.io/job-name", value_text_at(metadata, "name"));
    put_if_absent(arena, labels, "controller-uid", value_text_at(metadata, "uid"));
    put_if_absent(arena, labels, "job-name", value_text_at(metadata, "name"));
}

static void generate_job_selector(Arena *arena, Value *job)
{
    Value *metadata = value_get(job, "metadata"), *spec = value_get(job, "spec");
    if (value_bool(value_get(spec, "manualSelector"), false))
        return;
    Value *labels = value_ensure(arena, value_at(spec, "template.metadata"), "labels", VALUE_MAP);
    /* A Job that took its labels from its template shares them with it, and so gets the generated ones too. */
    const Value *own = value_get(metadata, "labels");
    bool shares_labels = !own || (own->line == 0 && value_equal(own, labels));
    label_job_pods(arena, labels, metadata);
    if (shares_labels)
        value_set(metadata, "labels", value_copy(arena, labels));
    Value *selector = value_ensure(arena, spec, "selector", VALUE_MAP);
    put_if_absent(arena, value_ensure(arena, selector, "matchLabels", VALUE_MAP), "batch.kubernetes.io/controller-uid",
                  value_text_at(metadata, "uid"));
}

static void add_finalizer(Arena *arena, Value *holder, const char *name)
{
    Value *finalizers = value_ensure(arena, holder, "finalizers", VALUE_LIST);
    VALUE_EACH (finalizer, finalizers) {
        if (value_text_is(finalizer, name))
            return;
    }
    value_append(finalizers, value_new_text(arena, name));
}

static bool is_claim_or_snapshot(const Value *source)
{
    const char *group = value_text_at(source, "apiGroup"), *kind = value_text_at(source, "kind");
    return (!*group && g_str_equal(kind, "PersistentVolumeClaim")) ||
           (g_str_equal(group, "snapshot.storage.k8s.io") && g_str_equal(kind, "VolumeSnapshot"));
}

/* dataSource is the older twin of dataSourceRef, and by itself can name only a claim or a snapshot. */
static void mirror_data_source(Arena *arena, Value *spec)
{
    const Value *source = value_get(spec, "dataSource"), *reference = value_get(spec, "dataSourceRef");
    if (source && !reference && !is_claim_or_snapshot(source))
        value_remove(spec, "dataSource");
    else if (source && !reference)
        value_set(spec, "dataSourceRef", value_copy(arena, source));
    else if (reference && !source)
        value_remove(value_set(spec, "dataSource", value_copy(arena, reference)), "namespace");
}

static void set_template_generation(Arena *arena, Value *metadata, int64_t generation)
{
    value_set_text(arena, value_ensure(arena, metadata, "annotations", VALUE_MAP), ANNOTATION_TEMPLATE_GENERATION,
                   arena_printf(arena, "%" G_GINT64_FORMAT, generation));
}

static int64_t template_generation(const Value *daemon_set)
{
    const Value *annotations = value_at(daemon_set, "metadata.annotations");
    guint64 generation = g_ascii_strtoull(value_text(value_get(annotations, ANNOTATION_TEMPLATE_GENERATION)), NULL, 10);
    return (int64_t)CLAMP(generation, 1, INT64_MAX - 1);
}

void prepare_create(const Request *request, Kind kind, Value *object)
{
    Arena *arena = request->arena;
    Value *metadata = value_get(object, "metadata");
    defaults_drop_disabled(arena, kind, object);
    switch (kind) {
    case KIND_POD:
        prepare_pod(request, object);
        break;
    case KIND_JOB:
        generate_job_selector(arena, object);
        break;
    case KIND_DAEMON_SET:
        set_template_generation(arena, metadata, template_generation(object));
        break;
    case KIND_NAMESPACE:
        add_finalizer(arena, value_ensure(arena, object, "spec", VALUE_MAP), "kubernetes");
        break;
    case KIND_CLAIM:
        mirror_data_source(arena, value_get(object, "spec"));
        add_finalizer(arena, metadata, "kubernetes.io/pvc-protection");
        break;
    case KIND_VOLUME:
        add_finalizer(arena, metadata, "kubernetes.io/pv-protection");
        put_if_absent(arena, value_get(object, "status"), "lastPhaseTransitionTime",
                      instant_format(arena, request->now));
        break;
    default:
        break;
    }
}

void prepare_update(const Request *request, Kind kind, Value *object, const Value *old)
{
    Arena *arena = request->arena;
    /* A stored object that uses a gated field shows that its cluster has the gate on. */
    Value *plain_old = value_copy(arena, old);
    defaults_drop_disabled(arena, kind, plain_old);
    if (value_equal(plain_old, old))
        defaults_drop_disabled(arena, kind, object);

    if (kind == KIND_CLAIM) {
        mirror_data_source(arena, value_get(object, "spec"));
    } else if (kind == KIND_NAMESPACE && value_get(old, "spec")) {
        value_set(object, "spec", value_copy(arena, value_get(old, "spec")));
    } else if (kind == KIND_DAEMON_SET) {
        bool is_same = value_equal(value_at(object, "spec.template"), value_at(old, "spec.template"));
        set_template_generation(arena, value_get(object, "metadata"), template_generation(old) + !is_same);
    }
}
