#include "agent/simulation/node_status.h"

#include "agent/simulation/runtime.h"

#define ANNOTATION_READY ANNOTATION_PREFIX "ready"
#define ANNOTATION_PRESSURE ANNOTATION_PREFIX "pressure"
#define RUNTIME_VERSION SIMULATED_SCHEME BERTH_VERSION

static const AnnotationRule rules[] = {
    {ANNOTATION_HEARTBEAT, offsetof(NodeScript, has_heartbeat), TAKES_SWITCH},
    {ANNOTATION_READY, offsetof(NodeScript, is_ready), TAKES_SWITCH},
    {ANNOTATION_PRESSURE, offsetof(NodeScript, pressures), TAKES_WORDS,
     .words = (const char *const[]){"memory", "disk", "pid", "network", NULL}},
    {ANNOTATION_ASSUME_CONFIG, offsetof(NodeScript, assumes_config), TAKES_SWITCH},
    {0},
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
    if (is_marked(node))
        return NULL;
    Value *patch = value_new(arena, VALUE_MAP);
    VALUE_EACH (label, node_usual_labels(arena, value_text_at(metadata, "name"), os_of(node), architecture_of(node)))
        fill(arena, patch, metadata, "labels", (Pair){label->key, value_text(label)});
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

static void fill_address(Arena *arena, NodeReport *report, const Value *node, const char *type, const char *address)
{
    if (address && !value_find(value_at(node, "status.addresses"), "type", type))
        node_report_address(arena, report, type, address);
}

/* Sets what the condition should now say, or returns false to leave it. */
static bool next_wording(NodeCondition kind, const Value *stored, const NodeScript *script, Wording *next)
{
    Wording troubled = node_wording(kind, true);
    /* This tells a trouble from one that a user has written. */
    troubled.message = kind == NODE_READY ? "simulated by the annotation " ANNOTATION_READY
                                          : "simulated by the annotation " ANNOTATION_PRESSURE;
    const Value *status = value_get(stored, "status");
    if (kind == NODE_READY ? !script->is_ready : script->pressures >> (kind - 1) & 1) {
        *next = troubled;
        return !value_text_is(status, troubled.status);
    }
    *next = node_wording(kind, false);
    if (!stored)
        return kind < NODE_KUBELET_CONDITIONS;
    bool is_ours =
        value_text_is(status, troubled.status) && value_text_is(value_get(stored, "message"), troubled.message);
    /* The node controller's reasons for a node that it has not heard from. */
    bool was_lost = value_text_is(status, "Unknown") && g_str_has_prefix(value_text_at(stored, "reason"), "NodeStatus");
    return is_ours || was_lost;
}

NodeReport node_status_report(Arena *arena, const Value *node, const NodeScript *script, const char *address,
                              Instant now)
{
    static const NodeCondition order[] = {NODE_NETWORK_UNAVAILABLE, NODE_MEMORY_PRESSURE, NODE_DISK_PRESSURE,
                                          NODE_PID_PRESSURE, NODE_READY};
    NodeReport report = {value_new(arena, VALUE_MAP), .next = node_report_due(node)};
    fill_resources(arena, report.status, value_get(node, "status"));
    fill_info(arena, report.status, node);
    fill_address(arena, &report, node, "InternalIP", address);
    fill_address(arena, &report, node, "Hostname", value_text_at(node, "metadata.name"));

    bool is_due = value_first(report.status) || report.next <= now;
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        const Value *stored = node_stored_condition(node, order[i]);
        Wording wording;
        bool changes = next_wording(order[i], stored, script, &wording);
        node_report_condition(arena, &report, order[i], stored, changes ? &wording : NULL, now);
        is_due |= changes;
    }
    return is_due ? report : (NodeReport){.next = report.next};
}
