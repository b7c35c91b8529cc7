/* Scores the leaves of the load tree from the highest bound down, until the bounds fall below the best score. */
#include "engine/load_tree_parts.h"

/* Costs, in nodes of a pass over the columns. */
enum { COST_OF_VISIT = 12, COST_OF_SCORING = 36, LEAST_ALLOWANCE = 512 };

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

static Load load_of_rows(const Rows *rows, Axis axis, Figure figure, int64_t request, int32_t weight)
{
    return (Load){
        .allocatable = rows->amounts[AMOUNT_ALLOCATABLE][axis],
        .requested = rows->amounts[figure][axis],
        .request = request,
        .weight = weight,
        .percent_per_unit = rows->figures[FIGURE_PER_UNIT][axis],
        .percent_requested = rows->figures[figure][axis],
    };
}

static void score_rows(const Search *search, const Rows *rows, int32_t *scores)
{
    const Formula *formula = search->formula;
    size_t width = round_up(rows->n, KERNEL_STRIDE);
    Load padded[AXES], plain[AXES];
    for (Axis axis = 0; axis < AXES; axis++) {
        padded[axis] = load_of_rows(rows, axis, FIGURE_SCORED, formula->padded_requests[axis], formula->weights[axis]);
        plain[axis] = load_of_rows(rows, axis, FIGURE_REQUESTED, formula->requests[axis], 1);
    }
    if (formula->allocation_factor)
        search->kernels->allocation(scores, width, formula->allocation_factor, padded, AXES, formula->favors_used);
    if (formula->balance_factor)
        search->kernels->balance(scores, width, formula->balance_factor, plain[AXIS_CPU], plain[AXIS_MEMORY]);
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
    int32_t scores[KERNEL_STRIDE] = {0};
    search->allowance -= COST_OF_VISIT + COST_OF_SCORING;
    score_rows(search, leaf->rows, scores);
    if (scores[0] >= search->best && bitset_overlap(leaf->crowd, search->nodes) != OVERLAP_NONE &&
        admit(search, scores[0]))
        bitset_unite(search->found, bitset_common(arena, leaf->crowd, search->nodes));
}

/* Which rows are asked about and which reach the best are toss-ups, so neither loop branches on that. */
static void search_rows(Search *search, const Rows *rows)
{
    const size_t n = rows->n;
    uint64_t members[LEAF_SIZE], any = 0;
    for (size_t row = 0; row < n; row++)
        any |= members[row] = rows->members[row] & search->nodes.words[rows->word[row]];
    search->allowance -= COST_OF_VISIT + (any ? COST_OF_SCORING : 0);
    if (!any)
        return;
    int32_t scores[LEAF_SIZE] = {0}, top = -1;
    score_rows(search, rows, scores);
    for (size_t row = 0; row < n; row++)
        top = MAX(top, scores[row] | -(int32_t)!members[row]);
    if (!admit(search, top))
        return;
    uint64_t *found = search->found.words;
    for (size_t row = 0; row < n; row++)
        found[rows->word[row]] |= members[row] & -(uint64_t)(scores[row] == top);
}

/* Waiting for memory is most of a search, so ask for a whole batch at once: of each short column, the first half. */
__attribute__((always_inline)) static inline void prefetch_rows(const Rows *rows)
{
    __builtin_prefetch(rows);
    __builtin_prefetch(&rows->word[LEAF_SIZE / 2 - 1]);
    for (size_t row = 0; row < LEAF_SIZE; row += LEAF_SIZE / 4)
        __builtin_prefetch(&rows->members[row]);
    for (Figure figure = 0; figure < FIGURES; figure++) {
        for (Axis axis = 0; axis < AXES; axis++)
            __builtin_prefetch(&rows->figures[figure][axis][LEAF_SIZE / 4]);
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
        BITSET_EACH (number, batch)
            prefetch_rows(tree->leaves.items[number]->rows);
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
