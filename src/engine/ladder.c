#include "engine/ladder.h"

/* The set of the rung with this score. Where there is none yet, it is `fresh` or, if that has no words, a new one. */
static Bitset rung_for(Cycle *cycle, Ladder *ladder, int64_t score, Bitset fresh)
{
    size_t place = 0;
    /* Which half it is cannot be foreseen, so no branch asks. */
    for (size_t n = ladder->n; n > 0; n /= 2)
        place += (n - n / 2) & -(size_t)(ladder->items[place + n / 2].score > score);
    if (place == ladder->n || ladder->items[place].score != score) {
        span_append(cycle->arena, *ladder, (Rung){0});
        memmove(&ladder->items[place + 1], &ladder->items[place], (ladder->n - 1 - place) * sizeof(Rung));
        ladder->items[place] = (Rung){score, fresh.words ? fresh : bitset_new(cycle->arena, cycle->cluster->width)};
    }
    return ladder->items[place].nodes;
}

/* The ladder may keep nodes. */
static void add_nodes(Cycle *cycle, Ladder *ladder, int64_t score, Bitset nodes)
{
    Bitset rung = rung_for(cycle, ladder, score, nodes);
    if (rung.words != nodes.words)
        bitset_unite(rung, nodes);
}

/* Asks the plain rule about one node of each cell. Returns false where the nodes differ too much for that. */
static bool climb_by_cells(Cycle *cycle, const Scorer *scorer, Ladder *ladder)
{
    const Plugin *plugin = scorer->plugin;
    Partition cells;
    partition_begin(&cells, scorer->audience, cycle->arena);
    plugin->part_by_score(cycle, scorer->state, &cells);
    if (cells.is_too_fine)
        return false;
    int64_t scores[MOST_CELLS], least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < cells.n; i++) {
        scores[i] = plugin->score(cycle, scorer->state, &cycle->cluster->hosts[bitset_next(cells.items[i], 0)]);
        least = MIN(least, scores[i]);
        most = MAX(most, scores[i]);
    }
    for (size_t i = 0; i < cells.n; i++) {
        int64_t score = plugin->normalize ? plugin->normalize(scores[i], least, most) : scores[i];
        add_nodes(cycle, ladder, scorer->weight * score, cells.items[i]);
    }
    return true;
}

static void climb_node_by_node(Cycle *cycle, const Scorer *scorer, Ladder *ladder)
{
    enum { REMEMBERED = 512 };
    const Plugin *plugin = scorer->plugin;
    int32_t *scores = arena_new(cycle->arena, int32_t, cycle->cluster->width);
    bool has_column = plugin->score_all(cycle, scorer->state, scores, 1);
    if (!has_column)
        scorer_score_plainly(scorer, cycle, scores);
    bool is_raw = has_column && plugin->normalize;
    Range range = cycle->cluster->kernels->range(scores, scorer->audience);

    /* The distinct scores are still few, so remember the last that fell on each place of a table. */
    int32_t last_scores[REMEMBERED];
    uint64_t *last_rungs[REMEMBERED] = {0};
    for (size_t i = 0; i < scorer->audience.n_words; i++) {
        for (uint64_t left = scorer->audience.words[i]; left; left &= left - 1) {
            int32_t score = scores[i * BITSET_WORD + __builtin_ctzll(left)];
            size_t place = (uint32_t)score % REMEMBERED;
            if (!last_rungs[place] || last_scores[place] != score) {
                int64_t normal = is_raw ? plugin->normalize(score, range.least, range.most) : score;
                last_rungs[place] = rung_for(cycle, ladder, scorer->weight * normal, (Bitset){0}).words;
                last_scores[place] = score;
            }
            last_rungs[place][i] |= left & -left;
        }
    }
}

Ladder ladder_of(Cycle *cycle, const Scorer *scorer, Bitset feasible)
{
    Ladder ladder = {0};
    Overlap heard = scorer->audience.words == feasible.words ? OVERLAP_ALL : bitset_overlap(feasible, scorer->audience);
    if (heard != OVERLAP_NONE && !climb_by_cells(cycle, scorer, &ladder))
        climb_node_by_node(cycle, scorer, &ladder);
    if (heard != OVERLAP_ALL) {
        Bitset left_out = bitset_clone(cycle->arena, feasible);
        bitset_subtract(left_out, scorer->audience);
        add_nodes(cycle, &ladder, 0, left_out);
    }
    return ladder;
}
