#include <math.h>

#include "engine/kernels.h"

/* Many processors take several times as long over a signed or a wide division. */
static int64_t divide(int64_t a, int64_t b)
{
    if ((uint64_t)(a | b) <= UINT32_MAX)
        return (uint32_t)a / (uint32_t)b;
    return (a | b) >= 0 ? (int64_t)((uint64_t)a / (uint64_t)b) : a / b;
}

int64_t load_allocation_score(const Load *loads, size_t n_loads, size_t slot, bool favors_used)
{
    int64_t sum = 0, weights = 0;
    for (const Load *load = loads; load < loads + n_loads; load++) {
        int64_t allocatable = load->allocatable[slot], used = load_used(*load, slot);
        if (allocatable <= 0)
            continue;
        sum += divide((favors_used ? used : allocatable - used) * 100, allocatable) * load->weight;
        weights += load->weight;
    }
    return weights ? divide(sum, weights) : 0;
}

static double used_fraction(Load load, size_t slot)
{
    return (double)load_used(load, slot) / (double)load.allocatable[slot];
}

/* 100 less the standard deviation of the used fractions, in percent. */
int64_t load_balance_score(const Load *loads, size_t n_loads, size_t slot)
{
    double sum = 0, first = 0, last = 0, squares = 0, count = 0;
    for (const Load *load = loads; load < loads + n_loads; load++) {
        if (load->allocatable[slot] <= 0)
            continue;
        last = used_fraction(*load, slot);
        first = count++ == 0 ? last : first;
        sum += last;
    }
    if (count <= 2)
        return (int64_t)((1 - fabs((first - last) / 2)) * 100);
    for (const Load *load = loads; load < loads + n_loads; load++) {
        double distance = load->allocatable[slot] > 0 ? used_fraction(*load, slot) - sum / count : 0;
        squares += distance * distance;
    }
    return (int64_t)((1 - sqrt(squares / count)) * 100);
}

int32_t formula_score(const Formula *formula, const Point *point)
{
    int32_t sum = 0, weights = 0, balance = 100;
    double used[AXES];
    for (Axis axis = 0; axis < AXES; axis++) {
        int64_t allocatable = point->allocatable[axis];
        if (allocatable == 0)
            continue;
        int64_t padded = MIN(point->scored[axis] + formula->padded_requests[axis], allocatable);
        int64_t part = formula->favors_used ? padded : allocatable - padded;
        sum += (int32_t)((double)(part * 100) / (double)allocatable) * formula->weights[axis];
        weights += formula->weights[axis];
        used[axis] = (double)MIN(point->requested[axis] + formula->requests[axis], allocatable) / (double)allocatable;
    }
    if (point->allocatable[AXIS_CPU] != 0 && point->allocatable[AXIS_MEMORY] != 0)
        balance = (int32_t)((1 - fabs((used[AXIS_CPU] - used[AXIS_MEMORY]) / 2)) * 100);
    return formula->allocation_factor * (sum / MAX(weights, 1)) + formula->balance_factor * balance;
}

RoughFormula formula_roughly(const Formula *formula)
{
    RoughFormula rough = {formula->allocation_factor, formula->balance_factor, formula->favors_used};
    float weights = (float)MAX(formula->weights[AXIS_CPU] + formula->weights[AXIS_MEMORY], 1);
    for (Axis axis = 0; axis < AXES; axis++) {
        rough.shares[axis] = (float)formula->weights[axis] / weights;
        rough.padded_requests[axis] = (float)formula->padded_requests[axis];
        rough.requests[axis] = (float)formula->requests[axis];
        rough.needs[axis] = (float)formula->needs[axis];
    }
    return rough;
}

static void keep_fitting(Bitset nodes, Load load)
{
    BITSET_EACH (slot, nodes)
        bitset_put(nodes, slot, load_fits(load, slot));
}

static void allocation(int32_t *scores, size_t width, int32_t factor, const Load *loads, size_t n_loads,
                       bool favors_used)
{
    for (size_t slot = 0; slot < width; slot++)
        scores[slot] += factor * (int32_t)load_allocation_score(loads, n_loads, slot, favors_used);
}

static void balance(int32_t *scores, size_t width, int32_t factor, Load a, Load b)
{
    const Load loads[] = {a, b};
    for (size_t slot = 0; slot < width; slot++)
        scores[slot] += factor * (int32_t)load_balance_score(loads, 2, slot);
}

/* Without vectors, an estimate is no quicker than the score itself. */
static uint64_t rate(int32_t *scores, size_t n, G_GNUC_UNUSED const Estimates *nodes,
                     G_GNUC_UNUSED const RoughFormula *formula)
{
    for (size_t i = 0; i < n; i++)
        scores[i] = INT32_MAX;
    return UINT64_MAX;
}

