#include "engine/sweep.h"

#include "engine/column.h"

typedef struct {
    const Cluster *cluster;
    const Formula *formula;
    RoughFormula rough;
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

/* Only a node that seems to lead needs its doubt settled. */
static Lead lead_in_word(Scale *scale, size_t word, uint64_t asked, int32_t least)
{
    const Cluster *cluster = scale->cluster;
    const size_t start = word * BITSET_WORD;
    const Estimates estimates = {
        {cluster->cpu->percent_per_unit + start, cluster->memory->percent_per_unit + start},
        cluster->width,
    };
    int32_t scores[BITSET_WORD];
    uint64_t doubtful = cluster->kernels->rate(scores, BITSET_WORD - __builtin_clzll(asked), &estimates, &scale->rough);
    for (;;) {
        Lead lead = cluster->kernels->lead(scores, asked, least);
        if (!(lead.nodes & doubtful))
            return lead;
        for (uint64_t left = lead.nodes & doubtful; left; left &= left - 1)
            scores[__builtin_ctzll(left)] = weigh(scale, start + __builtin_ctzll(left));
        doubtful &= ~lead.nodes;
    }
}

int64_t sweep_keep_best(Cluster *cluster, const Formula *formula, Bitset nodes, int64_t floor, Arena *arena)
{
    columns_estimate(cluster, arena);
    Scale scale = {cluster, formula, formula_roughly(formula), .last.allocatable = {-1}};
    int32_t best = (int32_t)CLAMP(floor, 0, INT32_MAX);
    size_t first_word = 0; /* The nodes that were kept before this one have since been outdone. */
    for (size_t i = 0; i < nodes.n_words; i++) {
        Lead lead = nodes.words[i] ? lead_in_word(&scale, i, nodes.words[i], best) : (Lead){0};
        nodes.words[i] = lead.nodes;
        if (lead.score > best) {
            best = lead.score;
            first_word = i;
        }
    }
    bitset_drop_below(nodes, first_word * BITSET_WORD);
    return bitset_is_empty(nodes) ? floor - 1 : best;
}
