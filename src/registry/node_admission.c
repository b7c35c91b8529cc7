#include "registry/node_admission.h"

#include <inttypes.h>

#define LABEL_OS "kubernetes.io/os"

NodeLoad node_load_new(Arena *arena, const Node *node)
{
    return (NodeLoad){arena, node, .requested = arena_new(arena, int64_t, node->allocatable.n)};
}

/* -1 for a resource that the node does not have. */
static ptrdiff_t column_of(const Node *node, Symbol resource)
{
    SPAN_EACH (amount, node->allocatable) {
        if (amount->name == resource)
            return amount - node->allocatable.items;
    }
    return -1;
}

void node_load_add(NodeLoad *load, const Pod *pod)
{
    load->pods++;
    SPAN_EACH (request, pod->spec->requests) {
        ptrdiff_t column = column_of(load->node, request->name);
        if (column >= 0 && request->value > 0)
            load->requested[column] += MIN(request->value, INT64_MAX - load->requested[column]);
    }
    if (pod->spec->host_ports.n > 0)
        span_append(load->arena, load->with_ports, pod->spec);
}

NodeRefusal node_admission_check_os(const Node *node, const Pod *pod, Arena *arena)
{
    Symbol labelled = labels_find(pod->meta.labels, LABEL_OS), wanted = pod->spec->os;
    Symbol os = labelled || *wanted ? labels_find(node->meta.labels, LABEL_OS) : NULL;
    if (os && labelled && labelled != os)
        return (NodeRefusal){"PodOSSelectorNodeLabelDoesNotMatch",
                             arena_printf(arena, "the pod is labelled for %s, and the node runs %s", labelled, os),
                             "Failed to admit pod as the `kubernetes.io/os` label doesn't match node label"};
    if (os && *wanted && wanted != os)
        return (NodeRefusal){"PodOSNotSupported",
                             arena_printf(arena, "the pod is for %s, and the node runs %s", wanted, os),
                             "Failed to admit pod as the OS field doesn't match node OS"};
    return (NodeRefusal){0};
}

static NodeRefusal out_of(Arena *arena, const char *resource, int64_t requested, int64_t used, int64_t capacity)
{
    return (NodeRefusal){
        arena_printf(arena, "OutOf%s", resource),
        arena_printf(arena, "requested %s, with %s of %s in use", amount_format(arena, resource, requested),
                     amount_format(arena, resource, used), amount_format(arena, resource, capacity)),
        arena_printf(arena,
                     "Node didn't have enough resource: %s, requested: %" PRId64 ", used: %" PRId64
                     ", capacity: %" PRId64,
                     resource, requested, used, capacity),
    };
}

/* The kubelet names the first that is short, in this order. */
static int rank_of(const char *resource)
{
    return g_str_equal(resource, "cpu")                 ? 0
           : g_str_equal(resource, "memory")            ? 1
           : g_str_equal(resource, "ephemeral-storage") ? 2
                                                        : 3;
}

static NodeRefusal check_resources(const NodeLoad *load, const Pod *pod)
{
    const Node *node = load->node;
    int64_t most_pods = amounts_get(node->allocatable, "pods");
    if (load->pods >= most_pods)
        return out_of(load->arena, "pods", 1, load->pods, most_pods);
    NodeRefusal refusal = {0};
    int first = INT_MAX;
    SPAN_EACH (request, pod->spec->requests) {
        ptrdiff_t column = column_of(node, request->name);
        /* An extended resource that the node does not list may be one of the whole cluster. */
        if (request->value <= 0 || (column < 0 && resource_is_extended(request->name)))
            continue;
        int64_t used = column < 0 ? 0 : load->requested[column];
        int64_t capacity = column < 0 ? 0 : MAX(node->allocatable.items[column].value, 0);
        if (request->value > capacity - used && rank_of(request->name) < first) {
            first = rank_of(request->name);
            refusal = out_of(load->arena, request->name, request->value, used, capacity);
        }
    }
    return refusal;
}

static NodeRefusal check_ports(const NodeLoad *load, const Pod *pod)
{
    SPAN_EACH (other, load->with_ports) {
        const HostPort *port = pod_spec_port_clash(pod->spec, *other);
        if (port)
            return (NodeRefusal){
                "NodePorts", arena_printf(load->arena, "host port %d/%s is taken", port->port, port->protocol),
                "Predicate NodePorts failed: node(s) didn't have free ports for the requested pod ports"};
    }
    return (NodeRefusal){0};
}

NodeRefusal node_admission_check(const NodeLoad *load, const Pod *pod)
{
    NodeRefusal refusal = node_admission_check_os(load->node, pod, load->arena);
    if (!refusal.reason)
        refusal = check_resources(load, pod);
    if (!refusal.reason && !pod_spec_selects_node(pod->spec, load->node))
        refusal = (NodeRefusal){"NodeAffinity", "the node does not match its nodeSelector or node affinity",
                                "Predicate NodeAffinity failed: node(s) didn't match Pod's node affinity/selector"};
    if (!refusal.reason)
        refusal = check_ports(load, pod);
    if (refusal.reason || pod->is_mirror)
        return refusal;
    const Taint *taint = taints_first_evicting(load->node->taints, pod->spec->tolerations);
    if (!taint)
        return refusal;
    return (NodeRefusal){"TaintToleration", taint_format(load->arena, taint),
                         "Predicate TaintToleration failed: node(s) had taints that the pod didn't tolerate", taint};
}

static bool bears_memory_pressure(const Pod *pod, Arena *arena)
{
    Taint taint = {symbol_in(arena, TAINT_MEMORY_PRESSURE), symbol_in(arena, ""), EFFECT_NO_SCHEDULE};
    return !g_str_equal(resources_qos_class(packed_open(arena, pod->spec->document)), "BestEffort") ||
           tolerations_match(pod->spec->tolerations, &taint);
}

NodeRefusal node_admission_check_pressure(NodeConditions pressures, const Pod *pod, Arena *arena)
{
    if (!pressures || pod_is_critical(pod) ||
        (pressures == NODE_CONDITION_BIT(NODE_MEMORY_PRESSURE) && bears_memory_pressure(pod, arena)))
        return (NodeRefusal){0};
    const char *names = "";
    for (NodeCondition kind = 0; kind < NODE_CONDITION_COUNT; kind++) {
        if (pressures & NODE_CONDITION_BIT(kind))
            names = arena_printf(arena, "%s%s%s", names, *names ? " " : "", node_condition_name(kind));
    }
    return (NodeRefusal){"Evicted", arena_printf(arena, "the node has %s", names),
                         arena_printf(arena, "The node had condition: [%s]. ", names)};
}
