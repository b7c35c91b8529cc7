#include "engine/demand.h"

/* Costs are counted in patches: redoing one node by the plain rule. */
enum {
    NODES_PER_PATCH = 24, /* Of a pass over the columns. */
    PATCHES_PER_SEARCH = 24,
    NODES_PER_FURTHER_PATCH = 512, /* A search takes longer in a larger cluster. */
};

static int64_t cost_of_pass(const Cluster *cluster)
{
    return (int64_t)cluster->width / NODES_PER_PATCH;
}

bool demand_is_worth_patching(const Cluster *cluster, uint64_t seen)
{
    return seen > 0 && (int64_t)(cluster->n_changes - seen) <= cost_of_pass(cluster);
}

void key_demand(KeyWriter *writer, const Cycle *cycle)
{
    key_pointer(writer, cycle->profile);
    key_number(writer, cycle->spec->scored_when_placing.cpu);
    key_number(writer, cycle->spec->scored_when_placing.memory);
    SPAN_EACH (request, cycle->spec->requests) {
        key_pointer(writer, request->name);
        key_number(writer, request->value);
    }
}

/* A demand is frequent once the searches that it would have spared outweigh its patches and a first pass. */
static void note_use(const Cluster *cluster, Demand *demand)
{
    int64_t search = PATCHES_PER_SEARCH + (int64_t)cluster->width / NODES_PER_FURTHER_PATCH;
    int64_t price = cost_of_pass(cluster) + search;
    int64_t credit = demand->credit + search - (int64_t)(cluster->n_changes - demand->asked_at);
    demand->credit = CLAMP(credit, 0, 2 * price);
    demand->is_frequent = demand->credit > (demand->is_frequent ? 0 : price);
    demand->asked_at = cluster->n_changes;
    demand->uses++;
}

static void release_demand(void *entry)
{
    Demand *demand = entry;
    planes_clear(&demand->scores);
    pod_spec_unref(demand->spec);
}

Demand *demand_of(Cycle *cycle)
{
    if (cycle->demand)
        return cycle->demand;
    Cluster *cluster = cycle->cluster;
    KeyWriter writer = {.arena = cycle->arena};
    key_demand(&writer, cycle);
    Demand *demand = cache_find(&cluster->demands, writer.key);
    if (!demand) {
        demand = cache_add(&cluster->demands, writer.key, sizeof *demand);
        demand->spec = pod_spec_ref(cycle->spec);
        demand->asked_at = cluster->n_changes;
        demand->scores = planes_new(cluster->width);
        arena_defer(&demand->entry.arena, release_demand, demand);
    }
    note_use(cluster, demand);
    return cycle->demand = demand;
}
