#include "engine/appraisal.h"

#include "engine/demand.h"

enum {
    FEW_NODES = 8,
    FEW_NODES_SHARE = 512,
    MOST_SEARCHES = 4,    /* Of the tree in one cycle. A pass answers any number of questions. */
    MOST_SCANS = 2,       /* Of the pass's column, before it is worth making planes of. */
    PASSES_PER_TREE = 48, /* What making the tree costs. It is made once passes have cost as much. */
    LONGEST_REST = 256,
};

bool appraisal_begin(Appraisal *appraisal, Cycle *cycle)
{
    appraisal->cycle = cycle;
    appraisal->planes = NULL;
    appraisal->column = NULL;
    appraisal->n_searches = appraisal->n_scans = 0;
    scorers_of_resources(cycle, &appraisal->scorers);
    int64_t weights = 0;
    for (size_t i = 0; i < appraisal->scorers.n; i++)
        weights += ABS((int64_t)appraisal->scorers.items[i].weight);
    return weights * 100 <= INT32_MAX;
}

static int32_t score_of(const Appraisal *appraisal, size_t slot)
{
    Cycle *cycle = appraisal->cycle;
    int64_t sum = 0;
    for (size_t i = 0; i < appraisal->scorers.n; i++) {
        const Scorer *scorer = &appraisal->scorers.items[i];
        sum += scorer->weight * scorer->plugin->score(cycle, scorer->state, &cycle->cluster->hosts[slot]);
    }
    return (int32_t)sum;
}

static int64_t keep_best_of_few(const Appraisal *appraisal, Bitset nodes)
{
    int32_t *scores = arena_new(appraisal->cycle->arena, int32_t, bitset_count(nodes)), *next = scores;
    int64_t best = INT64_MIN;
    BITSET_EACH (slot, nodes) {
        *next = score_of(appraisal, slot);
        best = MAX(best, *next);
        next++;
    }
    BITSET_EACH (slot, nodes)
        bitset_put(nodes, slot, *scores++ == best);
    return best;
}

static const int32_t *column_of(Appraisal *appraisal)
{
    if (appraisal->column)
        return appraisal->column;
    Cycle *cycle = appraisal->cycle;
    const Cluster *cluster = cycle->cluster;
    int32_t *totals = arena_new(cycle->arena, int32_t, cluster->width);
    for (size_t i = 0; i < appraisal->scorers.n; i++) {
        const Scorer *scorer = &appraisal->scorers.items[i];
        if (scorer->plugin->score_all(cycle, scorer->state, totals, scorer->weight))
            continue;
        int32_t *scores = arena_new(cycle->arena, int32_t, cluster->width);
        cycle_score_plainly(cycle, scorer->id, scorer->state, scorer->audience, scores);
        cluster->kernels->add_scaled(totals, cluster->width, scores, scorer->weight);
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

static void catch_up(Appraisal *appraisal, Demand *demand)
{
    const Cluster *cluster = appraisal->cycle->cluster;
    if (demand_is_worth_patching(cluster, demand->scores_at)) {
        Slots changed = cluster_changed_since(cluster, demand->scores_at, appraisal->cycle->arena);
        SPAN_EACH (slot, changed)
            planes_set(&demand->scores, *slot, score_of(appraisal, *slot));
    } else {
        planes_read_column(&demand->scores, cluster->kernels, column_of(appraisal));
    }
    demand->scores_at = cluster->n_changes;
    appraisal->planes = &demand->scores;
}

static bool find_formula(const Appraisal *appraisal, Formula *formula)
{
    Cycle *cycle = appraisal->cycle;
    for (size_t i = 0; i < appraisal->scorers.n; i++) {
        const Scorer *scorer = &appraisal->scorers.items[i];
        if (scorer->weight < 0 || !scorer->plugin->add_to_formula(cycle, scorer->state, formula, scorer->weight))
            return false;
    }
    return true;
}

/* Where the nodes are so alike that most leaves tie, each search that gives up earns the tree a longer rest. */
static bool search_tree(Appraisal *appraisal, Bitset nodes, int64_t floor, int64_t *best)
{
    Cluster *cluster = appraisal->cycle->cluster;
    Formula formula = {0};
    if (appraisal->n_searches++ >= MOST_SEARCHES || !find_formula(appraisal, &formula))
        return false;
    if (cluster->load_tree_rested < (cluster->load_tree ? cluster->load_tree_rest : PASSES_PER_TREE)) {
        cluster->load_tree_rested++;
        return false;
    }
    if (!cluster->load_tree)
        cluster->load_tree = load_tree_new(cluster);
    bool has_answer = load_tree_keep_best(cluster->load_tree, &formula, nodes, floor, best, appraisal->cycle->arena);
    cluster->load_tree_rest = has_answer ? 0 : MIN(2 * cluster->load_tree_rest + 1, LONGEST_REST);
    cluster->load_tree_rested = 0;
    return has_answer;
}

int64_t appraisal_keep_best(Appraisal *appraisal, Bitset nodes, int64_t floor)
{
    if (appraisal->scorers.n == 0)
        return 0;
    Demand *demand = demand_of(appraisal->cycle);
    if (!appraisal->planes && !demand->is_frequent) {
        int64_t best;
        if (!bitset_exceeds(nodes, FEW_NODES + appraisal->cycle->cluster->width / FEW_NODES_SHARE))
            return keep_best_of_few(appraisal, nodes);
        if (!appraisal->column && search_tree(appraisal, nodes, floor, &best))
            return best;
        if (appraisal->n_scans++ < MOST_SCANS)
            return keep_best_in_column(appraisal, nodes);
    }
    if (!appraisal->planes)
        catch_up(appraisal, demand);
    return planes_keep_highest(appraisal->planes, nodes);
}
