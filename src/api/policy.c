#include "api/policy.h"

const PriorityClass *priority_class_built_in(const char *name)
{
    static const PriorityClass cluster = {.meta.name = PRIORITY_CLUSTER_CRITICAL, .value = 2000000000};
    static const PriorityClass node = {.meta.name = PRIORITY_NODE_CRITICAL, .value = 2000001000};
    return g_str_equal(name, cluster.meta.name) ? &cluster : g_str_equal(name, node.meta.name) ? &node : NULL;
}

void priority_class_read(Object *object, const Value *document)
{
    PriorityClass *class = (PriorityClass *)object;
    class->value = (int32_t)value_int(value_get(document, "value"), 0);
    class->is_global_default = value_bool(value_get(document, "globalDefault"), false);
    class->never_preempts = value_text_is(value_get(document, "preemptionPolicy"), "Never");
}

void service_read(Object *object, const Value *document)
{
    ((Service *)object)->selector = selector_read_map(&object->arena, value_at(document, "spec.selector"));
}

void budget_read(Object *object, const Value *document)
{
    Budget *budget = (Budget *)object;
    Arena *arena = &object->arena;
    budget->selector = selector_read(arena, value_at(document, "spec.selector"));
    budget->disruptions_allowed = (int32_t)value_int(value_at(document, "status.disruptionsAllowed"), 0);
    budget->current_healthy = (int32_t)value_int(value_at(document, "status.currentHealthy"), 0);
    budget->desired_healthy = (int32_t)value_int(value_at(document, "status.desiredHealthy"), 0);
    budget->expected_pods = (int32_t)value_int(value_at(document, "status.expectedPods"), 0);
    budget->min_available = portion_read(value_at(document, "spec.minAvailable"));
    budget->max_unavailable = portion_read(value_at(document, "spec.maxUnavailable"));
    budget->always_evicts_unhealthy =
        value_text_is(value_at(document, "spec.unhealthyPodEvictionPolicy"), "AlwaysAllow");
    VALUE_EACH (pod, value_at(document, "status.disruptedPods"))
        span_append(arena, budget->disrupted_pods, symbol_in(arena, pod->key ? pod->key : ""));
}
