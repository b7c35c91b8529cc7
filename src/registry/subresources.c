#include "registry/subresources.h"

#include "api/condition.h"
#include "api/defaults/defaults.h"
#include "api/selector_syntax.h"
#include "api/validation/rule.h"
#include "api/validation/validation.h"
#include "registry/admission.h"
#include "registry/traits.h"

static void check_unchanged(const Checker *checker, const Field *field, const Value *old_parent)
{
    if (field->value && !value_equal(field->value, value_get(old_parent, field->key)))
        refuse_with(FAULT_INVALID, IMMUTABLE, checker, field, "only the server sets it");
}

void subresource_check_metadata(const Request *request, const Value *object, const Value *old)
{
    const Checker checker = {request->arena, request->faults, object, old};
    const Field *metadata = FIELD(&(Field){.value = object}, "metadata");
    const Value *before = value_get(old, "metadata");
    check_unchanged(&checker, FIELD(metadata, "uid"), before);
    check_unchanged(&checker, FIELD(metadata, "deletionGracePeriodSeconds"), before);
    if (!value_get(before, "deletionTimestamp")) {
        check_unchanged(&checker, FIELD(metadata, "deletionTimestamp"), before);
        return;
    }
    g_auto(Seen) had = {0};
    seen_add_all(&had, value_get(before, "finalizers"), ITSELF);
    const Field *finalizers = FIELD(metadata, "finalizers");
    VALUE_EACH (finalizer, finalizers->value) {
        if (!seen_find(&had, value_text(finalizer)))
            refuse_as(FAULT_FORBIDDEN, &checker, finalizers,
                      "no new finalizers can be added if the object is being deleted, found new finalizers "
                      "[]string{\"%s\"}",
                      value_text(finalizer));
    }
}

/* Gives map what source has under key, or lacks. */
static void take(Arena *arena, Value *map, const Value *source, const char *key)
{
    const Value *member = value_get(source, key);
    if (member)
        value_set(map, key, value_alias(arena, member));
    else
        value_remove(map, key);
}

static void restore_metadata(Arena *arena, const char *kind, Value *metadata, const Value *old)
{
    static const char *const stamps[] = {"uid", "creationTimestamp", "generation", "deletionTimestamp",
                                         "deletionGracePeriodSeconds"};
    for (size_t i = 0; i < G_N_ELEMENTS(stamps); i++)
        take(arena, metadata, old, stamps[i]);
    bool leaves_all = kind_has_trait(kind, TRAIT_STATUS_LEAVES_METADATA);
    if (leaves_all || g_str_equal(kind, "Deployment"))
        take(arena, metadata, old, "labels");
    if (leaves_all || g_str_equal(kind, "Pod"))
        take(arena, metadata, old, "ownerReferences");
    if (leaves_all) {
        take(arena, metadata, old, "annotations");
        take(arena, metadata, old, "finalizers");
    }
}

static void complete_status(const Request *request, Kind kind, Value *object, const Value *old)
{
    Arena *arena = request->arena;
    Value *status = value_ensure(arena, object, "status", VALUE_MAP);
    const Value *before = value_get(old, "status");
    if (kind == KIND_POD && !value_get(status, "qosClass"))
        take(arena, status, before, "qosClass");
    if (kind != KIND_VOLUME)
        return;
    if (!value_get(status, "lastPhaseTransitionTime"))
        take(arena, status, before, "lastPhaseTransitionTime");
    if (!value_equal(value_get(status, "phase"), value_get(before, "phase")) &&
        value_equal(value_get(status, "lastPhaseTransitionTime"), value_get(before, "lastPhaseTransitionTime")))
        value_set_text(arena, status, "lastPhaseTransitionTime", instant_format(arena, request->now));
}

/* Containers that were added, removed or renamed stay so, for validation to refuse. */
static void take_resources(Arena *arena, Value *spec, const Value *given_spec, const char *key)
{
    const Value *given = value_get(given_spec, key);
    if (value_count(given) != value_count(value_get(spec, key))) {
        take(arena, spec, given_spec, key);
        return;
    }
    Value *container = value_first(value_get(spec, key));
    VALUE_EACH (wanted, given) {
        take(arena, container, wanted, "name");
        take(arena, container, wanted, "resources");
        take(arena, container, wanted, "resizePolicy");
        container = container->next;
    }
}

static void update_pod_spec(const Request *request, const Resource *resource, const char *subresource, Value *pod,
                            const Value *old)
{
    Arena *arena = request->arena;
    const Value *given = value_remove(pod, "spec"), *given_metadata = value_remove(pod, "metadata");
    Value *spec = value_set(pod, "spec", value_copy(arena, value_get(old, "spec")));
    take(arena, value_set(pod, "metadata", value_copy(arena, value_get(old, "metadata"))), given_metadata,
         "managedFields");
    take(arena, pod, old, "status");
    bool is_resize = g_str_equal(subresource, "resize");
    if (is_resize) {
        take_resources(arena, spec, given, "containers");
        take_resources(arena, spec, given, "initContainers");
    } else {
        take(arena, spec, given, "ephemeralContainers");
    }
    defaults_apply(arena, KIND_POD, pod);
    registry_count_generation(arena, resource, pod, old);
    validation_check_part(arena, resource, subresource, pod, old, request->faults);
    const Request admission = request_for_admission(request);
    if (request->faults->errors.n == 0)
        (is_resize ? limit_range_check_pod : pod_security_check_pod)(&admission, pod);
}

