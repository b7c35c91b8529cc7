#include "engine/search.h"

#include "engine/key.h"

/* Redoing one node by the plain rule costs about as much as this many nodes of a pass over the columns. */
enum { NODES_PER_PATCH = 24, LONGEST_TABLE = 256 };

/* What depends only on a spec and the nodes' own objects. */
typedef struct {
    CacheEntry entry;
    Bitset allowed;
    uint64_t allowed_at;
    int32_t *scores; /* Of the plugins that are not normalized. NULL while none has had a say. */
    uint64_t scores_at;
} SpecMemo;

/* What depends only on a pod's requests and the nodes' resources. Each part has seen the first so many changes. */
typedef struct {
    CacheEntry entry;
    Bitset fitting;
    uint64_t fitting_at;
    int32_t *scores;
    uint64_t scores_at;
    bool has_been_scored;
} Demand;

static void hold_spec(CacheEntry *entry, const PodSpec *spec)
{
    arena_defer(&entry->arena, (GDestroyNotify)pod_spec_unref, pod_spec_ref(spec));
}

static SpecMemo *spec_memo(const Cycle *cycle)
{
    Cluster *cluster = cycle->cluster;
    CacheKey key = CACHE_KEY((uintptr_t)cycle->spec);
    SpecMemo *memo = cache_find(&cluster->spec_memos, key);
    if (!memo) {
        memo = cache_add(&cluster->spec_memos, key, sizeof *memo);
        hold_spec(&memo->entry, cycle->spec);
        memo->allowed = bitset_new(&memo->entry.arena, cluster->width);
    }
    return memo;
}

static Demand *demand_of(const Cycle *cycle)
{
    KeyWriter writer = {.arena = cycle->arena};
    key_pointer(&writer, cycle->profile);
    key_number(&writer, cycle->spec->scored_when_placing.cpu);
    key_number(&writer, cycle->spec->scored_when_placing.memory);
    SPAN_EACH (request, cycle->spec->requests) {
        key_pointer(&writer, request->name);
        key_number(&writer, request->value);
    }
    Demand *demand = cache_find(&cycle->cluster->demands, writer.key);
    if (!demand) {
        demand = cache_add(&cycle->cluster->demands, writer.key, sizeof *demand);
        hold_spec(&demand->entry, cycle->spec);
        demand->fitting = bitset_new(&demand->entry.arena, cycle->cluster->width);
    }
    return demand;
}

/* Whether to catch up from the log of changes, rather than start again. */
static bool is_worth_patching(const Cluster *cluster, uint64_t seen)
{
    return seen > 0 && cluster->load_changes - seen <= MIN(cluster->width / NODES_PER_PATCH, LOAD_LOG_SIZE);
}

static const Host *changed_host(const Cluster *cluster, uint64_t change)
{
    return &cluster->hosts[cluster->load_log[change % LOAD_LOG_SIZE]];
}

/* Filtering. */

static void narrow_by(Cycle *cycle, Basis narrowest, Basis widest, Bitset nodes)
{
    for (size_t i = 0; i < cycle->n_filters; i++) {
        PluginId id = cycle->filters[i];
        const Plugin *plugin = plugin_of(id);
        if (plugin->basis < narrowest || plugin->basis > widest)
            continue;
        if (plugin->narrow) {
            plugin->narrow(cycle, cycle->states[id], nodes);
            continue;
        }
        BITSET_EACH (slot, nodes) {
            Site site = site_of(&cycle->cluster->hosts[slot]);
            bitset_put(nodes, slot, cycle_passes(cycle, id, &site));
        }
    }
}

Bitset search_allowed(Cycle *cycle)
{
    SpecMemo *memo = spec_memo(cycle);
    if (memo->allowed_at != cycle->cluster->node_revision) {
        bitset_assign(memo->allowed, cycle->named_nodes.words ? cycle->named_nodes : cycle->cluster->present);
        narrow_by(cycle, BASIS_NODE, BASIS_NODE, memo->allowed);
        memo->allowed_at = cycle->cluster->node_revision;
    }
    return memo->allowed;
}

static bool has_room(Cycle *cycle, const Host *host)
{
    Site site = site_of(host);
    for (size_t i = 0; i < cycle->n_filters; i++) {
        if (plugin_of(cycle->filters[i])->basis == BASIS_REQUESTS && !cycle_passes(cycle, cycle->filters[i], &site))
            return false;
    }
    return true;
}

