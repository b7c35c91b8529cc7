/* Branch and bound over the load tree. */
#include "engine/load_tree_parts.h"

/* A bound is worked out in single precision, which is off by less than 5e-5. This keeps it a bound. */
#define MARGIN 1e-3F
#define OUT_OF_REACH INT32_MIN

typedef struct {
    const Kernels *kernels;
    const Formula *formula;
    float padded_requests[AXES], requests[AXES], needs[AXES];
    float per_weight;
    Bitset nodes;
    int64_t best; /* Or the floor, until a node reaches it. */
    Bitset found; /* The nodes that score that. */
    bool has_found;
} Search;

typedef struct {
    float least, most;
} Percents;

static inline Percents percents_in(const Box *box, Figure figure, Axis axis, float request)
{
    float least = box->least[figure][axis] + box->least[FIGURE_PER_UNIT][axis] * request;
    float most = box->most[figure][axis] + box->most[FIGURE_PER_UNIT][axis] * request;
    return (Percents){MIN(least, 100), MIN(most, 100)};
}

static inline int32_t most_for_allocation(const Search *search, const Box *box)
{
    int32_t sum = 0;
    for (Axis axis = 0; axis < AXES; axis++) {
        Percents used = percents_in(box, FIGURE_SCORED, axis, search->padded_requests[axis]);
        float percent = search->formula->favors_used ? used.most : 100 - used.least;
        sum += (int32_t)(percent + MARGIN) * search->formula->weights[axis];
    }
    return (int32_t)((float)sum * search->per_weight + MARGIN);
}

static inline int32_t most_for_balance(const Search *search, const Box *box)
{
    Percents cpu = percents_in(box, FIGURE_REQUESTED, AXIS_CPU, search->requests[AXIS_CPU]);
    Percents memory = percents_in(box, FIGURE_REQUESTED, AXIS_MEMORY, search->requests[AXIS_MEMORY]);
    float gap = MAX(cpu.least - memory.most, memory.least - cpu.most);
    return (int32_t)(100 + MARGIN - MAX(gap, 0) / 2);
}

/* No node in the box that is asked about scores more. */
static int32_t bound_of(const Search *search, const Box *box)
{
    const Formula *formula = search->formula;
    const float *per_unit = box->least[FIGURE_PER_UNIT];
    for (Axis axis = 0; axis < AXES; axis++) {
        float need = search->needs[axis];
        if (per_unit[axis] == 0) /* A node that lacks a resource is scored on the other alone. */
            return 100 * (formula->allocation_factor + formula->balance_factor);
        if (need > 0 && box->least[FIGURE_REQUESTED][axis] + per_unit[axis] * need > 100 + MARGIN)
            return OUT_OF_REACH;
    }
    return formula->allocation_factor * most_for_allocation(search, box) +
           formula->balance_factor * most_for_balance(search, box);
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
    size_t width = (rows->n + KERNEL_STRIDE - 1) / KERNEL_STRIDE * KERNEL_STRIDE;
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

static void search_leaf(Search *search, const Rows *rows)
{
    const uint64_t *asked = search->nodes.words;
    size_t first = 0, n = rows->n;
    while (first < n && !(rows->members[first] & asked[rows->word[first]]))
        first++;
    if (first == n)
        return;
    int32_t scores[LEAF_SIZE] = {0};
    score_rows(search, rows, scores);
    /* Which rows reach the best is a toss-up, so choose them without a branch. */
    uint32_t contenders = 0;
    for (size_t row = first; row < n; row++)
        contenders |= (uint32_t)(scores[row] >= search->best) << row;
    for (; contenders; contenders &= contenders - 1) {
        size_t row = __builtin_ctz(contenders);
        uint64_t members = rows->members[row] & asked[rows->word[row]];
        if (!members || scores[row] < search->best)
            continue;
        if (scores[row] > search->best && search->has_found)
            bitset_clear(search->found);
        search->best = scores[row];
        search->has_found = true;
        search->found.words[rows->word[row]] |= members;
    }
}

static void search_branch(Search *search, const Branch *branch)
{
    if (!branch->children[0]) {
        search_leaf(search, branch->rows);
        return;
    }
    int32_t bounds[] = {bound_of(search, &branch->children[0]->box), bound_of(search, &branch->children[1]->box)};
    bool first = bounds[1] > bounds[0];
    if (bounds[first] >= search->best)
        search_branch(search, branch->children[first]);
    if (bounds[!first] >= search->best)
        search_branch(search, branch->children[!first]);
}

int64_t load_tree_keep_best(LoadTree *tree, const Formula *formula, Bitset nodes, int64_t floor, Arena *arena)
{
    load_tree_catch_up(tree, arena);
    int32_t weights = formula->weights[AXIS_CPU] + formula->weights[AXIS_MEMORY];
    Search search = {
        .kernels = tree->cluster->kernels,
        .formula = formula,
        .per_weight = 1 / (float)MAX(weights, 1),
        .nodes = nodes,
        .best = MAX(floor, 0),
        .found = bitset_new(arena, tree->cluster->width),
    };
    for (Axis axis = 0; axis < AXES; axis++) {
        search.padded_requests[axis] = (float)formula->padded_requests[axis];
        search.requests[axis] = (float)formula->requests[axis];
        search.needs[axis] = (float)formula->needs[axis];
    }
    if (tree->root)
        search_branch(&search, tree->root);
    bitset_assign(nodes, search.found);
    return search.has_found ? search.best : floor - 1;
}
