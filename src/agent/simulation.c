/* Follows all nodes and pods, and hands each to the host of its node's name. */
#include "agent/host.h"

#include "client/feed.h"

/* Reserved for benchmarks, so that it is no real machine's. */
#define NODE_RANGE "198.18.0.0/15"

enum { WARNINGS_PER_MINUTE = 5 };

static Host *host_named(Simulation *simulation, const char *name)
{
    Host *host = g_hash_table_lookup(simulation->hosts, name);
    if (!host) {
        host = host_new(simulation, name);
        g_hash_table_insert(simulation->hosts, (void *)host->name, host);
    }
    return host;
}

static void drop_if_idle(Host *host)
{
    if (host_is_idle(host))
        g_hash_table_remove(host->simulation->hosts, host->name);
}

static void set_node(Simulation *simulation, const Value *object, const Value *node)
{
    Host *host = host_named(simulation, value_text_at(object, "metadata.name"));
    host_put_node(host, node);
    drop_if_idle(host);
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
        agent_put_pod(host_named(simulation, node_name)->agent, pod);
}

static void on_pod_gone(void *context, G_GNUC_UNUSED const Resource *resource, const Value *pod)
{
    Simulation *simulation = context;
    Symbol node_name = agency_drop_pod(simulation->agency, value_text_at(pod, "metadata.uid"));
    if (node_name)
        drop_if_idle(host_named(simulation, node_name));
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(((const Host *)a)->name, ((const Host *)b)->name);
}

/* In the order of their names, so that new nodes get their addresses in that order. */
static void on_listed(void *context, G_GNUC_UNUSED const Resource *resource)
{
    Simulation *simulation = context;
    if (--simulation->n_unsynced > 0)
        return;
    g_autoptr(GList) hosts = g_list_sort(g_hash_table_get_values(simulation->hosts), compare_names);
    for (const GList *link = hosts; link; link = link->next) {
        Host *host = link->data;
        host->is_awaited = host->node || host->wanted;
        simulation->n_awaited += host->is_awaited;
    }
    if (simulation->n_awaited == 0)
        timer_soon(simulation->synced);
    for (const GList *link = hosts; link; link = link->next)
        host_tend(link->data);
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
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)host_free),
        feed_follow(client, kind_resource(KIND_NODE), NULL, (Follower){on_node, on_node_gone, on_listed, simulation}),
        feed_follow(client, kind_resource(KIND_POD), NULL, (Follower){on_pod, on_pod_gone, on_listed, simulation}),
        .n_unsynced = 2,
        .synced = timer_new(client_loop(client), on_synced, simulation),
        .warnings = bucket_of(WARNINGS_PER_MINUTE / 60.0, WARNINGS_PER_MINUTE),
    };
    simulation->options.heartbeat = options->heartbeat ?: 10 * INSTANT_SECOND;
    simulation->options.nodes = NULL;
    VALUE_EACH (node, options->nodes) {
        Host *host = host_named(simulation, value_text_at(node, "metadata.name"));
        host->wanted = host->wanted ?: object_new(KIND_NODE, node);
    }
    return simulation;
}

void simulation_free(Simulation *simulation)
{
    if (!simulation)
        return;
    feed_leave(simulation->nodes);
    feed_leave(simulation->pods);
    g_hash_table_unref(simulation->hosts);
    timer_free(simulation->synced);
    addresses_free(simulation->addresses);
    simulator_free(simulation->simulator);
    agency_free(simulation->agency);
    g_free(simulation);
}
