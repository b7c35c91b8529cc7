#include "engine/search.h"

#include "engine/demand.h"

/* What depends only on a spec and the nodes' own objects. */
typedef struct {
    CacheEntry entry;
    Bitset allowed;
    uint64_t allowed_at;
} SpecMemo;

static SpecMemo *spec_memo(const Cycle *cycle)
{
    Cluster *cluster = cycle->cluster;
    CacheKey key = CACHE_KEY((uintptr_t)cycle->spec);
    SpecMemo *memo = cache_find(&cluster->spec_memos, key);
    if (!memo) {
        memo = cache_add(&cluster->spec_memos, key, sizeof *memo);
        arena_defer(&memo->entry.arena, (GDestroyNotify)pod_spec_unref, pod_spec_ref(cycle->spec));
        memo->allowed = bitset_new(&memo->entry.arena, cluster->width);
    }
    return memo;
}

void search_narrow_by(Cycle *cycle, PluginId filter, Bitset nodes)
{
    const Plugin *plugin = plugin_of(filter);
    if (plugin->narrow) {
        plugin->narrow(cycle, cycle->states[filter], nodes);
        return;
    }
    BITSET_EACH (slot, nodes) {
        Site site = site_of(&cycle->cluster->hosts[slot]);
        bitset_put(nodes, slot, cycle_passes(cycle, filter, &site));
    }
}

void search_narrow(Cycle *cycle, Basis basis, Bitset nodes)
{
    for (size_t i = 0; i < cycle->n_filters; i++) {
        if (plugin_of(cycle->filters[i])->basis == basis)
            search_narrow_by(cycle, cycle->filters[i], nodes);
    }
}

static Bitset find_allowed(Cycle *cycle, Bitset nodes)
{
    bitset_assign(nodes, cycle->named_nodes.words ? cycle->named_nodes : cycle->cluster->present);
    search_narrow(cycle, BASIS_NODE, nodes);
    return nodes;
}

Bitset search_allowed(Cycle *cycle)
{
    /* Requests that are new belong to a spec that is, and most such specs never come again. */
    if (demand_of(cycle)->uses == 1)
        return find_allowed(cycle, bitset_new(cycle->arena, cycle->cluster->width));
    SpecMemo *memo = spec_memo(cycle);
    if (memo->allowed_at != cycle->cluster->node_revision)
        find_allowed(cycle, memo->allowed);
    memo->allowed_at = cycle->cluster->node_revision;
    return memo->allowed;
}

Bitset search_feasible(Cycle *cycle)
{
    const Cluster *cluster = cycle->cluster;
    if (cycle->refusal.reason)
        return bitset_new(cycle->arena, cluster->width);
    Bitset nodes = bitset_clone(cycle->arena, search_allowed(cycle));
    search_narrow(cycle, BASIS_REQUESTS, nodes);
    search_narrow(cycle, BASIS_HOST, nodes);
    search_narrow(cycle, BASIS_CLUSTER, nodes);
    if (cluster->n_with_nominees == 0)
        return nodes;
    BITSET_EACH (slot, cluster->with_nominees) {
        if (bitset_has(nodes, slot))
            bitset_put(nodes, slot, cycle_judge_host(cycle, &cluster->hosts[slot]) == VERDICT_FITS);
    }
    return nodes;
}
