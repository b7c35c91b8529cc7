#include "engine/appraisal.h"

#include "engine/demand.h"

enum {
    FEW_NODES = 8,
    FEW_NODES_SHARE = 512,
    MOST_SEARCHES = 4,    /* In one cycle. A pass answers any number of them. */
    PASSES_PER_TREE = 48, /* What making the tree costs. It is made once passes have cost as much. */
};

bool appraisal_begin(Appraisal *appraisal, Cycle *cycle)
{
    appraisal->cycle = cycle;
    appraisal->planes = NULL;
    appraisal->n_searches = 0;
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

static int64_t keep_best_of_few(const Appraisal *appraisal, Bitset nodes, size_t count)
{
    int32_t *scores = arena_new(appraisal->cycle->arena, int32_t, count), *next = scores;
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

static void score_all_nodes(const Appraisal *appraisal, Planes *planes)
{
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
    planes_read_column(planes, cluster->kernels, totals);
}

static void catch_up(Appraisal *appraisal, Demand *demand)
{
    const Cluster *cluster = appraisal->cycle->cluster;
    if (demand_is_worth_patching(cluster, demand->scores_at)) {
        Slots changed = cluster_changed_since(cluster, demand->scores_at, appraisal->cycle->arena);
        SPAN_EACH (slot, changed)
            planes_set(&demand->scores, *slot, score_of(appraisal, *slot));
    } else {
        score_all_nodes(appraisal, &demand->scores);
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

/* NULL while it does not pay. */
static LoadTree *tree_of(Cluster *cluster)
{
    if (!cluster->load_tree && ++cluster->passes_for_want_of_tree > PASSES_PER_TREE)
        cluster->load_tree = load_tree_new(cluster);
    return cluster->load_tree;
}

int64_t appraisal_keep_best(Appraisal *appraisal, Bitset nodes, int64_t floor)
{
    Cycle *cycle = appraisal->cycle;
    Demand *demand = demand_of(cycle);
    if (!appraisal->planes && !demand->is_frequent) {
        size_t count = bitset_count(nodes);
        if (count <= FEW_NODES + cycle->cluster->width / FEW_NODES_SHARE)
            return keep_best_of_few(appraisal, nodes, count);
        Formula formula = {0};
        if (appraisal->n_searches++ < MOST_SEARCHES && find_formula(appraisal, &formula) && tree_of(cycle->cluster))
            return load_tree_keep_best(cycle->cluster->load_tree, &formula, nodes, floor, cycle->arena);
    }
    if (!appraisal->planes)
        catch_up(appraisal, demand);
    return planes_keep_highest(appraisal->planes, nodes);
}
