#include "api/usage.h"

#include "api/pod.h"
#include "api/storage.h"

static void charge(Arena *arena, Usage *usage, const char *name, Quantity quantity)
{
    span_append(arena, usage->totals, (Total){name, quantity});
}

static void count(Arena *arena, Usage *usage, const char *name, size_t n)
{
    charge(arena, usage, name, (Quantity){.nanos = (Nanos)n * NANOS_PER_UNIT});
}

static bool is_compute(const char *name)
{
    return g_str_equal(name, "cpu") || g_str_equal(name, "memory") || g_str_equal(name, "ephemeral-storage");
}

static void charge_pod(Arena *arena, Usage *usage, const Pod *pod)
{
    usage->spec = packed_open(arena, pod->spec->document);
    if (!pod_uses_quota(pod))
        return;
    count(arena, usage, "pods", 1);
    Totals requests = resources_total_of_pod(arena, usage->spec, "requests", NULL);
    SPAN_EACH (total, requests) {
        if (is_compute(total->name) || resource_is_huge_pages(total->name))
            charge(arena, usage, total->name, total->quantity);
        charge(arena, usage, arena_printf(arena, "requests.%s", total->name), total->quantity);
    }
    Totals limits = resources_total_of_pod(arena, usage->spec, "limits", NULL);
    SPAN_EACH (total, limits) {
        if (is_compute(total->name))
            charge(arena, usage, arena_printf(arena, "limits.%s", total->name), total->quantity);
    }
}

static void charge_claim(Arena *arena, Usage *usage, const Claim *claim)
{
    usage->spec = value_get(object_document(arena, &claim->meta), "spec");
    Quantity size = quantity_of(value_at(usage->spec, "resources.requests.storage"));
    size.nanos = quantity_units(size) * NANOS_PER_UNIT;
    count(arena, usage, "persistentvolumeclaims", 1);
    charge(arena, usage, "requests.storage", size);
    Symbol class = claim->terms.class_name;
    if (*class) {
        count(arena, usage, arena_printf(arena, "%s.storageclass.storage.k8s.io/persistentvolumeclaims", class), 1);
        charge(arena, usage, arena_printf(arena, "%s.storageclass.storage.k8s.io/requests.storage", class), size);
    }
}

static void charge_service(Arena *arena, Usage *usage, const Value *spec)
{
    bool is_balanced = value_text_is(value_get(spec, "type"), "LoadBalancer");
    bool opens_all = value_text_is(value_get(spec, "type"), "NodePort") ||
                     (is_balanced && value_bool(value_get(spec, "allocateLoadBalancerNodePorts"), true));
    size_t node_ports = 0;
    VALUE_EACH (port, value_get(spec, "ports"))
        node_ports += opens_all || value_get(port, "nodePort");
    count(arena, usage, "services", 1);
    count(arena, usage, "services.loadbalancers", is_balanced);
    count(arena, usage, "services.nodeports", node_ports);
}

/* count/pods, count/deployments.apps */
static const char *count_name(Arena *arena, const Resource *resource)
{
    const char *slash = strchr(resource->api_version, '/');
    if (!slash)
        return arena_printf(arena, "count/%s", resource->plural);
    return arena_printf(arena, "count/%s.%.*s", resource->plural, (int)(slash - resource->api_version),
                        resource->api_version);
}

Usage usage_of(Arena *arena, const Object *object)
{
    Usage usage = {.kind = object->kind};
    const Resource *resource = kind_resource(object->kind);
    count(arena, &usage, count_name(arena, resource), 1);
    if (object->kind == KIND_POD)
        charge_pod(arena, &usage, (const Pod *)object);
    else if (object->kind == KIND_CLAIM)
        charge_claim(arena, &usage, (const Claim *)object);
    else if (object->kind == KIND_SERVICE)
        charge_service(arena, &usage, value_get(object_document(arena, object), "spec"));
    else if (object->kind == KIND_REPLICATION_CONTROLLER || object->kind == KIND_RESOURCE_QUOTA)
        count(arena, &usage, resource->plural, 1);
    return usage;
}

Quantity usage_get(const Usage *usage, const char *name)
{
    SPAN_EACH (total, usage->totals) {
        if (g_str_equal(total->name, name))
            return total->quantity;
    }
    return (Quantity){0};
}

static bool term_leaves_namespace(const Value *term)
{
    return value_get(term, "namespaces") || value_get(term, "namespaceSelector");
}

static bool affinity_leaves_namespace(const Value *spec)
{
    VALUE_EACH (affinity, value_get(spec, "affinity")) {
        VALUE_EACH (terms, affinity) {
            VALUE_EACH (term, terms) {
                if (term_leaves_namespace(term) || term_leaves_namespace(value_get(term, "podAffinityTerm")))
                    return true;
            }
        }
    }
    return false;
}

/* expression is NULL for a plain scope, which asks only that there be a class. */
static bool class_matches(const char *class, const Value *expression)
{
    const char *op = expression ? value_text_at(expression, "operator") : "Exists";
    bool is_listed = false;
    VALUE_EACH (value, *class ? value_get(expression, "values") : NULL)
        is_listed = is_listed || value_text_is(value, class);
    if (g_str_equal(op, "In") || g_str_equal(op, "NotIn"))
        return is_listed == g_str_equal(op, "In");
    return (*class != '\0') == g_str_equal(op, "Exists");
}

static bool scope_matches(const Usage *usage, const char *scope, const Value *expression)
{
    if (g_str_equal(scope, "VolumeAttributesClass"))
        return usage->kind == KIND_CLAIM &&
               class_matches(value_text_at(usage->spec, "volumeAttributesClassName"), expression);
    if (usage->kind != KIND_POD)
        return false;
    if (g_str_equal(scope, "PriorityClass"))
        return class_matches(value_text_at(usage->spec, "priorityClassName"), expression);
    if (g_str_equal(scope, "CrossNamespacePodAffinity"))
        return affinity_leaves_namespace(usage->spec);
    bool wanted = !g_str_has_prefix(scope, "Not");
    if (g_str_has_suffix(scope, "Terminating"))
        return wanted == (value_get(usage->spec, "activeDeadlineSeconds") != NULL);
    return g_str_has_suffix(scope, "BestEffort") &&
           wanted == g_str_equal(resources_qos_class(usage->spec), "BestEffort");
}

bool usage_in_scope(const Usage *usage, const Value *quota_spec)
{
    VALUE_EACH (scope, value_get(quota_spec, "scopes")) {
        if (!scope_matches(usage, value_text(scope), NULL))
            return false;
    }
    VALUE_EACH (expression, value_at(quota_spec, "scopeSelector.matchExpressions")) {
        if (!scope_matches(usage, value_text_at(expression, "scopeName"), expression))
            return false;
    }
    return true;
}
