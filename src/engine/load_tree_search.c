/* Scores the leaves of the load tree from the highest bound down, until the bounds fall below the best score. */
#include "engine/load_tree_parts.h"

/* Costs, in nodes of a pass over the columns. */
enum { COST_OF_VISIT = 80, LEAST_ALLOWANCE = 512 };

/* The rows of a leaf that had the best score so far. */
typedef struct {
    const Branch *leaf;
    uint64_t rows;
} Find;

typedef struct {
    const Kernels *kernels;
    const Formula *formula;
    RoughFormula rough;
    Bitset nodes;
    int32_t best;      /* Or the floor, until a node reaches it. */
    SPAN(Find) finds;  /* Those that score that. */
    int64_t allowance; /* What it may still cost. */
} Search;

static size_t round_up(size_t number, size_t step)
{
    return (number + step - 1) / step * step;
}

/* For rows whose score is no less than the best so far. */
static void admit(Search *search, int32_t score, const Branch *leaf, uint64_t rows)
{
    if (score > search->best)
        search->finds.n = 0;
    search->best = score;
    *span_next(search->finds) = (Find){leaf, rows};
}

static void search_crowd(Search *search, const Branch *leaf)
{
    int32_t score = formula_score(search->formula, leaf->rows->points);
    if (score >= search->best && bitset_meets(leaf->crowd, search->nodes))
        admit(search, score, leaf, 1);
}

static uint64_t those_asked_about(const Search *search, const Rows *rows, uint64_t among)
{
    uint64_t asked = 0;
    for (; among; among &= among - 1) {
        size_t row = __builtin_ctzll(among);
        asked |= (uint64_t)((rows->members[row] & search->nodes.words[rows->word[row]]) != 0) << row;
    }
    return asked;
}

/* Only a row that seems to lead is looked at: whether it is asked about, and what it scores if that is in doubt. */
static void search_rows(Search *search, const Branch *leaf)
{
    const Rows *rows = leaf->rows;
    const Estimates estimates = {{rows->figures[AXIS_CPU][0], rows->figures[AXIS_MEMORY][0]}, LEAF_SIZE};
    int32_t scores[LEAF_SIZE];
    uint64_t doubtful = search->kernels->rate(scores, rows->n, &estimates, &search->rough);
    for (uint64_t open = (UINT64_C(1) << rows->n) - 1; open;) {
        Lead lead = search->kernels->lead(scores, open, search->best);
        if (!lead.nodes)
            return;
        uint64_t leaders = those_asked_about(search, rows, lead.nodes);
        if (!leaders) {
            open = those_asked_about(search, rows, open);
        } else if (leaders & doubtful) {
            for (uint64_t left = leaders & doubtful; left; left &= left - 1)
                scores[__builtin_ctzll(left)] = formula_score(search->formula, &rows->points[__builtin_ctzll(left)]);
            doubtful &= ~leaders;
        } else {
            admit(search, lead.score, leaf, leaders);
            return;
        }
    }
}

static void keep_found(const Search *search, Arena *arena)
{
    Bitset found = bitset_new(arena, search->nodes.n_words * BITSET_WORD);
    SPAN_EACH (find, search->finds) {
        const Rows *rows = find->leaf->rows;
        if (find->leaf->crowd.words) {
            bitset_unite(found, find->leaf->crowd);
            continue;
        }
        for (uint64_t left = find->rows; left; left &= left - 1)
            found.words[rows->word[__builtin_ctzll(left)]] |= rows->members[__builtin_ctzll(left)];
    }
    bitset_intersect(search->nodes, found);
}

/* Where few nodes are asked about, most leaves have none of them. */
static Bitset leaves_to_try(const LoadTree *tree, Bitset nodes, size_t width, Arena *arena)
{
    enum { NODES_PER_LEAF = 2 };
    Bitset leaves = bitset_new(arena, width);
    if (bitset_exceeds(nodes, NODES_PER_LEAF * tree->leaves.n)) {
        memset(leaves.words, 0xff, leaves.n_words * sizeof *leaves.words);
        return leaves;
    }
    BITSET_EACH (slot, nodes)
        bitset_put(leaves, tree->leaf_of[slot]->number, true);
    return leaves;
}

static bool search_leaves(Search *search, const LoadTree *tree, Arena *arena)
{
    size_t n_leaves = tree->leaves.n, width = round_up(n_leaves, BITSET_WORD);
    int32_t *bounds = arena_take(arena, width * sizeof *bounds);
    search->kernels->bound(bounds, round_up(n_leaves, KERNEL_STRIDE), tree->boxes.items, &search->rough);
    for (size_t i = n_leaves; i < width; i++)
        bounds[i] = -1;
    Bitset left = leaves_to_try(tree, search->nodes, width, arena), batch = bitset_new(arena, width);

    /* The batches reach ever deeper, since the best leaves may hold no node that is asked about. */
    int64_t level = search->kernels->range(bounds, left).most + 1;
    for (int64_t round = 0; level > search->best; round++) {
        level = MAX(level - (INT64_C(1) << round / 2), search->best);
        bitset_assign(batch, left);
        search->kernels->keep_at_least(batch, bounds, (int32_t)level);
        bitset_subtract(left, batch);
        BITSET_EACH (number, batch) {
            const Branch *leaf = tree->leaves.items[number];
            if (bounds[number] < search->best)
                continue;
            if (leaf->crowd.words)
                search_crowd(search, leaf);
            else
                search_rows(search, leaf);
            search->allowance -= COST_OF_VISIT;
            if (search->allowance < 0)
                return false;
        }
    }
    return true;
}

bool load_tree_keep_best(LoadTree *tree, const Formula *formula, Bitset nodes, int64_t floor, int64_t *best,
                         Arena *arena)
{
    load_tree_catch_up(tree, arena);
    Search search = {
        .kernels = tree->cluster->kernels,
        .formula = formula,
        .rough = formula_roughly(formula),
        .nodes = nodes,
        .best = (int32_t)CLAMP(floor, 0, INT32_MAX),
        .finds = {arena_take(arena, tree->leaves.n * sizeof(Find))},
        .allowance = LEAST_ALLOWANCE + (int64_t)tree->cluster->width,
    };
    if (!search_leaves(&search, tree, arena))
        return false;
    keep_found(&search, arena);
    *best = search.finds.n > 0 ? search.best : floor - 1;
    return true;
}
