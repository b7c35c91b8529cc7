#include "engine/search.h"

#include "engine/demand.h"
#include "engine/dossier.h"

/* For the specs that have the same rules about nodes. */
typedef struct {
    CacheEntry entry;
    Bitset allowed;
    uint64_t allowed_at;
} AllowedMemo;

/* The key is all that a filter of BASIS_NODE reads of the cycle. */
static AllowedMemo *allowed_memo(const Cycle *cycle)
{
    Cluster *cluster = cycle->cluster;
    KeyWriter writer = {.arena = cycle->arena};
    key_pointer(&writer, cycle->profile);
    key_selector(&writer, &cycle->spec->node_selector);
    key_node_selector(&writer, &cycle->spec->node_affinity.required);
    key_tolerations(&writer, cycle->spec->tolerations);
    AllowedMemo *memo = cache_find(&cluster->allowed_memos, writer.key);
    if (!memo) {
        memo = cache_add(&cluster->allowed_memos, writer.key, sizeof *memo);
        arena_defer(&memo->entry.arena, (GDestroyNotify)pod_spec_unref, pod_spec_ref(cycle->spec));
        memo->allowed = bitset_new(&memo->entry.arena, cluster->width);
    }
    cycle->dossier->allowed = cache_hint(&cluster->allowed_memos, &memo->entry);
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

static Bitset keep_allowed(Cycle *cycle, Bitset nodes)
{
    if (cycle->named_nodes.words)
        bitset_intersect(nodes, cycle->named_nodes);
    search_narrow(cycle, BASIS_NODE, nodes);
    return nodes;
}

Bitset search_allowed(Cycle *cycle)
{
    Cluster *cluster = cycle->cluster;
    /* Requests that are new belong to a spec that is, and most such specs never come again. */
    if (!demand_of(cycle))
        return keep_allowed(cycle, bitset_clone(cycle->arena, cluster->present));
    AllowedMemo *memo = cache_recall(&cluster->allowed_memos, cycle->dossier->allowed);
    if (!memo)
        memo = allowed_memo(cycle);
    if (memo->allowed_at != cluster->node_revision) {
        bitset_assign(memo->allowed, cluster->present);
        keep_allowed(cycle, memo->allowed);
    }
    memo->allowed_at = cluster->node_revision;
    return bitset_clone(cycle->arena, memo->allowed);
}

Bitset search_feasible(Cycle *cycle)
{
    const Cluster *cluster = cycle->cluster;
    if (cycle->refusal.reason)
        return bitset_new(cycle->arena, cluster->width);
    Bitset nodes = search_allowed(cycle);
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
