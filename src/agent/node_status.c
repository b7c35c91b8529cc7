#include "agent/node_status.h"

#include "agent/runtime/simulated.h"
#include "api/validation/syntax.h"
#include "base/hash.h"

#define ANNOTATION_READY ANNOTATION_PREFIX "ready"
#define ANNOTATION_PRESSURE ANNOTATION_PREFIX "pressure"
#define RUNTIME_VERSION SIMULATED_SCHEME BERTH_VERSION

/* The kubelet's nodeStatusReportFrequency. Between reports, the Lease shows that the node is alive. */
static const Duration report_period = 5 * 60 * INSTANT_SECOND;

static const AnnotationRule rules[] = {
    {ANNOTATION_HEARTBEAT, offsetof(NodeScript, has_heartbeat), TAKES_SWITCH},
    {ANNOTATION_READY, offsetof(NodeScript, is_ready), TAKES_SWITCH},
    {ANNOTATION_PRESSURE, offsetof(NodeScript, pressures), TAKES_WORDS,
     .words = (const char *const[]){"memory", "disk", "pid", "network", NULL}},
    {ANNOTATION_ASSUME_CONFIG, offsetof(NodeScript, assumes_config), TAKES_SWITCH},
    {0},
};

typedef struct {
    const char *status, *reason, *message;
    const char *event; /* Or NULL. */
} Wording;

/* Well, and in trouble. The message of a trouble tells it from one that a user has written. */
static const Wording wordings[NODE_CONDITION_COUNT][2] = {
    [NODE_READY] = {{"True", "KubeletReady", "kubelet is posting ready status", "NodeReady"},
                    {"False", "KubeletNotReady", "simulated by the annotation " ANNOTATION_READY, "NodeNotReady"}},
    [NODE_MEMORY_PRESSURE] = {{"False", "KubeletHasSufficientMemory", "kubelet has sufficient memory available",
                               "NodeHasSufficientMemory"},
                              {"True", "KubeletHasInsufficientMemory",
                               "simulated by the annotation " ANNOTATION_PRESSURE, "NodeHasInsufficientMemory"}},
    [NODE_DISK_PRESSURE] = {{"False", "KubeletHasNoDiskPressure", "kubelet has no disk pressure",
                             "NodeHasNoDiskPressure"},
                            {"True", "KubeletHasDiskPressure", "simulated by the annotation " ANNOTATION_PRESSURE,
                             "NodeHasDiskPressure"}},
    [NODE_PID_PRESSURE] = {{"False", "KubeletHasSufficientPID", "kubelet has sufficient PID available",
                            "NodeHasSufficientPID"},
                           {"True", "KubeletHasInsufficientPID", "simulated by the annotation " ANNOTATION_PRESSURE,
                            "NodeHasInsufficientPID"}},
    [NODE_NETWORK_UNAVAILABLE] = {{"False", "RouteCreated", "the node has a network"},
                                  {"True", "NoRouteCreated", "simulated by the annotation " ANNOTATION_PRESSURE}},
};

typedef struct {
    const char *key, *text;
} Pair;

static const Pair usual_capacity[] = {{"cpu", "4"}, {"memory", "8Gi"}, {"pods", "110"}, {"ephemeral-storage", "100Gi"}};

NodeScript node_script_read(AnnotationReader *reader, const Value *node)
{
    NodeScript script = {.has_heartbeat = true, .is_ready = true};
    reader->rules = rules;
    VALUE_EACH (annotation, value_at(node, "metadata.annotations")) {
        const AnnotationRule *rule = annotations_find_rule(reader, annotation->key);
        if (rule)
            annotations_read(reader, rule, annotation, &script);
    }
    return script;
}

static bool is_marked(const Value *node)
{
    return g_str_has_prefix(value_text_at(node, "status.nodeInfo.containerRuntimeVersion"), SIMULATED_SCHEME);
}

bool node_status_is_complete(const Value *node)
{
    return is_marked(node) && value_at(node, "status.allocatable.pods") && *node_status_address(node);
}

const char *node_status_address(const Value *node)
{
    return value_text_at(value_find(value_at(node, "status.addresses"), "type", "InternalIP"), "address");
}

/* What its status or else its labels say, or else the usual. */
static const char *platform(const Value *node, const char *field, const char *label, const char *usual)
{
    const char *stated = value_text(value_get(value_at(node, "status.nodeInfo"), field));
    const char *labelled = value_text(value_get(value_at(node, "metadata.labels"), label));
    return *stated ? stated : *labelled ? labelled : usual;
}

static const char *os_of(const Value *node)
{
    return platform(node, "operatingSystem", "kubernetes.io/os", "linux");
}

static const char *architecture_of(const Value *node)
{
    return platform(node, "architecture", "kubernetes.io/arch", "amd64");
}

/* Adds a pair to the map under key in patch, unless that map in stored has it. */
static void fill(Arena *arena, Value *patch, const Value *stored, const char *key, Pair pair)
{
    if (!*value_text(value_get(value_get(stored, key), pair.key)))
        value_set_text(arena, value_ensure(arena, patch, key, VALUE_MAP), pair.key, pair.text);
}

