#include "engine/sweep.h"

#include "engine/column.h"

typedef struct {
    const Cluster *cluster;
    const Formula *formula;
    Point last; /* Nodes in doubt tend to be alike, such as the empty ones. */
    int32_t last_score;
} Scale;

static int32_t weigh(Scale *scale, size_t slot)
{
    Point point = columns_point(scale->cluster, slot);
    if (!points_equal(&point, &scale->last)) {
        scale->last = point;
        scale->last_score = formula_score(scale->formula, &point);
    }
    return scale->last_score;
}

int64_t sweep_keep_best(Cluster *cluster, const Formula *formula, Bitset nodes, int64_t floor, Arena *arena)
{
    columns_estimate(cluster, arena);
    const RoughFormula rough = formula_roughly(formula);
    Scale scale = {cluster, formula, .last.allocatable = {-1}};
    int32_t best = (int32_t)CLAMP(floor, 0, INT32_MAX);
    size_t first_word = 0; /* The nodes that were kept before this one have since been outdone. */
    for (size_t i = 0; i < nodes.n_words; i++) {
        if (!nodes.words[i])
            continue;
        size_t start = i * BITSET_WORD;
        int32_t scores[BITSET_WORD];
        Estimates estimates = {
            {cluster->cpu->percent_per_unit + start, cluster->memory->percent_per_unit + start},
            cluster->width,
        };
        Rating rating = cluster->kernels->rate(scores, nodes.words[i], &estimates, &rough, best);
        uint64_t unsettled = rating.above | rating.doubtful, kept = rating.reaching & ~unsettled;
        for (; unsettled; unsettled &= unsettled - 1) {
            size_t lane = __builtin_ctzll(unsettled);
            int32_t score = rating.doubtful >> lane & 1 ? weigh(&scale, start + lane) : scores[lane];
            if (score > best) {
                best = score;
                kept = 0;
                first_word = i;
            }
            kept |= (uint64_t)(score == best) << lane;
        }
        nodes.words[i] = kept;
    }
    bitset_drop_below(nodes, first_word * BITSET_WORD);
    return bitset_is_empty(nodes) ? floor - 1 : best;
}
