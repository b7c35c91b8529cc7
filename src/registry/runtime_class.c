/* RuntimeClass admission gives a pod the overhead, node selector and tolerations of its class. */
#include "doc/quantity.h"
#include "registry/admission.h"

static bool same_amounts(const Value *a, const Value *b)
{
    VALUE_EACH (amount, a) {
        const Value *other = value_get(b, amount->key);
        if (!other || quantity_of(amount).nanos != quantity_of(other).nanos)
            return false;
    }
    return value_count(a) == value_count(b);
}

static void set_overhead(const Request *request, const Field *at, Value *spec, const Value *overhead)
{
    const Field *given = FIELD(at, "overhead");
    const Value *fixed = value_get(overhead, "podFixed");
    if (given->value && overhead && !same_amounts(given->value, fixed))
        fault_error(request->faults, given,
                    "pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead");
    else if (fixed)
        value_set(spec, "overhead", value_copy(request->arena, fixed));
}

static void merge_node_selector(const Request *request, const Field *at, Value *spec, const Value *selector)
{
    VALUE_EACH (label, selector) {
        const Field *own = FIELD(FIELD(at, "nodeSelector"), label->key);
        if (!own->value)
            value_set(value_ensure(request->arena, spec, "nodeSelector", VALUE_MAP), label->key,
                      value_alias(request->arena, label));
        else if (!value_equal(own->value, label))
            fault_error(request->faults, own,
                        "conflict: runtimeClass.scheduling.nodeSelector[%s] = %s; pod.spec.nodeSelector[%s] = %s",
                        label->key, value_text(label), label->key, value_text(own->value));
    }
}

static bool agree_on(const Value *a, const Value *b, const char *key)
{
    return value_text_is(value_get(a, key), value_text_at(b, key));
}

/* Whether wide tolerates all that narrow does, for at least as long. */
static bool covers(const Value *wide, const Value *narrow)
{
    bool any_value = value_text_is(value_get(wide, "operator"), "Exists");
    bool keys = agree_on(wide, narrow, "key") || (any_value && !value_get(wide, "key"));
    bool effects = agree_on(wide, narrow, "effect") || !value_get(wide, "effect");
    bool values =
        any_value || (value_text_is(value_get(narrow, "operator"), "Equal") && agree_on(wide, narrow, "value"));
    bool outlasts = value_int(value_get(wide, "tolerationSeconds"), INT64_MAX) >=
                    value_int(value_get(narrow, "tolerationSeconds"), INT64_MAX);
    return keys && effects && values && outlasts;
}

/* Of two that are equal, the first stays. */
static bool is_redundant(const Value *toleration, const Value *tolerations)
{
    bool is_earlier = true;
    VALUE_EACH (other, tolerations) {
        is_earlier = is_earlier && other != toleration;
        if (value_equal(other, toleration) ? is_earlier : covers(other, toleration))
            return true;
    }
    return false;
}

static void merge_tolerations(Arena *arena, Value *spec, const Value *more)
{
    Value *tolerations = value_ensure(arena, spec, "tolerations", VALUE_LIST);
    VALUE_EACH (toleration, more)
        value_append(tolerations, value_alias(arena, toleration));
    VALUE_EACH (toleration, tolerations) {
        if (is_redundant(toleration, tolerations))
            value_unlink(tolerations, toleration);
    }
}

/* A copy of the document of the class that spec names, or NULL. */
static const Value *class_of(const Request *request, const Value *spec)
{
    const Object *class = catalog_get(request->catalog, KIND_RUNTIME_CLASS, SYMBOL_EMPTY,
                                      request_symbol(request, value_text_at(spec, "runtimeClassName")));
    return class ? value_copy(request->arena, object_document(request->arena, class)) : NULL;
}

void runtime_class_complete_pod(const Request *request, Value *pod)
{
    Value *spec = value_get(pod, "spec");
    const Field *at = FIELD(&(Field){.value = pod}, "spec"), *name = FIELD(at, "runtimeClassName");
    if (!name->value)
        return;
    const Value *class = class_of(request, spec), *scheduling = value_get(class, "scheduling");
    if (!class)
        fault_error(request->faults, name, "pod rejected: RuntimeClass \"%s\" not found", value_text(name->value));
    set_overhead(request, at, spec, value_get(class, "overhead"));
    if (scheduling) {
        merge_node_selector(request, at, spec, value_get(scheduling, "nodeSelector"));
        merge_tolerations(request->arena, spec, value_get(scheduling, "tolerations"));
    }
}

void runtime_class_check_pod(const Request *request, const Value *pod)
{
    const Field *spec = FIELD(&(Field){.value = pod}, "spec"), *overhead = FIELD(spec, "overhead");
    if (overhead->value && !value_get(class_of(request, spec->value), "overhead"))
        fault_error(request->faults, overhead,
                    "pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead");
}
