#include "engine/appraisal.h"

#include "engine/column.h"
#include "engine/demand.h"
#include "engine/recent.h"
#include "engine/sweep.h"

enum {
    FEW_NODES = 32,
    FEW_NODES_SHARE = 256,
    MOST_SEARCHES = 4, /* And sweeps, in one cycle. A column of all scores answers any number of questions. */
    LONGEST_REST = 256,
};

/* In nodes of a sweep. */
enum { COST_OF_SEARCH = 1200, COST_OF_TREE_CHANGE = 250, SWEEPS_PER_TREE = 96 };

static int32_t score_of(const Appraisal *appraisal, size_t slot)
{
    Cycle *cycle = appraisal->cycle;
    const Dossier *dossier = cycle->dossier;
    if (dossier->formula) {
        Point point = columns_point(cycle->cluster, slot);
        return formula_score(dossier->formula, &point);
    }
    const Host *host = &cycle->cluster->hosts[slot];
    int64_t sum = 0;
    SPAN_EACH (study, dossier->resource_scores)
        sum += cycle->profile->weights[study->id] * plugin_of(study->id)->score(cycle, study->notes, host);
    return (int32_t)sum;
}

/* known is NULL, or has every node's score. */
static int64_t keep_best_of_few(const Appraisal *appraisal, Bitset nodes, const int32_t *known)
{
    int64_t best = INT64_MIN;
    size_t first_best = 0;
    BITSET_EACH (slot, nodes) {
        int32_t score = known ? known[slot] : score_of(appraisal, slot);
        first_best = score > best ? slot : first_best;
        best = MAX(best, score);
        bitset_put(nodes, slot, score == best);
    }
    bitset_drop_below(nodes, first_best);
    return best;
}

static const int32_t *column_of(Appraisal *appraisal)
{
    if (appraisal->column)
        return appraisal->column;
    Cycle *cycle = appraisal->cycle;
    Cluster *cluster = cycle->cluster;
    int32_t *totals = arena_new(cycle->arena, int32_t, cluster->width);
    columns_estimate(cluster, cycle->arena);
    SPAN_EACH (study, cycle->dossier->resource_scores) {
        Scorer scorer;
        scorer_prepare(&scorer, cycle, study, cluster->present);
        if (scorer.plugin->score_all(cycle, scorer.state, totals, scorer.weight))
            continue;
        int32_t *scores = arena_new(cycle->arena, int32_t, cluster->width);
        scorer_score_plainly(&scorer, cycle, scores);
        cluster->kernels->add_scaled(totals, cluster->width, scores, scorer.weight);
    }
    return appraisal->column = totals;
}

static int64_t keep_best_in_column(Appraisal *appraisal, Bitset nodes)
{
    const Kernels *kernels = appraisal->cycle->cluster->kernels;
    int32_t best = kernels->range(column_of(appraisal), nodes).most;
    kernels->keep_at_least(nodes, column_of(appraisal), best);
    return best;
}

/* Each step has a loop of its own, so that its waits overlap. */
static void patch(const Appraisal *appraisal, Demand *demand)
{
    Cycle *cycle = appraisal->cycle;
    Cluster *cluster = cycle->cluster;
    size_t most = cluster->n_changes - demand->scores_at;
    int32_t *before = arena_take(cycle->arena, (2 * most + KERNEL_STRIDE) * sizeof *before), *after = before + most;
    Slots changed;
    if (cycle->dossier->formula && recent_covers(cluster, demand->scores_at)) {
        changed = recent_scores(cluster, cycle->dossier->formula, demand->scores_at, after, cycle->arena);
    } else {
        changed = cluster_changed_since(cluster, demand->scores_at, cycle->arena);
        for (size_t i = 0; i < changed.n; i++)
            after[i] = score_of(appraisal, changed.items[i]);
    }
    for (size_t i = 0; i < changed.n; i++) {
        before[i] = demand->scores[changed.items[i]];
        demand->scores[changed.items[i]] = after[i];
    }
    for (size_t i = 0; i < changed.n; i++)
        planes_move(&demand->planes, changed.items[i], before[i], after[i]);
}

static void catch_up(Appraisal *appraisal, Demand *demand)
{
    const Cluster *cluster = appraisal->cycle->cluster;
    if (demand_is_worth_patching(cluster, demand->scores_at)) {
        patch(appraisal, demand);
    } else {
        g_free(demand->scores);
        demand->scores = g_memdup2(column_of(appraisal), cluster->width * sizeof *demand->scores);
        planes_read_column(&demand->planes, cluster->kernels, demand->scores);
    }
    demand->scores_at = cluster->n_changes;
}

/* The tree is used once the sweeps that it would have spared outweigh its upkeep and its making. */
static bool tree_pays(Cluster *cluster)
{
    int64_t width = (int64_t)cluster->width, price = SWEEPS_PER_TREE * width;
    int64_t upkeep = COST_OF_TREE_CHANGE * (int64_t)(cluster->n_changes - cluster->searched_at);
    cluster->search_credit = CLAMP(cluster->search_credit + width - COST_OF_SEARCH - upkeep, 0, 2 * price);
    cluster->searched_at = cluster->n_changes;
    return cluster->search_credit > price;
}

/* Where the nodes are so alike that most leaves tie, each search that gives up earns the tree a longer rest. */
static bool search_tree(Cycle *cycle, Bitset nodes, int64_t floor, int64_t *best)
{
    Cluster *cluster = cycle->cluster;
    if (!tree_pays(cluster) || cluster->load_tree_rested++ < cluster->load_tree_rest)
        return false;
    if (!cluster->load_tree)
        cluster->load_tree = load_tree_new(cluster);
    bool has_answer =
        load_tree_keep_best(cluster->load_tree, cycle->dossier->formula, nodes, floor, best, cycle->arena);
    cluster->load_tree_rest = has_answer ? 0 : MIN(2 * cluster->load_tree_rest + 1, LONGEST_REST);
    cluster->load_tree_rested = 0;
    return has_answer;
}

/* For requests whose scores are not kept. */
static int64_t keep_best_afresh(Appraisal *appraisal, Bitset nodes, int64_t floor)
{
    Cycle *cycle = appraisal->cycle;
    if (!bitset_exceeds(nodes, FEW_NODES + cycle->cluster->width / FEW_NODES_SHARE))
        return keep_best_of_few(appraisal, nodes, appraisal->column);
    if (!cycle->dossier->formula || appraisal->n_searches++ >= MOST_SEARCHES)
        return keep_best_in_column(appraisal, nodes);
    int64_t best;
    if (search_tree(cycle, nodes, floor, &best))
        return best;
    return sweep_keep_best(cycle->cluster, cycle->dossier->formula, nodes, floor, cycle->arena);
}

int64_t appraisal_keep_best(Appraisal *appraisal, Bitset nodes, int64_t floor)
{
    Cycle *cycle = appraisal->cycle;
    if (cycle->dossier->resource_scores.n == 0)
        return 0;
    Demand *demand = demand_of(cycle);
    if (!demand || !demand->is_frequent)
        return keep_best_afresh(appraisal, nodes, floor);
    if (demand->scores_at != cycle->cluster->n_changes)
        catch_up(appraisal, demand);
    if (!bitset_exceeds(nodes, FEW_NODES))
        return keep_best_of_few(appraisal, nodes, demand->scores);
    return planes_keep_highest(&demand->planes, nodes);
}
