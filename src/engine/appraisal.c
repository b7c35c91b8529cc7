#include "engine/appraisal.h"

#include "engine/column.h"
#include "engine/demand.h"

enum {
    FEW_NODES = 32,
    FEW_NODES_SHARE = 256,
    MOST_SEARCHES = 4,    /* Of the tree in one cycle. A pass answers any number of questions. */
    MOST_SCANS = 2,       /* Of the pass's column, before it is worth making planes of. */
    PASSES_PER_TREE = 48, /* What making the tree costs. It is made once passes have cost as much. */
    LONGEST_REST = 256,
};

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

static void catch_up(Appraisal *appraisal, Demand *demand)
{
    const Cluster *cluster = appraisal->cycle->cluster;
    if (demand_is_worth_patching(cluster, demand->scores_at)) {
        Slots changed = cluster_changed_since(cluster, demand->scores_at, appraisal->cycle->arena);
        SPAN_EACH (slot, changed) {
            int32_t score = score_of(appraisal, *slot);
            planes_move(&demand->planes, *slot, demand->scores[*slot], score);
            demand->scores[*slot] = score;
        }
    } else {
        g_free(demand->scores);
        demand->scores = g_memdup2(column_of(appraisal), cluster->width * sizeof *demand->scores);
        planes_read_column(&demand->planes, cluster->kernels, demand->scores);
    }
    demand->scores_at = cluster->n_changes;
    appraisal->planes = &demand->planes;
}

/* Where the nodes are so alike that most leaves tie, each search that gives up earns the tree a longer rest. */
static bool search_tree(Appraisal *appraisal, Bitset nodes, int64_t floor, int64_t *best)
{
    Cluster *cluster = appraisal->cycle->cluster;
    const Formula *formula = appraisal->cycle->dossier->formula;
    if (appraisal->n_searches++ >= MOST_SEARCHES || !formula)
        return false;
    if (cluster->load_tree_rested < (cluster->load_tree ? cluster->load_tree_rest : PASSES_PER_TREE)) {
        cluster->load_tree_rested++;
        return false;
    }
    if (!cluster->load_tree)
        cluster->load_tree = load_tree_new(cluster);
    bool has_answer = load_tree_keep_best(cluster->load_tree, formula, nodes, floor, best, appraisal->cycle->arena);
    cluster->load_tree_rest = has_answer ? 0 : MIN(2 * cluster->load_tree_rest + 1, LONGEST_REST);
    cluster->load_tree_rested = 0;
    return has_answer;
}

int64_t appraisal_keep_best(Appraisal *appraisal, Bitset nodes, int64_t floor)
{
    if (appraisal->cycle->dossier->resource_scores.n == 0)
        return 0;
    Demand *demand = demand_of(appraisal->cycle);
    if (!appraisal->planes && !(demand && demand->is_frequent)) {
        int64_t best;
        if (!bitset_exceeds(nodes, FEW_NODES + appraisal->cycle->cluster->width / FEW_NODES_SHARE))
            return keep_best_of_few(appraisal, nodes);
        if (!appraisal->column && search_tree(appraisal, nodes, floor, &best))
            return best;
        if (!demand || appraisal->n_scans++ < MOST_SCANS)
            return keep_best_in_column(appraisal, nodes);
    }
    if (!appraisal->planes)
        catch_up(appraisal, demand);
    return planes_keep_highest(appraisal->planes, nodes);
}
