#include "cli/flags/simulated_nodes.h"

#include <inttypes.h>

#include "cli/flags/node.h"

#define CONTROL_PLANE "node-role.kubernetes.io/control-plane"

enum { MOST_NODES = 100000, FEWEST_WITH_CONTROL_PLANE = 3 };

const Setting simulated_node_settings[] = {
    {FLAG_SIMULATED_NODES, "NUMBER",
     "Create this many simulated nodes: cp, n1, n2, ... Those that exist stay as they are.", SETTING_NUMBER, 0,
     MOST_NODES},
    {"simulated-control-plane", NULL, "Make the first one a tainted control-plane node (default: with three or more).",
     SETTING_SWITCH},
    {"simulated-capacity", "LIST", "Their size (default: cpu=4,memory=8Gi,pods=110,ephemeral-storage=100Gi)."},
    {"simulated-labels", "LIST", "Their labels: KEY=VALUE,..."},
    {"simulated-taints", "LIST", "Their taints: KEY[=VALUE]:EFFECT,..."},
    {0},
};

static Value *read_template(Settings settings, Arena *arena, GError **error)
{
    Value *node = value_new(arena, VALUE_MAP);
    value_set_text(arena, node, "apiVersion", "v1");
    value_set_text(arena, node, "kind", "Node");
    Value *metadata = value_ensure(arena, node, "metadata", VALUE_MAP);
    value_set_text(arena, value_ensure(arena, metadata, "labels", VALUE_MAP), LABEL_SIMULATED, "true");
    bool is_read = node_list_read(settings, "simulated-capacity", node_read_amount, arena, node, error) &&
                   node_list_read(settings, "simulated-labels", node_read_label, arena, node, error) &&
                   node_list_read(settings, "simulated-taints", node_read_taint, arena, node, error);
    return is_read ? node : NULL;
}

static Value *add_node(Arena *arena, Value *nodes, const Value *template, const char *name)
{
    Value *node = value_append(nodes, value_copy(arena, template));
    value_set_text(arena, value_get(node, "metadata"), "name", name);
    return node;
}

bool simulated_nodes_read(Settings settings, int64_t usual_count, Arena *arena, SimulationOptions *options,
                          GError **error)
{
    const Value *template = read_template(settings, arena, error);
    if (!template)
        return false;
    int64_t count = settings_number(settings, FLAG_SIMULATED_NODES, usual_count);
    Value *nodes = value_new(arena, VALUE_LIST);
    if (count > 0 && settings_switch(settings, "simulated-control-plane", count >= FEWEST_WITH_CONTROL_PLANE)) {
        Value *node = add_node(arena, nodes, template, "cp");
        node_read_label(arena, node, CONTROL_PLANE "=");
        node_read_taint(arena, node, CONTROL_PLANE ":NoSchedule");
        count--;
    }
    for (int64_t i = 1; i <= count; i++)
        add_node(arena, nodes, template, arena_printf(arena, "n%" PRId64, i));
    options->nodes = nodes;
    NodeTimings timings = node_timings_read(settings);
    options->heartbeat = timings.heartbeat;
    options->first_backoff = timings.backoff.first;
    options->longest_backoff = timings.backoff.longest;
    return true;
}
