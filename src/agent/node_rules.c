#include "agent/node_rules.h"

#include "api/condition.h"
#include "api/validation/syntax.h"
#include "base/hash.h"

/* The kubelet's nodeStatusReportFrequency. */
static const Duration report_period = 5 * 60 * INSTANT_SECOND;

static const Wording wordings[NODE_CONDITION_COUNT][2] = {
    [NODE_READY] = {{"True", "KubeletReady", "kubelet is posting ready status", "NodeReady"},
                    {"False", "KubeletNotReady", "kubelet is not ready", "NodeNotReady"}},
    [NODE_MEMORY_PRESSURE] = {{"False", "KubeletHasSufficientMemory", "kubelet has sufficient memory available",
                               "NodeHasSufficientMemory"},
                              {"True", "KubeletHasInsufficientMemory", "kubelet has insufficient memory available",
                               "NodeHasInsufficientMemory"}},
    [NODE_DISK_PRESSURE] = {{"False", "KubeletHasNoDiskPressure", "kubelet has no disk pressure",
                             "NodeHasNoDiskPressure"},
                            {"True", "KubeletHasDiskPressure", "kubelet has disk pressure", "NodeHasDiskPressure"}},
    [NODE_PID_PRESSURE] = {{"False", "KubeletHasSufficientPID", "kubelet has sufficient PID available",
                            "NodeHasSufficientPID"},
                           {"True", "KubeletHasInsufficientPID", "kubelet has insufficient PID available",
                            "NodeHasInsufficientPID"}},
    [NODE_NETWORK_UNAVAILABLE] = {{"False", "RouteCreated", "the node has a network"},
                                  {"True", "NoRouteCreated", "the node has no network"}},
};

Wording node_wording(NodeCondition kind, bool is_troubled)
{
    return wordings[kind][is_troubled];
}

const Value *node_stored_condition(const Value *node, NodeCondition kind)
{
    return condition_of(node, node_condition_name(kind));
}

static Value *append_typed(Arena *arena, Value *patch, const char *list, const char *type)
{
    Value *item = value_append(value_ensure(arena, patch, list, VALUE_LIST), value_new(arena, VALUE_MAP));
    value_set_text(arena, item, "type", type);
    return item;
}

void node_report_condition(Arena *arena, NodeReport *report, NodeCondition kind, const Value *stored,
                           const Wording *wording, Instant now)
{
    if (!wording && !stored)
        return;
    Value *condition = append_typed(arena, report->status, "conditions", node_condition_name(kind));
    value_set_text(arena, condition, "lastHeartbeatTime", instant_format(arena, now));
    if (!wording)
        return;
    value_set_text(arena, condition, "status", wording->status);
    value_set_text(arena, condition, "reason", wording->reason);
    value_set_text(arena, condition, "message", wording->message);
    if (value_text_is(value_get(stored, "status"), wording->status))
        return;
    value_set_text(arena, condition, "lastTransitionTime", instant_format(arena, now));
    if (stored && wording->event)
        span_append(arena, report->changes, wording->event);
}

void node_report_address(Arena *arena, NodeReport *report, const char *type, const char *address)
{
    value_set_text(arena, append_typed(arena, report->status, "addresses", type), "address", address);
}

Instant node_report_due(const Value *node)
{
    const char *name = value_text_at(node, "metadata.name");
    /* Nodes that came up together do not report together. */
    Duration stagger = (Duration)(hash_bytes(name, strlen(name)) % (report_period / 2));
    return value_instant(value_get(node_stored_condition(node, NODE_READY), "lastHeartbeatTime")) + report_period +
           stagger;
}

Value *node_usual_labels(Arena *arena, const char *name, const char *os, const char *architecture)
{
    Value *labels = value_new(arena, VALUE_MAP);
    /* A node's name may be longer than a label's value can be. */
    if (!syntax_label_value(name))
        value_set_text(arena, labels, LABEL_HOSTNAME, name);
    value_set_text(arena, labels, "kubernetes.io/os", os);
    value_set_text(arena, labels, "kubernetes.io/arch", architecture);
    value_set_text(arena, labels, "beta.kubernetes.io/os", os);
    value_set_text(arena, labels, "beta.kubernetes.io/arch", architecture);
    return labels;
}

void node_tell(Recorder *recorder, const char *name, const char *uid, bool is_warning, const char *reason,
               const char *note)
{
    /* `kubectl describe` also finds an event that gives the name as the uid. */
    Event event = {{kind_resource(KIND_NODE), .name = name, .uid = uid ?: name},
                   .source = "kubelet",
                   .host = name,
                   .reason = reason,
                   .note = note,
                   .is_warning = is_warning};
    recorder_add(recorder, &event);
}

void node_tell_changes(Recorder *recorder, const char *name, const char *uid, const NodeReport *report)
{
    SPAN_EACH (change, report->changes) {
        g_autofree char *note = g_strdup_printf("Node %s status is now: %s", name, *change);
        node_tell(recorder, name, uid, false, *change, note);
    }
}