void subresource_update(const Request *request, const Resource *resource, const char *subresource, Value *object,
                        const Value *old)
{
    Arena *arena = request->arena;
    if (g_strv_contains(WORDS("resize", "ephemeralcontainers"), subresource)) {
        update_pod_spec(request, resource, subresource, object, old);
        return;
    }
    restore_metadata(arena, resource->kind, value_get(object, "metadata"), value_get(old, "metadata"));
    bool writes_spec = g_str_equal(subresource, "finalize");
    take(arena, object, old, writes_spec ? "status" : "spec");
    if (writes_spec)
        defaults_apply(arena, KIND_NAMESPACE, object);
    else
        complete_status(request, kind_named(resource->kind), object, old);
    validation_check_part(arena, resource, subresource, object, old, request->faults);
}

Value *scale_of(Arena *arena, const Value *workload)
{
    static const char *const shared[] = {"name", "namespace", "uid", "resourceVersion", "creationTimestamp"};
    Value *scale = value_new(arena, VALUE_MAP);
    value_set_text(arena, scale, "kind", "Scale");
    value_set_text(arena, scale, "apiVersion", "autoscaling/v1");
    Value *metadata = value_ensure(arena, scale, "metadata", VALUE_MAP);
    for (size_t i = 0; i < G_N_ELEMENTS(shared); i++)
        take(arena, metadata, value_get(workload, "metadata"), shared[i]);
    Value *spec = value_ensure(arena, scale, "spec", VALUE_MAP);
    if (value_int(value_at(workload, "spec.replicas"), 0) != 0)
        take(arena, spec, value_get(workload, "spec"), "replicas");

    const Value *selector = value_at(workload, "spec.selector");
    const char *text =
        value_text_is(value_get(workload, "kind"), "ReplicationController")
            ? selector_spell(arena, selector, NULL)
            : selector_spell(arena, value_get(selector, "matchLabels"), value_get(selector, "matchExpressions"));
    Value *status = value_ensure(arena, scale, "status", VALUE_MAP);
    value_set_int(arena, status, "replicas", value_int(value_at(workload, "status.replicas"), 0));
    value_set_text(arena, status, "selector", text);
    return scale;
}

void scale_check(const Value *scale, Faults *faults)
{
    g_auto(Arena) arena = {0};
    const Checker checker = {.arena = &arena, .faults = faults, .object = scale};
    check_members(&checker, FIELD(&(Field){.value = scale}, "spec"), RULES({"replicas", AT_LEAST(0)}));
}

Value *scale_apply(Arena *arena, const Value *scale, const Value *workload)
{
    Value *scaled = value_copy(arena, workload);
    value_set_int(arena, value_ensure(arena, scaled, "spec", VALUE_MAP), "replicas",
                  value_int(value_at(scale, "spec.replicas"), 0));
    return scaled;
}

/* Of an earlier one of that type only the time of transition may be left. */
static Value *set_condition(const Request *request, Value *object, const char *type, const char *truth)
{
    static const char *const details[] = {"reason", "message", "lastProbeTime", "observedGeneration"};
    Arena *arena = request->arena;
    Value *condition =
        condition_set(arena, value_ensure(arena, object, "status", VALUE_MAP), type, truth, request->now);
    for (size_t i = 0; i < G_N_ELEMENTS(details); i++)
        value_remove(condition, details[i]);
    return condition;
}

void binding_check(const Value *binding, Faults *faults)
{
    g_auto(Arena) arena = {0};
    const Checker checker = {.arena = &arena, .faults = faults, .object = binding};
    const Field *root = &(Field){.value = binding};
    check_members(&checker, FIELD(root, "target"), RULES({"kind", CHOICES("Node")}, {"name", REQUIRED}));
}

const char *binding_apply(const Request *request, const Value *binding, Value *pod)
{
    Arena *arena = request->arena;
    Value *metadata = value_get(pod, "metadata"), *spec = value_ensure(arena, pod, "spec", VALUE_MAP);
    const char *name = value_text_at(metadata, "name");
    if (value_get(metadata, "deletionTimestamp"))
        return arena_printf(arena, "pod %s is being deleted, cannot be assigned to a host", name);
    if (value_get(spec, "nodeName"))
        return arena_printf(arena, "pod %s is already assigned to node \"%s\"", name, value_text_at(spec, "nodeName"));
    if (value_get(spec, "schedulingGates"))
        return arena_printf(arena, "pod %s has non-empty .spec.schedulingGates", name);
    value_set_text(arena, spec, "nodeName", value_text_at(binding, "target.name"));
    VALUE_EACH (annotation, value_at(binding, "metadata.annotations"))
        value_set(value_ensure(arena, metadata, "annotations", VALUE_MAP), annotation->key,
                  value_alias(arena, annotation));
    set_condition(request, pod, "PodScheduled", "True");
    return NULL;
}

void eviction_charge(const Request *request, Value *budget, const char *pod_name)
{
    Arena *arena = request->arena;
    Value *status = value_ensure(arena, budget, "status", VALUE_MAP);
    int64_t left = value_int(value_get(status, "disruptionsAllowed"), 0) - 1;
    value_set_int(arena, status, "disruptionsAllowed", left);
    value_set_text(arena, value_ensure(arena, status, "disruptedPods", VALUE_MAP), pod_name,
                   instant_format(arena, request->now));
    if (left > 0)
        return;
    Value *condition = set_condition(request, budget, "DisruptionAllowed", "False");
    value_set_text(arena, condition, "reason", "InsufficientPods");
    take(arena, condition, status, "observedGeneration");
}

void eviction_mark(const Request *request, Value *pod)
{
    Value *condition = set_condition(request, pod, "DisruptionTarget", "True");
    value_set_text(request->arena, condition, "reason", "EvictionByEvictionAPI");
    value_set_text(request->arena, condition, "message", "Eviction API: evicting");
}
