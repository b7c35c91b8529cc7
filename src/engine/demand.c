#include "engine/demand.h"

#include "base/hash.h"
#include "engine/dossier.h"

/* Costs are counted in patches: redoing one node. */
enum {
    NODES_PER_PATCH = 8, /* Of a pass over the columns. */
    NODES_SWEPT_PER_PATCH = 24,
    PATCHES_PER_SEARCH = 96,
    NODES_PER_FURTHER_PATCH = 256, /* A search takes longer in a larger cluster. */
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
    int64_t width = (int64_t)cluster->width;
    int64_t search = MIN(PATCHES_PER_SEARCH + width / NODES_PER_FURTHER_PATCH, 1 + width / NODES_SWEPT_PER_PATCH);
    int64_t price = cost_of_pass(cluster) + search;
    int64_t credit = demand->credit + search - (int64_t)(cluster->n_changes - demand->asked_at);
    demand->credit = CLAMP(credit, 0, 2 * price);
    demand->is_frequent = demand->credit > (demand->is_frequent ? 0 : price);
    demand->asked_at = cluster->n_changes;
}

static void release_demand(void *entry)
{
    Demand *demand = entry;
    g_free(demand->scores);
    planes_clear(&demand->planes);
    pod_spec_unref(demand->spec);
}

/* Goes by a hash, and so may err either way, which costs only time. */
static bool has_come_of_late(Cluster *cluster, const PodSpec *spec)
{
    uint64_t hash = hash_mix(hash_mix(0, spec->scored_when_placing.cpu), spec->scored_when_placing.memory);
    uint16_t *place = &cluster->recent_requests[hash % RECENT_REQUESTS], last = *place;
    *place = (uint16_t)(hash >> 48);
    return *place == last;
}

static Demand *find_or_add(Cycle *cycle)
{
    Cluster *cluster = cycle->cluster;
    KeyWriter writer = {.arena = cycle->arena};
    key_demand(&writer, cycle);
    Demand *demand = cache_find(&cluster->demands, writer.key);
    if (!demand) {
        demand = cache_add(&cluster->demands, writer.key, sizeof *demand);
        demand->entry.release = release_demand;
        demand->spec = pod_spec_ref(cycle->spec);
        demand->asked_at = cluster->n_changes;
        demand->planes = planes_new(cluster->width);
    }
    cycle->dossier->demand = cache_hint(&cluster->demands, &demand->entry);
    return demand;
}

Demand *demand_of(Cycle *cycle)
{
    Cluster *cluster = cycle->cluster;
    if (cycle->has_sought_demand)
        return cycle->demand;
    cycle->has_sought_demand = true;
    cycle->demand = cache_recall(&cluster->demands, cycle->dossier->demand);
    if (!cycle->demand && has_come_of_late(cluster, cycle->spec))
        cycle->demand = find_or_add(cycle);
    if (cycle->demand)
        note_use(cluster, cycle->demand);
    return cycle->demand;
}
