#include "engine/census.h"

#include "engine/search.h"

/* Judges one node, which stands for count. Returns whether they are blocked. */
static bool count_like(Cycle *cycle, Census *census, size_t slot, size_t count)
{
    Verdict verdict = cycle_judge_host(cycle, &cycle->cluster->hosts[slot]);
    histogram_add_findings(&census->reasons, cycle, count);
    cycle->objectors |= plugin_bit(cycle->finder);
    return verdict == VERDICT_BLOCKED;
}

static void count_each(Cycle *cycle, Census *census, Bitset nodes)
{
    BITSET_EACH (slot, nodes)
        bitset_put(census->blocked, slot, count_like(cycle, census, slot, 1));
}

static void count_alike(Cycle *cycle, Census *census, Bitset nodes)
{
    if (!bitset_is_empty(nodes) && count_like(cycle, census, bitset_next(nodes, 0), bitset_count(nodes)))
        bitset_unite(census->blocked, nodes);
}

/* For nodes that this plugin is the first to turn away. */
static void count_failing(Cycle *cycle, Census *census, PluginId id, Bitset nodes)
{
    const Plugin *plugin = plugin_of(id);
    if (plugin->has_one_reason || bitset_is_empty(nodes)) {
        count_alike(cycle, census, nodes);
        return;
    }
    Partition cells;
    partition_begin(&cells, nodes, cycle->arena);
    if (plugin->part_by_reason)
        plugin->part_by_reason(cycle, cycle->states[id], &cells);
    if (!plugin->part_by_reason || cells.is_too_fine) {
        count_each(cycle, census, nodes);
        return;
    }
    for (size_t i = 0; i < cells.n; i++)
        count_alike(cycle, census, cells.items[i]);
}

Census census_take(Cycle *cycle)
{
    const Cluster *cluster = cycle->cluster;
    Census census = {.blocked = bitset_new(cycle->arena, cluster->width)};
    count_each(cycle, &census, cluster->with_nominees);
    Bitset passing = bitset_clone(cycle->arena, cluster->present);
    bitset_subtract(passing, cluster->with_nominees);
    Bitset failing = bitset_clone(cycle->arena, passing);
    if (cycle->named_nodes.words) {
        bitset_intersect(passing, cycle->named_nodes);
        bitset_subtract(failing, passing);
        count_alike(cycle, &census, failing);
    }
    for (size_t i = 0; i < cycle->n_filters; i++) {
        bitset_assign(failing, passing);
        search_narrow_by(cycle, cycle->filters[i], passing);
        bitset_subtract(failing, passing);
        count_failing(cycle, &census, cycle->filters[i], failing);
    }
    return census;
}