static Bitset fitting_nodes(Cycle *cycle)
{
    const Cluster *cluster = cycle->cluster;
    Demand *demand = demand_of(cycle);
    if (is_worth_patching(cluster, demand->fitting_at)) {
        for (uint64_t change = demand->fitting_at; change < cluster->load_changes; change++) {
            const Host *host = changed_host(cluster, change);
            bitset_put(demand->fitting, host->slot, host->node && has_room(cycle, host));
        }
    } else {
        bitset_assign(demand->fitting, cluster->present);
        narrow_by(cycle, BASIS_REQUESTS, BASIS_REQUESTS, demand->fitting);
    }
    demand->fitting_at = cluster->load_changes;
    return demand->fitting;
}

Bitset search_feasible(Cycle *cycle)
{
    const Cluster *cluster = cycle->cluster;
    if (cycle->refusal.reason)
        return bitset_new(cycle->arena, cluster->width);
    Bitset nodes = bitset_clone(cycle->arena, search_allowed(cycle));
    bitset_intersect(nodes, fitting_nodes(cycle));
    narrow_by(cycle, BASIS_HOST, BASIS_CLUSTER, nodes);
    BITSET_EACH (slot, cluster->with_nominees) {
        if (bitset_has(nodes, slot))
            bitset_put(nodes, slot, cycle_judge_host(cycle, &cluster->hosts[slot]) == VERDICT_FITS);
    }
    return nodes;
}

/* Scoring. */

typedef struct {
    PluginId id;
    const Plugin *plugin;
    const void *state;
    Bitset audience;
    int32_t weight;
} Scorer;

typedef struct {
    Scorer items[PLUGIN_COUNT];
    size_t n;
} Scorers;

static bool is_kept_by(const Plugin *plugin, Basis basis)
{
    return plugin->normalize ? basis == BASIS_CLUSTER : plugin->basis == basis;
}

/* A normalized score depends on which nodes are feasible, so it counts as BASIS_CLUSTER. */
static void prepare_scorers(Cycle *cycle, Basis basis, Bitset nodes, Scorers *scorers)
{
    scorers->n = 0;
    for (PluginId id = 0; id < PLUGIN_COUNT; id++) {
        if (cycle->profile->weights[id] == 0 || !is_kept_by(plugin_of(id), basis))
            continue;
        Bitset audience = bitset_clone(cycle->arena, nodes);
        const void *state = cycle_prepare_score(cycle, id, audience);
        if (state && !(plugin_of(id)->is_uniform && plugin_of(id)->is_uniform(cycle, state)))
            *span_next(*scorers) = (Scorer){id, plugin_of(id), state, audience, cycle->profile->weights[id]};
    }
}

static void add_normalized(Cycle *cycle, const Scorer *scorer, const int32_t *scores, int32_t *totals)
{
    const Kernels *kernels = cycle->cluster->kernels;
    Range range = kernels->range(scores, scorer->audience);
    int64_t span = (int64_t)range.most - range.least;
    int32_t table[LONGEST_TABLE] = {0};
    if (span < 0)
        return;
    if (span < LONGEST_TABLE) {
        for (int32_t i = 0; i <= span; i++)
            table[i] = scorer->weight * (int32_t)scorer->plugin->normalize(range.least + i, range.least, range.most);
        kernels->add_looked_up(totals, scorer->audience, scores, range, table);
        return;
    }
    /* Scores that lie far apart are still few, so remember the last that fell on each place of the table. */
    int64_t remembered[LONGEST_TABLE];
    for (size_t i = 0; i < LONGEST_TABLE; i++)
        remembered[i] = INT64_MAX;
    BITSET_EACH (slot, scorer->audience) {
        size_t i = (uint32_t)scores[slot] % LONGEST_TABLE;
        if (remembered[i] != scores[slot]) {
            remembered[i] = scores[slot];
            table[i] = scorer->weight * (int32_t)scorer->plugin->normalize(scores[slot], range.least, range.most);
        }
        totals[slot] += table[i];
    }
}

static void add_scorer(Cycle *cycle, const Scorer *scorer, int32_t *totals)
{
    const Plugin *plugin = scorer->plugin;
    if (!plugin->normalize && plugin->score_all && plugin->score_all(cycle, scorer->state, totals, scorer->weight))
        return;
    size_t width = cycle->cluster->width;
    int32_t *scores = arena_new(cycle->arena, int32_t, width);
    if (plugin->normalize && plugin->score_all && plugin->score_all(cycle, scorer->state, scores, 1)) {
        add_normalized(cycle, scorer, scores, totals);
        return;
    }
    cycle_score_plainly(cycle, scorer->id, scorer->state, scorer->audience, scores);
    cycle->cluster->kernels->add_scaled(totals, width, scores, scorer->weight);
}

