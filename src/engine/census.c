#include "engine/census.h"

#include "engine/cycle.h"

typedef struct {
    PluginId finder;
    const Reason *reason;
    Symbol subject; /* A resource of the spec's, or NULL. */
    Bitset nodes;
} Complaint;

typedef struct {
    CacheEntry entry;
    SPAN(Complaint) complaints;
    uint64_t revision;
} Census;

static Census *census_for(const Cycle *cycle)
{
    CacheKey key = CACHE_KEY((uintptr_t)cycle->spec);
    Census *census = cache_find(&cycle->cluster->censuses, key);
    if (!census) {
        census = cache_add(&cycle->cluster->censuses, key, sizeof *census);
        arena_defer(&census->entry.arena, (GDestroyNotify)pod_spec_unref, pod_spec_ref(cycle->spec));
    }
    return census;
}

static Bitset nodes_with(Census *census, const Cycle *cycle, const Finding *finding)
{
    SPAN_EACH (complaint, census->complaints) {
        if (complaint->reason == finding->reason && complaint->subject == finding->subject)
            return complaint->nodes;
    }
    Arena *arena = &census->entry.arena;
    Bitset nodes = bitset_new(arena, cycle->cluster->width);
    span_append(arena, census->complaints, (Complaint){cycle->finder, finding->reason, finding->subject, nodes});
    return nodes;
}

static void judge_again(Census *census, Cycle *cycle, const Host *host)
{
    SPAN_EACH (complaint, census->complaints)
        bitset_put(complaint->nodes, host->slot, false);
    cycle_judge_host(cycle, host);
    SPAN_EACH (finding, cycle->findings)
        bitset_put(nodes_with(census, cycle, finding), host->slot, true);
}

bool census_count(Cycle *cycle, Histogram *reasons)
{
    const Cluster *cluster = cycle->cluster;
    if (cycle->widest_basis > BASIS_HOST || *cycle->pod->nominated_node)
        return false;
    Census *census = census_for(cycle);
    BITSET_EACH (slot, cluster->present) {
        if (cluster->hosts[slot].changed_at > census->revision)
            judge_again(census, cycle, &cluster->hosts[slot]);
    }
    census->revision = cluster->revision;
    SPAN_EACH (complaint, census->complaints) {
        bitset_intersect(complaint->nodes, cluster->present);
        size_t count = bitset_count(complaint->nodes);
        histogram_add(reasons, complaint->reason->text, complaint->subject, count, cycle->arena);
        cycle->objectors |= count > 0 ? plugin_bit(complaint->finder) : 0;
    }
    return true;
}
