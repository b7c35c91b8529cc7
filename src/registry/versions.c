#include "registry/versions.h"

#include "api/defaults/defaults.h"
#include "doc/decode.h"

static bool is_new_event(const Resource *resource)
{
    return g_str_equal(resource->group, "events.k8s.io");
}

static bool is_old_autoscaler(const Resource *resource)
{
    return g_str_equal(resource->api_version, "autoscaling/v1");
}

const Resource *versions_stored(const Resource *resource)
{
    if (is_new_event(resource))
        return schema_resource("v1", resource->kind);
    return is_old_autoscaler(resource) ? schema_resource("autoscaling/v2", resource->kind) : resource;
}

enum { CORE_FORM, NEW_FORM };

static void rename_event_members(Value *event, int from, int to)
{
    static const char *const names[][2] = {
        {"involvedObject", "regarding"},
        {"message", "note"},
        {"reportingComponent", "reportingController"},
        {"source", "deprecatedSource"},
        {"firstTimestamp", "deprecatedFirstTimestamp"},
        {"lastTimestamp", "deprecatedLastTimestamp"},
        {"count", "deprecatedCount"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        Value *member = value_member(event, names[i][from]);
        if (member)
            value_rename(event, member, names[i][to]);
    }
}

/* An autoscaler's spec and status each hold a list of metrics, of which autoscaling/v1 shows one as a percentage. */
static const struct {
    const char *part, *percentage, *metrics, *amount;
} cpu_places[] = {
    {"spec", "targetCPUUtilizationPercentage", "metrics", "target"},
    {"status", "currentCPUUtilizationPercentage", "currentMetrics", "current"},
};

static const Value *cpu_percentage(const Value *metric, const char *amount)
{
    const Value *resource = value_get(metric, "resource");
    return value_text_is(value_get(resource, "name"), "cpu")
               ? value_get(value_get(resource, amount), "averageUtilization")
               : NULL;
}

static void show_autoscaler(Arena *arena, Value *autoscaler)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cpu_places); i++) {
        Value *part = value_get(autoscaler, cpu_places[i].part);
        VALUE_EACH (metric, value_get(part, cpu_places[i].metrics)) {
            const Value *percentage = cpu_percentage(metric, cpu_places[i].amount);
            if (percentage && !value_get(part, cpu_places[i].percentage))
                value_set(part, cpu_places[i].percentage, value_alias(arena, percentage));
        }
    }
}

static Value *new_cpu_metric(Arena *arena, const char *amount_key, Value *percentage)
{
    Value *metric = value_new(arena, VALUE_MAP);
    value_set_text(arena, metric, "type", "Resource");
    Value *resource = value_ensure(arena, metric, "resource", VALUE_MAP);
    value_set_text(arena, resource, "name", "cpu");
    Value *amount = value_ensure(arena, resource, amount_key, VALUE_MAP);
    if (g_str_equal(amount_key, "target"))
        value_set_text(arena, amount, "type", "Utilization");
    value_add(amount, "averageUtilization", percentage);
    return metric;
}

static void store_autoscaler(Arena *arena, Value *autoscaler, const Value *stored)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cpu_places); i++) {
        Value *part = value_ensure(arena, autoscaler, cpu_places[i].part, VALUE_MAP);
        const Value *before = value_get(stored, cpu_places[i].part);
        Value *percentage = value_remove(part, cpu_places[i].percentage);
        Value *metrics = value_set(part, cpu_places[i].metrics, value_new(arena, VALUE_LIST));
        VALUE_EACH (metric, value_get(before, cpu_places[i].metrics)) {
            const Value *old = cpu_percentage(metric, cpu_places[i].amount);
            if (!old || value_equal(old, percentage))
                value_append(metrics, value_copy(arena, metric));
            if (old && value_equal(old, percentage))
                percentage = NULL;
        }
        if (percentage)
            value_append(metrics, new_cpu_metric(arena, cpu_places[i].amount, percentage));
        VALUE_EACH (member, before) {
            if (g_str_equal(member->key, "behavior") || g_str_equal(member->key, "conditions"))
                value_set(part, member->key, value_copy(arena, member));
        }
    }
}

/* Drops what the form has no field for, and adds its zeros. */
static void conform(Arena *arena, const Resource *resource, Value *object)
{
    g_auto(Faults) ignored = {0};
    value_set_text(arena, object, "apiVersion", resource->api_version);
    decode_object(arena, resource->message, object, DECODE_DROP_UNKNOWN, &ignored);
}

void versions_show(Arena *arena, const Resource *resource, Value *object)
{
    if (is_new_event(resource))
        rename_event_members(object, CORE_FORM, NEW_FORM);
    else if (is_old_autoscaler(resource))
        show_autoscaler(arena, object);
    else
        return;
    conform(arena, resource, object);
}

void versions_store(Arena *arena, const Resource *resource, Value *object, const Value *stored)
{
    if (is_new_event(resource))
        rename_event_members(object, NEW_FORM, CORE_FORM);
    else if (is_old_autoscaler(resource))
        store_autoscaler(arena, object, stored);
    else
        return;
    conform(arena, versions_stored(resource), object);
    defaults_apply_resource(arena, versions_stored(resource), object);
}
