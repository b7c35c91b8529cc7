/* Scores the leaves of the load tree from the highest bound down, until the bounds fall below the best score. */
#include "engine/load_tree_parts.h"

/* Costs, in nodes of a pass over the columns. */
enum { COST_OF_VISIT = 24, COST_OF_ROW = 1, LEAST_ALLOWANCE = 512 };

typedef struct {
    const Kernels *kernels;
    const Formula *formula;
    Bitset nodes;
    int64_t best; /* Or the floor, until a node reaches it. */
    Bitset found; /* The nodes that score that. */
    bool has_found;
    int64_t allowance; /* What it may still cost. */
} Search;

static size_t round_up(size_t number, size_t step)
{
    return (number + step - 1) / step * step;
}

/* Returns whether nodes of this score are among the best so far. */
static bool admit(Search *search, int32_t score)
{
    if (score < search->best)
        return false;
    if (score > search->best && search->has_found)
        bitset_clear(search->found);
    search->best = score;
    search->has_found = true;
    return true;
}

static void search_crowd(Search *search, const Branch *leaf, Arena *arena)
{
    int32_t score = formula_score(search->formula, &leaf->rows->items[0].point);
    search->allowance -= COST_OF_VISIT;
    if (score >= search->best && bitset_meets(leaf->crowd, search->nodes) && admit(search, score))
        bitset_unite(search->found, bitset_common(arena, leaf->crowd, search->nodes));
}

static void search_rows(Search *search, const Rows *rows)
{
    int32_t scores[LEAF_SIZE];
    Rating rating = search->kernels->rate(scores, rows->n, rows->estimates, search->formula, (int32_t)search->best);
    search->allowance -= COST_OF_VISIT;
    for (uint32_t left = rating.reaching; left; left &= left - 1) {
        size_t i = __builtin_ctz(left);
        const Row *row = &rows->items[i];
        uint64_t members = row->members & search->nodes.words[row->word];
        if (!members)
            continue;
        search->allowance -= COST_OF_ROW;
        if (admit(search, rating.doubtful >> i & 1 ? formula_score(search->formula, &row->point) : scores[i]))
            search->found.words[row->word] |= members;
    }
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
    search->kernels->bound(bounds, round_up(n_leaves, KERNEL_STRIDE), tree->boxes.items, search->formula);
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
                search_crowd(search, leaf, arena);
            else
                search_rows(search, leaf->rows);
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
        .nodes = nodes,
        .best = MAX(floor, 0),
        .allowance = LEAST_ALLOWANCE + (int64_t)tree->cluster->width,
        .found = bitset_new(arena, tree->cluster->width),
    };
    if (!search_leaves(&search, tree, arena))
        return false;
    bitset_assign(nodes, search.found);
    *best = search.has_found ? search.best : floor - 1;
    return true;
}
