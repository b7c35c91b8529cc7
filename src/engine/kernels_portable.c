#include <math.h>

#include "engine/kernels.h"

int64_t load_allocation_score(const Load *loads, size_t n_loads, size_t slot, bool favors_used)
{
    int64_t sum = 0, weights = 0;
    for (const Load *load = loads; load < loads + n_loads; load++) {
        int64_t allocatable = load->allocatable[slot], used = load_used(*load, slot);
        if (allocatable <= 0)
            continue;
        sum += (favors_used ? used : allocatable - used) * 100 / allocatable * load->weight;
        weights += load->weight;
    }
    return weights ? sum / weights : 0;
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
    .accumulate = accumulate,
    .round = round_sums,
    .add_on = add_on,
    .add_scaled = add_scaled,
    .range = range_of,
    .slice = slice,
};