static void add_scores(Cycle *cycle, const Scorers *scorers, int32_t *totals)
{
    for (size_t i = 0; i < scorers->n; i++)
        add_scorer(cycle, &scorers->items[i], totals);
}

static void rescore(Cycle *cycle, const Scorers *scorers, CacheEntry *owner, int32_t **scores)
{
    size_t size = cycle->cluster->width * sizeof **scores;
    if (!*scores)
        *scores = arena_take(&owner->arena, size);
    memset(*scores, 0, size);
    add_scores(cycle, scorers, *scores);
}

static const int32_t *node_scores(Cycle *cycle)
{
    SpecMemo *memo = spec_memo(cycle);
    if (memo->scores_at != cycle->cluster->node_revision) {
        Scorers scorers;
        prepare_scorers(cycle, BASIS_NODE, cycle->cluster->present, &scorers);
        if (scorers.n > 0 || memo->scores)
            rescore(cycle, &scorers, &memo->entry, &memo->scores);
        memo->scores_at = cycle->cluster->node_revision;
    }
    return memo->scores;
}

static const int32_t *resource_scores(Cycle *cycle)
{
    const Cluster *cluster = cycle->cluster;
    Demand *demand = demand_of(cycle);
    Scorers scorers;
    prepare_scorers(cycle, BASIS_REQUESTS, cluster->present, &scorers);
    if (!demand->has_been_scored) {
        /* Requests that come only once would just push the columns out of the processor's cache. */
        int32_t *scores = arena_new(cycle->arena, int32_t, cluster->width);
        add_scores(cycle, &scorers, scores);
        demand->has_been_scored = true;
        return scores;
    }
    if (is_worth_patching(cluster, demand->scores_at)) {
        for (uint64_t change = demand->scores_at; change < cluster->load_changes; change++) {
            const Host *host = changed_host(cluster, change);
            int64_t sum = 0;
            for (const Scorer *scorer = scorers.items; scorer < scorers.items + scorers.n; scorer++)
                sum += scorer->weight * scorer->plugin->score(cycle, scorer->state, host);
            demand->scores[host->slot] = (int32_t)sum;
        }
    } else {
        rescore(cycle, &scorers, &demand->entry, &demand->scores);
    }
    demand->scores_at = cluster->load_changes;
    return demand->scores;
}

static bool weights_fit_a_column(const Profile *profile)
{
    int64_t sum = 0;
    for (PluginId id = 0; id < PLUGIN_COUNT; id++)
        sum += ABS((int64_t)profile->weights[id]);
    return sum * 100 <= INT32_MAX;
}

const int32_t *search_totals(Cycle *cycle, Bitset feasible)
{
    if (!weights_fit_a_column(cycle->profile))
        return NULL;
    size_t width = cycle->cluster->width;
    const int32_t *by_resources = resource_scores(cycle), *by_node = node_scores(cycle);
    Scorers scorers;
    prepare_scorers(cycle, BASIS_CLUSTER, feasible, &scorers);
    if (!by_node && scorers.n == 0)
        return by_resources;
    int32_t *totals = arena_copy(cycle->arena, by_resources, width * sizeof *totals);
    if (by_node)
        cycle->cluster->kernels->add_scaled(totals, width, by_node, 1);
    add_scores(cycle, &scorers, totals);
    return totals;
}

static void keep_best_plainly(Cycle *cycle, Bitset feasible)
{
    const Scorecard card = cycle_scorecard(cycle, feasible);
    int64_t best = INT64_MIN;
    BITSET_EACH (slot, feasible)
        best = MAX(best, card.totals[slot]);
    BITSET_EACH (slot, feasible)
        bitset_put(feasible, slot, card.totals[slot] == best);
}

void search_keep_best(Cycle *cycle, Bitset feasible)
{
    const Kernels *kernels = cycle->cluster->kernels;
    if (bitset_next(feasible, bitset_next(feasible, 0) + 1) == SIZE_MAX)
        return; /* One node needs no scores. */
    const int32_t *totals = search_totals(cycle, feasible);
    if (totals)
        kernels->keep_equal(feasible, totals, kernels->range(totals, feasible).most);
    else
        keep_best_plainly(cycle, feasible);
}
