#include "api/pod_essence.h"

#include "api/container.h"
#include "base/text.h"
#include "doc/quantity.h"

/* The most common come first. */
static const char *const spec_fields[] = {
    "terminationGracePeriodSeconds",
    "restartPolicy",
    "schedulerName",
    "priority",
    "preemptionPolicy",
    "tolerations",
    "affinity",
    "topologySpreadConstraints",
    "nodeSelector",
    "priorityClassName",
    "activeDeadlineSeconds",
    "hostNetwork",
    "os",
    "overhead",
    "resourceClaims",
    "resources",
    "runtimeClassName",
    "schedulingGates",
};

static bool is_essential(const char *key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(spec_fields); i++) {
        if (text_equal(spec_fields[i], key))
            return true;
    }
    return false;
}

static void keep(Arena *arena, Value *essence, const Value *member)
{
    if (member && !value_is(member, VALUE_NULL))
        value_add(essence, member->key, value_alias(arena, member));
}

static void raise_requests(Arena *arena, Value *requests, const Value *floor)
{
    VALUE_EACH (least, value_is(floor, VALUE_MAP) ? floor : NULL) {
        const Value *current = value_get(requests, least->key);
        if (!current || quantity_of(current).nanos < quantity_of(least).nanos)
            value_set(requests, least->key, value_alias(arena, least));
    }
}

static bool resize_is_infeasible(const Value *status)
{
    const Value *pending = value_find(value_get(status, "conditions"), "type", "PodResizePending");
    return value_text_is(value_get(pending, "reason"), "Infeasible");
}

/* While a resize is under way, a container counts for the most that it asks for, has been granted, or holds. */
static const Value *held_resources(Arena *arena, const Value *container, const Value *status)
{
    const Value *resources = value_get(container, "resources");
    const char *statuses = "containerStatuses", *name = value_text_at(container, "name");
    if (container_is_sidecar(container))
        statuses = "initContainerStatuses";
    const Value *state = value_find(value_get(status, statuses), "name", name);
    if (!value_get(state, "resources"))
        return resources;
    Value *requests = value_new(arena, VALUE_MAP);
    if (!resize_is_infeasible(status))
        raise_requests(arena, requests, value_get(resources, "requests"));
    raise_requests(arena, requests, value_get(value_get(state, "resources"), "requests"));
    raise_requests(arena, requests, value_get(state, "allocatedResources"));
    if (!requests->first)
        return resources;
    Value *held = value_new(arena, VALUE_MAP);
    held->key = "resources";
    keep(arena, held, value_get(resources, "limits"));
    value_add(held, "requests", requests);
    return held;
}

static Value *essence_of_containers(Arena *arena, const Value *containers, const Value *status)
{
    Value *list = value_new(arena, VALUE_LIST);
    VALUE_EACH (container, containers) {
        Value *essence = value_append(list, value_new(arena, VALUE_MAP));
        keep(arena, essence, value_get(container, "name"));
        keep(arena, essence, value_get(container, "image"));
        keep(arena, essence, value_get(container, "restartPolicy"));
        keep(arena, essence, held_resources(arena, container, status));
        VALUE_EACH (port, value_get(container, "ports")) {
            if (value_int(value_get(port, "hostPort"), 0) > 0)
                value_append(value_ensure(arena, essence, "ports", VALUE_LIST), value_alias(arena, port));
        }
    }
    return list;
}

/* Among these is the service-account token, whose random name would make each replica's spec its own. */
static bool is_made_by_node(const Value *volume)
{
    return value_get(volume, "projected") || value_get(volume, "configMap") || value_get(volume, "secret") ||
           value_get(volume, "downwardAPI") || value_get(volume, "hostPath") || value_get(volume, "csi") ||
           value_get(volume, "flexVolume") || value_get(volume, "gitRepo");
}

Value *pod_essence(Arena *arena, const Value *spec, const Value *status)
{
    Value *essence = value_new(arena, VALUE_MAP);
    VALUE_EACH (member, value_is(spec, VALUE_MAP) ? spec : NULL) {
        if (text_equal(member->key, "containers") || text_equal(member->key, "initContainers"))
            value_add(essence, member->key, essence_of_containers(arena, member, status));
        else if (is_essential(member->key))
            keep(arena, essence, member);
    }
    VALUE_EACH (volume, value_get(spec, "volumes")) {
        if (!is_made_by_node(volume))
            value_append(value_ensure(arena, essence, "volumes", VALUE_LIST), value_alias(arena, volume));
    }
    return essence;
}
