#include "registry/admission.h"

#include "api/policy.h"
#include "api/storage.h"
#include "api/storage_class.h"
#include "base/spelling.h"
#include "base/text.h"

enum { DEFAULT_TOLERATION_SECONDS = 300 };

static bool is_unset_or(const Value *map, const char *key, const char *text)
{
    const char *given = value_text(value_get(map, key));
    return !*given || text_equal(given, text);
}

static void tolerate_for_a_while(Arena *arena, Value *spec, const char *key)
{
    Value *tolerations = value_ensure(arena, spec, "tolerations", VALUE_LIST);
    VALUE_EACH (toleration, tolerations) {
        if (is_unset_or(toleration, "key", key) && is_unset_or(toleration, "effect", "NoExecute"))
            return;
    }
    Value *toleration = value_append(tolerations, value_new(arena, VALUE_MAP));
    value_add(toleration, "key", value_new_text(arena, key));
    value_add(toleration, "operator", value_new_text(arena, "Exists"));
    value_add(toleration, "effect", value_new_text(arena, "NoExecute"));
    value_add(toleration, "tolerationSeconds", value_new_int(arena, DEFAULT_TOLERATION_SECONDS));
}

static void add_default_tolerations(Arena *arena, Value *spec)
{
    tolerate_for_a_while(arena, spec, TAINT_NOT_READY);
    tolerate_for_a_while(arena, spec, TAINT_UNREACHABLE);
}

static const PriorityClass *priority_class_named(const Request *request, const char *name)
{
    const PriorityClass *class =
        catalog_get(request->catalog, KIND_PRIORITY_CLASS, SYMBOL_EMPTY, request_symbol(request, name));
    return class ? class : priority_class_built_in(name);
}

static const PriorityClass *default_priority_class(const Catalog *catalog)
{
    const PriorityClass *lowest = NULL;
    CATALOG_EACH (PriorityClass, class, catalog_all(catalog, KIND_PRIORITY_CLASS)) {
        if (class->is_global_default && (!lowest || class->value < lowest->value))
            lowest = class;
    }
    return lowest;
}

static void refuse_unknown_class(const Request *request, const Field *name)
{
    Spelling spelling = {.typed = value_text(name->value)};
    CATALOG_EACH (Object, class, catalog_all(request->catalog, KIND_PRIORITY_CLASS))
        spelling_consider(&spelling, class->name);
    spelling_consider(&spelling, PRIORITY_CLUSTER_CRITICAL);
    spelling_consider(&spelling, PRIORITY_NODE_CRITICAL);
    fault_error(request->faults, name, "no PriorityClass with name %s was found%s", spelling.typed,
                spelling.best ? arena_printf(request->arena, ": did you mean `%s`?", spelling.best) : "");
}

static void resolve_priority(const Request *request, Value *pod)
{
    Value *spec = value_get(pod, "spec");
    const Field *at = FIELD(&(Field){.value = pod}, "spec");
    const Field *name = FIELD(at, "priorityClassName"), *priority = FIELD(at, "priority");
    const Field *policy = FIELD(at, "preemptionPolicy");
    const PriorityClass *class =
        name->value ? priority_class_named(request, value_text(name->value)) : default_priority_class(request->catalog);
    if (name->value && !class) {
        refuse_unknown_class(request, name);
        return;
    }
    int32_t value = class ? class->value : 0;
    const char *preemption = class && class->never_preempts ? "Never" : "PreemptLowerPriority";
    int64_t given = value_int(priority->value, value);
    if (given != value)
        fault_error(request->faults, priority,
                    "the integer value of priority (%" G_GINT64_FORMAT ") must not be provided in pod spec; "
                    "priority admission controller computed %d from the given PriorityClass name",
                    given, value);
    if (policy->value && !value_text_is(policy->value, preemption))
        fault_error(request->faults, policy,
                    "the string value of PreemptionPolicy (%s) must not be provided in pod spec; "
                    "priority admission controller computed %s from the given PriorityClass name",
                    value_text(policy->value), preemption);
    if (class && !name->value)
        value_set_text(request->arena, spec, "priorityClassName", arena_strdup(request->arena, class->meta.name));
    value_set_int(request->arena, spec, "priority", value);
    value_set_text(request->arena, spec, "preemptionPolicy", preemption);
}

void admission_complete_pod(const Request *request, Value *pod)
{
    limit_range_complete_pod(request, pod);
    resolve_priority(request, pod);
    add_default_tolerations(request->arena, value_get(pod, "spec"));
    runtime_class_complete_pod(request, pod);
}

void admission_complete_pod_update(const Request *request, Value *pod, const Value *old)
{
    static const char *const resolved[] = {"priority", "preemptionPolicy"};
    Value *spec = value_get(pod, "spec");
    for (size_t i = 0; i < G_N_ELEMENTS(resolved); i++) {
        const Value *before = value_get(value_get(old, "spec"), resolved[i]);
        if (before && !value_get(spec, resolved[i]))
            value_set(spec, resolved[i], value_copy(request->arena, before));
    }
    add_default_tolerations(request->arena, spec);
}

static void check_sole_default(const Request *request, const Value *class)
{
    const Field *is_default = FIELD(&(Field){.value = class}, "globalDefault");
    const PriorityClass *other = default_priority_class(request->catalog);
    if (value_bool(is_default->value, false) && other &&
        !value_text_is(value_at(class, "metadata.name"), other->meta.name))
        fault_error(request->faults, is_default,
                    "PriorityClass %s is already marked as default. Only one default can exist", other->meta.name);
}

void admission_complete_claim(const Request *request, Value *claim)
{
    if (storage_class_named_by(claim))
        return;
    const StorageClass *class = default_storage_class(request->catalog);
    if (class)
        value_set_text(request->arena, value_get(claim, "spec"), "storageClassName",
                       arena_strdup(request->arena, class->meta.name));
}

static void check_claim_growth(const Request *request, const Value *claim, const Value *old)
{
    const Field *size =
        FIELD(FIELD(FIELD(FIELD(&(Field){.value = claim}, "spec"), "resources"), "requests"), "storage");
    if (quantity_of(size->value).nanos <= quantity_of(value_at(old, "spec.resources.requests.storage")).nanos)
        return;
    const char *name = value_text(storage_class_named_by(old));
    const Object *class = catalog_find(request->catalog, KIND_STORAGE_CLASS, "", name);
    /* A class that the input leaves out may well allow it. */
    if (!*name ||
        (class && !value_bool(value_get(object_document(request->arena, class), "allowVolumeExpansion"), false)))
        fault_error(request->faults, size,
                    "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc "
                    "must support resize");
}

void admission_check(const Request *request, Kind kind, const Value *object, const Value *old)
{
    if (kind == KIND_POD && !old) {
        limit_range_check_pod(request, object);
        if (!request->is_essence)
            pod_security_check_pod(request, object);
        runtime_class_check_pod(request, object);
    } else if (kind == KIND_CLAIM) {
        limit_range_check_claim(request, object);
        if (old)
            check_claim_growth(request, object, old);
    } else if (kind == KIND_PRIORITY_CLASS) {
        check_sole_default(request, object);
    }
}
