/* Follows all nodes and pods, and hands each to the SimulatedNode of its node's name. */
#include "agent/simulation/simulated_node.h"

#include "client/feed.h"

/* Reserved for benchmarks, so that it is no real machine's. */
#define NODE_RANGE "198.18.0.0/15"

enum { WARNINGS_PER_MINUTE = 5 };

static SimulatedNode *simulated_node_named(Simulation *simulation, const char *name)
{
    SimulatedNode *simulated = g_hash_table_lookup(simulation->by_name, name);
    if (!simulated) {
        simulated = simulated_node_new(simulation, name);
        g_hash_table_insert(simulation->by_name, (void *)simulated->name, simulated);
    }
    return simulated;
}

static void drop_if_idle(SimulatedNode *simulated)
{
    if (simulated_node_is_idle(simulated))
        g_hash_table_remove(simulated->simulation->by_name, simulated->name);
}

static void set_node(Simulation *simulation, const Value *object, const Value *node)
{
    SimulatedNode *simulated = simulated_node_named(simulation, value_text_at(object, "metadata.name"));
    simulated_node_put(simulated, node);
    drop_if_idle(simulated);
}

static void on_node(void *simulation, G_GNUC_UNUSED const Resource *resource, const Value *node)
{
    set_node(simulation, node, node);
}

static void on_node_gone(void *simulation, G_GNUC_UNUSED const Resource *resource, const Value *node)
{
    set_node(simulation, node, NULL);
}

/* Any bound pod is kept, since its node may come, or get the label, later. */
static void on_pod(void *simulation, G_GNUC_UNUSED const Resource *resource, const Value *pod)
{
    const char *node_name = value_text_at(pod, "spec.nodeName");
    if (*node_name)
        agent_put_pod(simulated_node_named(simulation, node_name)->agent, pod);
}

static void on_pod_gone(void *context, G_GNUC_UNUSED const Resource *resource, const Value *pod)
{
    Simulation *simulation = context;
    Symbol node_name = agency_drop_pod(simulation->agency, value_text_at(pod, "metadata.uid"));
    if (node_name)
        drop_if_idle(simulated_node_named(simulation, node_name));
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(((const SimulatedNode *)a)->name, ((const SimulatedNode *)b)->name);
}

/* In the order of their names, so that new nodes get their addresses in that order. */
static void on_listed(void *context, G_GNUC_UNUSED const Resource *resource)
{
    Simulation *simulation = context;
    if (--simulation->n_unsynced > 0)
        return;
    g_autoptr(GList) all = g_list_sort(g_hash_table_get_values(simulation->by_name), compare_names);
    for (const GList *link = all; link; link = link->next) {
        SimulatedNode *simulated = link->data;
        simulated->is_awaited = simulated->node || simulated->wanted;
        simulation->n_awaited += simulated->is_awaited;
    }
    if (simulation->n_awaited == 0)
        timer_soon(simulation->synced);
    for (const GList *link = all; link; link = link->next)
        simulated_node_tend(link->data);
}

static void on_synced(void *context)
{
    const SimulationOptions *options = &((Simulation *)context)->options;
    if (options->on_synced)
        options->on_synced(options->context);
}

Simulation *simulation_new(Client *client, const SimulationOptions *options)
{
    Backoff backoff = {options->first_backoff ?: 10 * INSTANT_SECOND, options->longest_backoff ?: 300 * INSTANT_SECOND};
    Simulation *simulation = g_new(Simulation, 1);
    *simulation = (Simulation){
        client,
        *options,
        agency_new(client, options->recorder, backoff),
        simulator_new(client),
        addresses_new(),
        address_range_parse(NODE_RANGE),
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)simulated_node_free),
        feed_follow(client, kind_resource(KIND_NODE), NULL, (Follower){on_node, on_node_gone, on_listed, simulation}),
        feed_follow(client, kind_resource(KIND_POD), NULL, (Follower){on_pod, on_pod_gone, on_listed, simulation}),
        .n_unsynced = 2,
        .synced = timer_new(client_loop(client), on_synced, simulation),
        .warnings = bucket_of(WARNINGS_PER_MINUTE / 60.0, WARNINGS_PER_MINUTE),
    };
    simulation->options.heartbeat = options->heartbeat ?: 10 * INSTANT_SECOND;
    simulation->options.nodes = NULL;
    VALUE_EACH (node, options->nodes) {
        SimulatedNode *simulated = simulated_node_named(simulation, value_text_at(node, "metadata.name"));
        simulated->wanted = simulated->wanted ?: object_new(KIND_NODE, node);
    }
    return simulation;
}

void simulation_free(Simulation *simulation)
{
    if (!simulation)
        return;
    feed_leave(simulation->nodes);
    feed_leave(simulation->pods);
    g_hash_table_unref(simulation->by_name);
    timer_free(simulation->synced);
    addresses_free(simulation->addresses);
    simulator_free(simulation->simulator);
    agency_free(simulation->agency);
    g_free(simulation);
}
