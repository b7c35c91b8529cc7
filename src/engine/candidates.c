#include "engine/candidates.h"

#include "engine/demand.h"
#include "engine/preempt.h"
#include "engine/search.h"

typedef struct {
    CacheEntry entry;
    Harm *harms;    /* By slot. */
    Bitset known;   /* The nodes whose harm is up to date. */
    Bitset helpful; /* Those of them that have victims. */
    Bitset leaders; /* In each word, those of them with the least harm; or none, where that has to be found again. */
    uint64_t changes_seen, budget_revision;
} Memo;

/* The least harm so far, with the nodes that do it. They are offered word by word. */
typedef struct {
    Harm harm;
    Bitset nodes;
    size_t first_word; /* SIZE_MAX before any offer. */
} Least;

static int compare_with_least(const Least *least, const Harm *harm)
{
    return least->first_word == SIZE_MAX ? -1 : harm_compare(harm, &least->harm);
}

static void offer(Least *least, const Harm *harm, size_t word, uint64_t members)
{
    int order = compare_with_least(least, harm);
    if (order < 0) {
        for (size_t i = least->first_word; i <= word; i++)
            least->nodes.words[i] = 0;
        least->harm = *harm;
        least->first_word = word;
    }
    if (order <= 0)
        least->nodes.words[word] |= members;
}

static size_t first_slot(size_t word, uint64_t members)
{
    return word * BITSET_WORD + __builtin_ctzll(members);
}

/* Those of members, all helpful, with the least harm. */
static uint64_t least_harmful(const Memo *memo, size_t word, uint64_t members)
{
    uint64_t least = members & -members;
    for (uint64_t left = members ^ least; left; left &= left - 1) {
        int order = harm_compare(&memo->harms[first_slot(word, left)], &memo->harms[first_slot(word, least)]);
        if (order <= 0)
            least = (order == 0 ? least : 0) | (left & -left);
    }
    return least;
}

static void offer_remembered(Least *least, Memo *memo, size_t word, uint64_t members)
{
    members &= memo->helpful.words[word];
    if (!members)
        return;
    uint64_t *leaders = &memo->leaders.words[word];
    if (!*leaders)
        *leaders = least_harmful(memo, word, memo->helpful.words[word]);
    if (members & *leaders)
        members &= *leaders;
    else if (compare_with_least(least, &memo->harms[first_slot(word, *leaders)]) < 0)
        members = least_harmful(memo, word, members);
    else
        return;
    offer(least, &memo->harms[first_slot(word, members)], word, members);
}

static void forget(Memo *memo, size_t slot)
{
    bitset_put(memo->known, slot, false);
    bitset_put(memo->helpful, slot, false);
    bitset_put(memo->leaders, slot, false);
}

static void learn(Memo *memo, size_t slot, Harm harm)
{
    memo->harms[slot] = harm;
    bitset_put(memo->known, slot, true);
    if (harm.by[HARM_VICTIMS] > 0) {
        bitset_put(memo->helpful, slot, true);
        memo->leaders.words[slot / BITSET_WORD] = 0;
    }
}

/* The cycle with only the filters that the memo speaks for. */
static Cycle local_cycle(const Cycle *cycle)
{
    Cycle local = *cycle;
    local.named_nodes = (Bitset){0};
    local.n_filters = 0;
    local.widest_basis = BASIS_NODE;
    for (size_t i = 0; i < cycle->n_filters; i++) {
        Basis basis = plugin_of(cycle->filters[i])->basis;
        if (basis == BASIS_REQUESTS || basis == BASIS_HOST) {
            local.filters[local.n_filters++] = cycle->filters[i];
            local.widest_basis = MAX(local.widest_basis, basis);
        }
    }
    return local;
}

static Memo *memo_for(const Cycle *local)
{
    Cluster *cluster = local->cluster;
    KeyWriter writer = {.arena = local->arena};
    key_number(&writer, local->spec->priority);
    key_pointer(&writer, local->widest_basis == BASIS_HOST ? local->spec : NULL);
    key_demand(&writer, local);
    Memo *memo = cache_find(&cluster->preemption_memos, writer.key);
    if (!memo) {
        memo = cache_add(&cluster->preemption_memos, writer.key, sizeof *memo);
        Arena *arena = &memo->entry.arena;
        arena_defer(arena, (GDestroyNotify)pod_spec_unref, pod_spec_ref(local->spec));
        memo->known = bitset_new(arena, cluster->width);
        memo->helpful = bitset_new(arena, cluster->width);
        memo->leaders = bitset_new(arena, cluster->width);
        memo->harms = arena_take(arena, cluster->width * sizeof(Harm));
    } else if (memo->budget_revision != cluster->budget_revision) {
        bitset_clear(memo->known);
        bitset_clear(memo->helpful);
        bitset_clear(memo->leaders);
    } else {
        Slots changed = cluster_changed_since(cluster, memo->changes_seen, local->arena);
        SPAN_EACH (slot, changed)
            forget(memo, *slot);
    }
    memo->budget_revision = cluster->budget_revision;
    memo->changes_seen = cluster->n_changes;
    return memo;
}

/* The nodes that the memo cannot speak for. */
static Bitset swayed_nodes(Cycle *cycle)
{
    const Cluster *cluster = cycle->cluster;
    Bitset nodes = bitset_new(cycle->arena, cluster->width);
    /* A nominee counts for any filter, but a nominated pod does not count itself. */
    if (cycle->widest_basis == BASIS_CLUSTER || *cycle->pod->nominated_node)
        bitset_assign(nodes, cluster->with_nominees);
    for (size_t i = 0; i < cycle->n_filters; i++) {
        const Plugin *plugin = plugin_of(cycle->filters[i]);
        if (plugin->add_swayed)
            plugin->add_swayed(cycle, cycle->states[cycle->filters[i]], nodes);
        else if (plugin->basis == BASIS_CLUSTER && !plugin->ignores_residents)
            bitset_assign(nodes, cluster->present);
    }
    return nodes;
}

Bitset candidates_best(Cycle *cycle)
{
    const Cluster *cluster = cycle->cluster;
    Least least = {.nodes = bitset_new(cycle->arena, cluster->width), .first_word = SIZE_MAX};
    if (cycle->refusal.reason || cluster->lowest_priority >= cycle->spec->priority)
        return least.nodes;

    Bitset steady = search_allowed(cycle), swayed = swayed_nodes(cycle);
    bitset_intersect(swayed, steady);
    bitset_subtract(steady, swayed);
    search_narrow(cycle, BASIS_CLUSTER, steady);

    Cycle local = local_cycle(cycle);
    Memo *memo = memo_for(&local);
    g_auto(Arena) scratch = {0};
    for (size_t word = 0; word < steady.n_words; word++) {
        for (uint64_t left = steady.words[word] & ~memo->known.words[word]; left; left &= left - 1) {
            size_t slot = first_slot(word, left);
            learn(memo, slot, preempt_harm(&local, &cluster->hosts[slot], &scratch));
        }
        offer_remembered(&least, memo, word, steady.words[word]);
        for (uint64_t left = swayed.words[word]; left; left &= left - 1) {
            Harm harm = preempt_harm(cycle, &cluster->hosts[first_slot(word, left)], &scratch);
            if (harm.by[HARM_VICTIMS] > 0)
                offer(&least, &harm, word, left & -left);
        }
    }
    return least.nodes;
}
