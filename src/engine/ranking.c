#include "engine/ranking.h"

#include "engine/appraisal.h"
#include "engine/ladder.h"

typedef struct {
    Arena *arena;
    Appraisal *appraisal;
    const Ladder *ladders;
    size_t n_ladders;
    const int64_t *reach; /* The most that the ladders from this one on, and resources, can add. */
    Bitset roomiest;      /* The nodes that have that resource score. No words where it is only a bound. */
    Bitset best;
    int64_t best_total;
} Ranking;

/* For nodes that have `sum` from the ladders. Uses them up. */
static void weigh_resources(Ranking *ranking, Bitset nodes, int64_t sum)
{
    int64_t total = sum + ranking->reach[ranking->n_ladders];
    bool is_bound = !ranking->roomiest.words; /* Then any node may reach that total. Else only the roomiest do. */
    if (!is_bound && bitset_meets(nodes, ranking->roomiest))
        bitset_intersect(nodes, ranking->roomiest);
    else if (is_bound || total > ranking->best_total)
        total = sum + appraisal_keep_best(ranking->appraisal, nodes, ranking->best_total - sum);
    else
        return;
    if (total > ranking->best_total)
        bitset_assign(ranking->best, nodes);
    else if (total == ranking->best_total)
        bitset_unite(ranking->best, nodes);
    ranking->best_total = MAX(ranking->best_total, total);
}

/* nodes have `sum` from the ladders before this one. The first ladder takes no nodes, and its rungs are used up. */
static void descend(Ranking *ranking, size_t ladder, Bitset nodes, int64_t sum)
{
    if (ladder == ranking->n_ladders) {
        weigh_resources(ranking, nodes, sum);
        return;
    }
    Bitset part = ladder > 0 ? bitset_take(ranking->arena, nodes.n_words) : nodes;
    SPAN_EACH (rung, ranking->ladders[ladder]) {
        if (sum + rung->score + ranking->reach[ladder + 1] < ranking->best_total)
            return;
        if (ladder == 0)
            descend(ranking, 1, rung->nodes, rung->score);
        else if (bitset_assign_common(part, nodes, rung->nodes))
            descend(ranking, ladder + 1, part, sum + rung->score);
    }
}

/* Whether it pays to know the best resource score of all: resources may make up for a step down some ladder. */
static bool is_close(const Ladder *ladders, size_t n_ladders, int64_t ceiling)
{
    for (size_t i = 0; i < n_ladders; i++) {
        if (ladders[i].items[0].score - ladders[i].items[1].score < ceiling / 2)
            return true;
    }
    return false;
}

static void keep_best_plainly(Cycle *cycle, Bitset feasible)
{
    const Scorecard card = scorecard_of(cycle, feasible);
    int64_t best = INT64_MIN;
    BITSET_EACH (slot, feasible)
        best = MAX(best, card.totals[slot]);
    BITSET_EACH (slot, feasible)
        bitset_put(feasible, slot, card.totals[slot] == best);
}

void ranking_keep_best(Cycle *cycle, Bitset feasible)
{
    const int64_t no_total = INT64_MIN / 2; /* Below any, and safe to subtract from. */
    if (!bitset_exceeds(feasible, 1))
        return; /* One node needs no scores. */
    const int64_t ceiling = 100 * dossier_with_scores(cycle)->resource_weights;
    if (ceiling > INT32_MAX /* Too much for a column. */ || cycle->cluster->has_wrapped) {
        keep_best_plainly(cycle, feasible);
        return;
    }
    Appraisal appraisal = {.cycle = cycle};
    Scorers scorers;
    scorers_of_rules(cycle, feasible, &scorers);
    Ladder ladders[PLUGIN_COUNT];
    size_t n_ladders = 0;
    for (size_t i = 0; i < scorers.n; i++) {
        Ladder ladder = ladder_of(cycle, &scorers.items[i], feasible);
        if (ladder.n > 1)
            ladders[n_ladders++] = ladder;
    }
    if (n_ladders == 0) {
        appraisal_keep_best(&appraisal, feasible, no_total);
        return;
    }
    int64_t reach[PLUGIN_COUNT + 1];
    Bitset roomiest = is_close(ladders, n_ladders, ceiling) ? bitset_clone(cycle->arena, feasible) : (Bitset){0};
    reach[n_ladders] = roomiest.words ? appraisal_keep_best(&appraisal, roomiest, no_total) : ceiling;
    for (size_t i = n_ladders; i-- > 0;)
        reach[i] = reach[i + 1] + ladders[i].items[0].score;
    Ranking ranking = {cycle->arena, &appraisal, ladders, n_ladders, reach, roomiest, feasible, no_total};
    descend(&ranking, 0, (Bitset){0}, 0);
}
