#include "engine/recent.h"

#include "engine/column.h"

bool recent_covers(const Cluster *cluster, uint64_t seen)
{
    enum { FEWEST = 4 };
    uint64_t missed = cluster->n_changes - seen;
    return missed >= FEWEST && missed <= RECENT_CHANGES;
}

static uint32_t slot_of(const Cluster *cluster, uint64_t change)
{
    return cluster->change_log[change % CHANGE_LOG_SIZE];
}

static void copy_estimates(Cluster *cluster, uint64_t seen)
{
    Recent *recent = &cluster->recent;
    if (seen < recent->from || seen > recent->to)
        recent->from = recent->to = seen;
    while (recent->to < cluster->n_changes) {
        Point point = columns_point(cluster, slot_of(cluster, ++recent->to));
        Figures figures = figures_of_point(&point);
        EACH_FIGURE (figure, axis)
            recent->figures[axis][figure][recent->to % RECENT_CHANGES] = figures.of[figure][axis];
    }
}

Slots recent_scores(Cluster *cluster, const Formula *formula, uint64_t seen, int32_t *scores, Arena *arena)
{
    const Recent *recent = &cluster->recent;
    const RoughFormula rough = formula_roughly(formula);
    const size_t missed = cluster->n_changes - seen;
    Slots slots = {arena_take(arena, missed * sizeof *slots.items)};
    copy_estimates(cluster, seen);
    while (slots.n < missed) {
        size_t start = slots.n, place = (seen + 1 + start) % RECENT_CHANGES;
        size_t n = MIN(MIN(missed - start, RECENT_CHANGES - place), BITSET_WORD);
        const Estimates estimates = {
            {recent->figures[AXIS_CPU][0] + place, recent->figures[AXIS_MEMORY][0] + place},
            G_N_ELEMENTS(recent->figures[0][0]),
        };
        for (; slots.n < start + n; slots.n++)
            slots.items[slots.n] = slot_of(cluster, seen + 1 + slots.n);
        uint64_t doubtful = cluster->kernels->rate(scores + start, n, &estimates, &rough);
        for (; doubtful && (size_t)__builtin_ctzll(doubtful) < n; doubtful &= doubtful - 1) {
            size_t i = start + __builtin_ctzll(doubtful);
            Point point = columns_point(cluster, slots.items[i]);
            scores[i] = formula_score(formula, &point);
        }
    }
    return slots;
}