static Lead lead_of(const int32_t *scores, uint64_t asked, int32_t least)
{
    Lead lead = {least};
    for (; asked; asked &= asked - 1) {
        int32_t score = scores[__builtin_ctzll(asked)];
        if (score >= lead.score)
            lead = (Lead){score, (score == lead.score ? lead.nodes : 0) | (asked & -asked)};
    }
    return lead;
}

typedef struct {
    float least, most;
} Percents;

static Percents percents_in(const Boxes *boxes, size_t box, Figure figure, Axis axis, float request)
{
    float least = boxes->least[figure][axis][box] + boxes->least[FIGURE_PER_UNIT][axis][box] * request;
    float most = boxes->most[figure][axis][box] + boxes->most[FIGURE_PER_UNIT][axis][box] * request;
    return (Percents){least, most};
}

static int32_t bound_box(const Boxes *boxes, size_t box, const RoughFormula *formula)
{
    float mean = BOUND_MARGIN;
    Percents plain[AXES];
    for (Axis axis = 0; axis < AXES; axis++) {
        if (boxes->least[FIGURE_PER_UNIT][axis][box] == 0) /* A node that lacks one is scored on the other alone. */
            return 100 * (formula->allocation_factor + formula->balance_factor);
        float need = formula->needs[axis];
        if (need > 0 && percents_in(boxes, box, FIGURE_REQUESTED, axis, need).least > 100 + BOUND_MARGIN)
            return -1;
        Percents padded = percents_in(boxes, box, FIGURE_SCORED, axis, formula->padded_requests[axis]);
        float percent = formula->favors_used ? MIN(padded.most, 100) : 100 - MIN(padded.least, 100);
        mean += (float)(int32_t)(percent + BOUND_MARGIN) * formula->shares[axis];
        plain[axis] = percents_in(boxes, box, FIGURE_REQUESTED, axis, formula->requests[axis]);
    }
    float gap = MAX(MIN(plain[AXIS_CPU].least, 100) - plain[AXIS_MEMORY].most,
                    MIN(plain[AXIS_MEMORY].least, 100) - plain[AXIS_CPU].most);
    return formula->allocation_factor * (int32_t)mean +
           formula->balance_factor * (int32_t)(100 + BOUND_MARGIN - MAX(gap, 0) / 2);
}

static void bound(int32_t *bounds, size_t n_boxes, const Boxes *boxes, const RoughFormula *formula)
{
    for (size_t i = 0; i < n_boxes; i++)
        bounds[i] = bound_box(&boxes[i / KERNEL_STRIDE], i % KERNEL_STRIDE, formula);
}

static void accumulate(double *sums, Bitset nodes, const int32_t *counts, double factor, double offset)
{
    BITSET_EACH (slot, nodes)
        sums[slot] += counts[slot] * factor + offset;
}

static void round_sums(int32_t *column, size_t width, const double *sums)
{
    for (size_t slot = 0; slot < width; slot++)
        column[slot] = (int32_t)round(sums[slot]);
}

static void add_on(int32_t *column, Bitset nodes, int32_t amount)
{
    BITSET_EACH (slot, nodes)
        column[slot] += amount;
}

static void add_scaled(int32_t *column, size_t width, const int32_t *other, int32_t factor)
{
    for (size_t slot = 0; slot < width; slot++)
        column[slot] += other[slot] * factor;
}

static Range range_of(const int32_t *column, Bitset nodes)
{
    Range range = {INT32_MAX, INT32_MIN};
    BITSET_EACH (slot, nodes)
        range = (Range){MIN(range.least, column[slot]), MAX(range.most, column[slot])};
    return range;
}

static void keep_at_least(Bitset nodes, const int32_t *column, int32_t least)
{
    BITSET_EACH (slot, nodes)
        bitset_put(nodes, slot, column[slot] >= least);
}

static void slice(Bitset nodes, const int32_t *column, size_t digit)
{
    for (size_t i = 0; i < nodes.n_words; i++) {
        uint64_t word = 0;
        for (size_t lane = 0; lane < BITSET_WORD; lane++)
            word |= (uint64_t)((uint32_t)column[i * BITSET_WORD + lane] >> digit & 1) << lane;
        nodes.words[i] = word;
    }
}

const Kernels portable_kernels = {
    .keep_fitting = keep_fitting,
    .allocation = allocation,
    .balance = balance,
    .rate = rate,
    .lead = lead_of,
    .bound = bound,
    .accumulate = accumulate,
    .round = round_sums,
    .add_on = add_on,
    .add_scaled = add_scaled,
    .range = range_of,
    .keep_at_least = keep_at_least,
    .slice = slice,
};