Value *node_missing_labels(Arena *arena, const Value *node)
{
    const Value *metadata = value_get(node, "metadata");
    const char *name = value_text_at(metadata, "name");
    const Pair labels[] = {
        {LABEL_HOSTNAME, name},
        {"kubernetes.io/os", os_of(node)},
        {"kubernetes.io/arch", architecture_of(node)},
        {"beta.kubernetes.io/os", os_of(node)},
        {"beta.kubernetes.io/arch", architecture_of(node)},
    };
    Value *patch = value_new(arena, VALUE_MAP);
    /* A node's name may be longer than a label's value can be. */
    for (size_t i = syntax_label_value(name) ? 1 : 0; i < G_N_ELEMENTS(labels) && !is_marked(node); i++)
        fill(arena, patch, metadata, "labels", labels[i]);
    return value_remove(patch, "labels");
}

static void fill_resources(Arena *arena, Value *patch, const Value *status)
{
    const Value *capacity = value_get(status, "capacity"), *allocatable = value_get(status, "allocatable");
    VALUE_EACH (amount, capacity)
        fill(arena, patch, status, "allocatable", (Pair){amount->key, value_text(amount)});
    for (size_t i = 0; i < G_N_ELEMENTS(usual_capacity); i++) {
        Pair usual = usual_capacity[i];
        if (value_get(capacity, usual.key))
            continue;
        const Value *stated = value_get(allocatable, usual.key);
        fill(arena, patch, status, "capacity", (Pair){usual.key, stated ? value_text(stated) : usual.text});
        fill(arena, patch, status, "allocatable", usual);
    }
}

static void fill_info(Arena *arena, Value *patch, const Value *node)
{
    const Pair info[] = {{"kubeletVersion", "v" KUBERNETES_VERSION},
                         {"osImage", "Simulated by berth"},
                         {"operatingSystem", os_of(node)},
                         {"architecture", architecture_of(node)}};
    for (size_t i = 0; i < G_N_ELEMENTS(info); i++)
        fill(arena, patch, value_get(node, "status"), "nodeInfo", info[i]);
    if (!is_marked(node))
        value_set_text(arena, value_ensure(arena, patch, "nodeInfo", VALUE_MAP), "containerRuntimeVersion",
                       RUNTIME_VERSION);
}

static Value *append_typed(Arena *arena, Value *patch, const char *list, const char *type)
{
    Value *item = value_append(value_ensure(arena, patch, list, VALUE_LIST), value_new(arena, VALUE_MAP));
    value_set_text(arena, item, "type", type);
    return item;
}

static void fill_address(Arena *arena, Value *patch, const Value *node, const char *type, const char *address)
{
    if (address && !value_find(value_at(node, "status.addresses"), "type", type))
        value_set_text(arena, append_typed(arena, patch, "addresses", type), "address", address);
}

/* What the condition should now say, or NULL to leave it. */
static const Wording *next_wording(NodeCondition kind, const Value *stored, const NodeScript *script)
{
    const Wording *well = &wordings[kind][0], *troubled = &wordings[kind][1];
    const Value *status = value_get(stored, "status");
    bool is_ours =
        value_text_is(status, troubled->status) && value_text_is(value_get(stored, "message"), troubled->message);
    if (kind == NODE_READY ? !script->is_ready : script->pressures >> (kind - 1) & 1)
        return value_text_is(status, troubled->status) ? NULL : troubled;
    if (!stored)
        return kind < NODE_KUBELET_CONDITIONS ? well : NULL;
    /* The node controller's reasons for a node that it has not heard from. */
    bool was_lost = value_text_is(status, "Unknown") && g_str_has_prefix(value_text_at(stored, "reason"), "NodeStatus");
    return is_ours || was_lost ? well : NULL;
}

static void report_condition(Arena *arena, NodeReport *report, NodeCondition kind, const Value *stored,
                             const Wording *wording, Instant now)
{
    if (!wording && !stored)
        return;
    Value *condition = append_typed(arena, report->status, "conditions", node_condition_name(kind));
    value_set_text(arena, condition, "lastHeartbeatTime", instant_format(arena, now));
    if (!wording)
        return;
    value_set_text(arena, condition, "status", wording->status);
    value_set_text(arena, condition, "lastTransitionTime", instant_format(arena, now));
    value_set_text(arena, condition, "reason", wording->reason);
    value_set_text(arena, condition, "message", wording->message);
    if (stored && wording->event)
        span_append(arena, report->changes, wording->event);
}

NodeReport node_status_report(Arena *arena, const Value *node, const NodeScript *script, const char *address,
                              Instant now)
{
    static const NodeCondition order[] = {NODE_NETWORK_UNAVAILABLE, NODE_MEMORY_PRESSURE, NODE_DISK_PRESSURE,
                                          NODE_PID_PRESSURE, NODE_READY};
    const Value *conditions = value_at(node, "status.conditions");
    const char *name = value_text_at(node, "metadata.name");
    NodeReport report = {value_new(arena, VALUE_MAP)};
    fill_resources(arena, report.status, value_get(node, "status"));
    fill_info(arena, report.status, node);
    fill_address(arena, report.status, node, "InternalIP", address);
    fill_address(arena, report.status, node, "Hostname", name);

    /* Nodes that came up together do not report together. */
    Duration stagger = (Duration)(hash_bytes(name, strlen(name)) % (report_period / 2));
    Instant last = value_instant(value_get(value_find(conditions, "type", "Ready"), "lastHeartbeatTime"));
    report.next = last + report_period + stagger;
    bool is_due = value_first(report.status) || report.next <= now;
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        const Value *stored = value_find(conditions, "type", node_condition_name(order[i]));
        const Wording *wording = next_wording(order[i], stored, script);
        report_condition(arena, &report, order[i], stored, wording, now);
        is_due |= wording != NULL;
    }
    return is_due ? report : (NodeReport){.next = report.next};
}
