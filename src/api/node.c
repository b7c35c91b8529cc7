#include "api/node.h"

const char *node_condition_name(NodeCondition condition)
{
    static const char *const names[] = {"Ready", "MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable"};
    return names[condition];
}

const char *truth_name(Truth truth)
{
    static const char *const names[] = {"", "True", "False", "Unknown"};
    return names[truth];
}

bool node_sheds_pods(const Node *node)
{
    return taints_find(node->taints, TAINT_UNREACHABLE, EFFECT_NO_EXECUTE) ||
           taints_find(node->taints, TAINT_NOT_READY, EFFECT_NO_EXECUTE);
}

static Truth truth_named(const char *name)
{
    Truth truth = TRUTH_UNKNOWN;
    while (truth > TRUTH_UNSTATED && !g_str_equal(truth_name(truth), name))
        truth--;
    return truth;
}

static void read_conditions(Node *node, const Value *list)
{
    size_t stated = 0;
    for (NodeCondition which = 0; which < NODE_CONDITION_COUNT; which++) {
        const Value *condition = value_find(list, "type", node_condition_name(which));
        node->conditions[which] = truth_named(value_text(value_get(condition, "status")));
        stated += condition != NULL;
        if (which == NODE_READY) {
            node->ready_changed = value_instant(value_get(condition, "lastTransitionTime"));
            node->ready_reported = value_instant(value_get(condition, "lastHeartbeatTime"));
        }
    }
    /* The list is a real kubelet's, and most networks add nothing to it while they work. */
    if (stated == NODE_KUBELET_CONDITIONS && node->conditions[NODE_NETWORK_UNAVAILABLE] == TRUTH_UNSTATED)
        node->conditions[NODE_NETWORK_UNAVAILABLE] = TRUTH_FALSE;
}

void node_read(Object *object, const Value *document)
{
    Node *node = (Node *)object;
    Arena *arena = &object->arena;
    const Value *spec = value_get(document, "spec"), *status = value_get(document, "status");
    node->unschedulable = value_bool(value_get(spec, "unschedulable"), false);
    node->taints = taints_read(arena, value_get(spec, "taints"));
    read_conditions(node, value_get(status, "conditions"));
    const Value *allocatable = value_get(status, "allocatable");
    node->allocatable = amounts_read(arena, allocatable ? allocatable : value_get(status, "capacity"));

    size_t names = 0;
    VALUE_EACH (image, value_get(status, "images"))
        names += value_count(value_get(image, "names"));
    span_reserve(arena, node->images, names);
    VALUE_EACH (image, value_get(status, "images")) {
        int64_t size = value_int(value_get(image, "sizeBytes"), 0);
        VALUE_EACH (name, value_get(image, "names"))
            *span_next(node->images) = (NodeImage){symbol_in(arena, value_text(name)), size};
    }
}

void lease_read(Object *object, const Value *document)
{
    ((Lease *)object)->renewed = value_instant(value_at(document, "spec.renewTime"));
}
