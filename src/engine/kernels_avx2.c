#include "engine/kernels.h"

#ifndef __x86_64__

const Kernels *kernels_fastest(void)
{
    return &portable_kernels;
}

#else

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,fma")))

AVX2 static inline __m256i get(const void *from)
{
    return _mm256_loadu_si256(from);
}

AVX2 static inline void put(void *to, __m256i lanes)
{
    _mm256_storeu_si256(to, lanes);
}

AVX2 static inline void add_at(int32_t *place, __m256i amounts)
{
    put(place, _mm256_add_epi32(get(place), amounts));
}

AVX2 static inline void add_scaled_at(int32_t *place, __m256i amounts, int32_t factor)
{
    add_at(place, _mm256_mullo_epi32(amounts, _mm256_set1_epi32(factor)));
}

/* All ones in each of the eight lanes from slot on that is in the set. */
AVX2 static inline __m256i members(Bitset nodes, size_t slot)
{
    const __m256i bits = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
    __m256i byte = _mm256_set1_epi8(((const char *)nodes.words)[slot / 8]);
    return _mm256_cmpeq_epi32(_mm256_and_si256(byte, bits), bits);
}

/* AVX2 cannot convert 64-bit integers, but one below 2^52 is the mantissa of 2^52 plus itself. */
AVX2 static inline __m256d to_double(__m256i integers)
{
    const __m256d offset = _mm256_set1_pd(0x1p52);
    return _mm256_sub_pd(_mm256_or_pd(_mm256_castsi256_pd(integers), offset), offset);
}

typedef struct {
    __m256d allocatable, used;
    __m256d is_offered; /* A node that lacks a resource is not scored on it. */
} Usage;

AVX2 static inline Usage usage_at(const Load *load, size_t slot)
{
    __m256i allocatable = get(load->allocatable + slot);
    __m256i wanted = _mm256_add_epi64(get(load->requested + slot), _mm256_set1_epi64x(load->request));
    return (Usage){
        .allocatable = to_double(allocatable),
        .used = to_double(_mm256_blendv_epi8(wanted, allocatable, _mm256_cmpgt_epi64(wanted, allocatable))),
        .is_offered = _mm256_castsi256_pd(_mm256_cmpgt_epi64(allocatable, _mm256_setzero_si256())),
    };
}

AVX2 static inline __m128i exact_allocation(size_t slot, const Load *loads, size_t n_loads, bool favors_used)
{
    __m256d sum = _mm256_setzero_pd(), weights = _mm256_setzero_pd();
    for (const Load *load = loads; load < loads + n_loads; load++) {
        Usage usage = usage_at(load, slot);
        __m256d part = usage.used;
        if (!favors_used)
            part = usage.allocatable - part;
        __m256d percent = _mm256_floor_pd(part * 100 / usage.allocatable);
        __m256d weight = _mm256_set1_pd(load->weight);
        sum += _mm256_and_pd(percent * weight, usage.is_offered);
        weights += _mm256_and_pd(weight, usage.is_offered);
    }
    /* Both are small integers, so the quicker single precision floors alike. */
    return _mm_cvttps_epi32(_mm256_cvtpd_ps(sum) / _mm_max_ps(_mm256_cvtpd_ps(weights), _mm_set1_ps(1)));
}

AVX2 static inline __m128i exact_balance(size_t slot, const Load *a, const Load *b)
{
    Usage x = usage_at(a, slot), y = usage_at(b, slot);
    __m256d half_gap = (x.used / x.allocatable - y.used / y.allocatable) * 0.5;
    __m256d deviation = _mm256_andnot_pd(_mm256_set1_pd(-0.0), half_gap);
    deviation = _mm256_and_pd(deviation, _mm256_and_pd(x.is_offered, y.is_offered));
    return _mm256_cvttpd_epi32((1 - deviation) * 100);
}

/* A score is the floor of a percentage, and dividing doubles is slow. So estimate it in single precision, which is off
 * by less than 5e-5, and take the exact way only where the estimate lies this close to an integer. */
#define TOO_CLOSE 2e-4F

AVX2 static inline __m256 magnitude(__m256 numbers)
{
    return _mm256_andnot_ps(_mm256_set1_ps(-0.0F), numbers);
}

AVX2 static inline __m256 distance_to_integer(__m256 estimates)
{
    return magnitude(estimates - _mm256_round_ps(estimates, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC));
}

AVX2 static inline bool are_far_enough(__m256 distances)
{
    return _mm256_movemask_ps(distances - TOO_CLOSE) == 0; /* None is negative. */
}

/* It rounds once, so it is only for estimates. */
AVX2 static inline __m256 add_product(__m256 sums, __m256 numbers, float factor)
{
    return _mm256_fmadd_ps(numbers, _mm256_set1_ps(factor), sums);
}

/* 0 where the node lacks the resource, which is too close and so goes the exact way. */
AVX2 static inline __m256 percent_wanted(const Load *load, size_t slot, float request)
{
    return add_product(_mm256_loadu_ps(load->percent_requested + slot), _mm256_loadu_ps(load->percent_per_unit + slot),
                       request);
}

AVX2 static void keep_fitting(Bitset nodes, Load load)
{
    const __m256i request = _mm256_set1_epi64x(load.request);
    for (size_t i = 0; i < nodes.n_words; i++) {
        if (!nodes.words[i])
            continue;
        uint64_t too_full = 0;
#pragma GCC unroll 16
        for (size_t lane = 0; lane < BITSET_WORD; lane += 4) {
            size_t slot = i * BITSET_WORD + lane;
            __m256i room = _mm256_sub_epi64(get(load.allocatable + slot), get(load.requested + slot));
            too_full |= (uint64_t)_mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpgt_epi64(request, room))) << lane;
        }
        nodes.words[i] &= ~too_full;
    }
}

AVX2 __attribute__((noinline)) static __m256i exact_allocations(size_t slot, const Load *loads, size_t n_loads,
                                                                bool favors_used)
{
    return _mm256_setr_m128i(exact_allocation(slot, loads, n_loads, favors_used),
                             exact_allocation(slot + 4, loads, n_loads, favors_used));
}

/* The default strategy: what is left free of two resources of equal weight. */
AVX2 static void least_allocated_pair(int32_t *scores, size_t width, int32_t factor, const Load *loads)
{
    const Load a = loads[0], b = loads[1];
    const float request_a = (float)a.request, request_b = (float)b.request;
    const __m256 nearly_full = _mm256_set1_ps(99.5F); /* From 99 on, no whole percent is free. */
    for (size_t slot = 0; slot < width; slot += 8) {
        __m256 x = _mm256_min_ps(percent_wanted(&a, slot, request_a), nearly_full);
        __m256 y = _mm256_min_ps(percent_wanted(&b, slot, request_b), nearly_full);
        __m256i used = _mm256_add_epi32(_mm256_cvttps_epi32(x), _mm256_cvttps_epi32(y));
        __m256i mean_free = _mm256_srli_epi32(_mm256_sub_epi32(_mm256_set1_epi32(2 * 99), used), 1);
        if (G_UNLIKELY(!are_far_enough(_mm256_min_ps(distance_to_integer(x), distance_to_integer(y)))))
            mean_free = exact_allocations(slot, loads, 2, false);
        add_scaled_at(scores + slot, mean_free, factor);
    }
}

AVX2 static void allocation(int32_t *scores, size_t width, int32_t factor, const Load *loads, size_t n_loads,
                            bool favors_used)
{
    if (n_loads == 2 && !favors_used && loads[0].weight == loads[1].weight && loads[0].weight > 0) {
        least_allocated_pair(scores, width, factor, loads);
        return;
    }
    for (size_t slot = 0; slot < width; slot += 8)
        add_scaled_at(scores + slot, exact_allocations(slot, loads, n_loads, favors_used), factor);
}

AVX2 __attribute__((noinline)) static __m256i exact_balances(size_t slot, const Load *a, const Load *b)
{
    return _mm256_setr_m128i(exact_balance(slot, a, b), exact_balance(slot + 4, a, b));
}

AVX2 static void balance(int32_t *scores, size_t width, int32_t factor, Load a, Load b)
{
    const Load first = a, second = b; /* Their addresses go nowhere, so they stay in registers. */
    const __m256 full = _mm256_set1_ps(100);
    const float request_a = (float)a.request, request_b = (float)b.request;
    for (size_t slot = 0; slot < width; slot += 8) {
        __m256 x = _mm256_min_ps(percent_wanted(&first, slot, request_a), full);
        __m256 y = _mm256_min_ps(percent_wanted(&second, slot, request_b), full);
        __m256 estimate = full - magnitude(x - y) * 0.5F;
        __m256i score = _mm256_cvttps_epi32(estimate);
        /* A percentage of 0 may be a resource that the node lacks. */
        if (G_UNLIKELY(!are_far_enough(_mm256_min_ps(distance_to_integer(estimate), _mm256_min_ps(x, y)))))
            score = exact_balances(slot, &a, &b);
        add_scaled_at(scores + slot, score, factor);
    }
}

AVX2 static inline __m256 percents_at(const float (*corner)[AXES][KERNEL_STRIDE], Figure figure, Axis axis,
                                      float request)
{
    return add_product(_mm256_loadu_ps(corner[figure][axis]), _mm256_loadu_ps(corner[FIGURE_PER_UNIT][axis]), request);
}

/* For estimates that were raised by TOO_CLOSE, and so are in doubt where they lie just above their floor. */
AVX2 static inline __m256 floor_noting(__m256 raised, __m256 *leeway)
{
    __m256 whole = _mm256_floor_ps(raised);
    *leeway = _mm256_min_ps(*leeway, raised - whole);
    return whole;
}

AVX2 static inline uint64_t signs(__m256 lanes)
{
    return (uint64_t)_mm256_movemask_ps(lanes);
}

AVX2 static inline __m256i weighted_sum(const RoughFormula *formula, __m256 for_allocation, __m256 for_balance)
{
    return _mm256_add_epi32(
        _mm256_mullo_epi32(_mm256_cvttps_epi32(for_allocation), _mm256_set1_epi32(formula->allocation_factor)),
        _mm256_mullo_epi32(_mm256_cvttps_epi32(for_balance), _mm256_set1_epi32(formula->balance_factor)));
}

AVX2 static uint64_t rate(int32_t *restrict scores, size_t n, const Estimates *nodes, const RoughFormula *formula)
{
    const __m256 full = _mm256_set1_ps(100), origin = _mm256_set1_ps((formula->favors_used ? 0 : 100) + TOO_CLOSE);
    const float direction = formula->favors_used ? 1 : -1;
    const size_t stride = nodes->stride;
    uint64_t doubtful = 0;
    for (size_t i = 0; i < n; i += KERNEL_STRIDE) {
        __m256 mean = _mm256_set1_ps(BOUND_MARGIN), leeway = full, per_unit[AXES], used[AXES];
#pragma GCC unroll 2
        for (Axis axis = 0; axis < AXES; axis++) {
            const float *figures = nodes->axes[axis] + i;
            per_unit[axis] = _mm256_loadu_ps(figures + FIGURE_PER_UNIT * stride);
            __m256 padded = add_product(_mm256_loadu_ps(figures + FIGURE_SCORED * stride), per_unit[axis],
                                        formula->padded_requests[axis]);
            __m256 plain = add_product(_mm256_loadu_ps(figures + FIGURE_REQUESTED * stride), per_unit[axis],
                                       formula->requests[axis]);
            __m256 part = floor_noting(add_product(origin, _mm256_min_ps(padded, full), direction), &leeway);
            mean = add_product(mean, part, formula->shares[axis]);
            used[axis] = _mm256_min_ps(plain, full);
        }
        __m256 even = add_product(full + TOO_CLOSE, magnitude(used[AXIS_CPU] - used[AXIS_MEMORY]), -0.5F);
        __m256i total = weighted_sum(formula, mean, floor_noting(even, &leeway));
        /* A node that lacks a resource stands at 0%, which is in doubt, but it may score far more than that says. */
        __m256 lacks_one =
            _mm256_cmp_ps(_mm256_min_ps(per_unit[AXIS_CPU], per_unit[AXIS_MEMORY]), _mm256_setzero_ps(), _CMP_EQ_OQ);
        put(scores + i, _mm256_or_si256(total, _mm256_srli_epi32(_mm256_castps_si256(lacks_one), 1)));
        doubtful |= signs(leeway - 2 * TOO_CLOSE) << i;
    }
    return doubtful;
}

AVX2 static Lead lead_of(const int32_t *scores, uint64_t asked, int32_t least)
{
    const size_t end = BITSET_WORD - __builtin_clzll(asked);
    __m256i most = _mm256_setzero_si256();
    for (size_t i = 0; i < end; i += KERNEL_STRIDE)
        most = _mm256_max_epi32(most, _mm256_and_si256(get(scores + i), members((Bitset){&asked, 1}, i)));
    most = _mm256_max_epi32(most, _mm256_permute2x128_si256(most, most, 1));
    most = _mm256_max_epi32(most, _mm256_shuffle_epi32(most, _MM_SHUFFLE(1, 0, 3, 2)));
    most = _mm256_max_epi32(most, _mm256_shuffle_epi32(most, _MM_SHUFFLE(2, 3, 0, 1)));
    Lead lead = {_mm256_extract_epi32(most, 0)};
    for (size_t i = 0; lead.score >= least && i < end; i += KERNEL_STRIDE)
        lead.nodes |= signs(_mm256_castsi256_ps(_mm256_cmpeq_epi32(get(scores + i), most))) << i;
    lead.nodes &= asked;
    return lead;
}

AVX2 static void bound(int32_t *bounds, size_t n_boxes, const Boxes *boxes, const RoughFormula *formula)
{
    const RoughFormula own = *formula; /* No write to bounds can change this. */
    const __m256 zero = _mm256_setzero_ps(), full = _mm256_set1_ps(100);
    const __m256i highest = _mm256_set1_epi32(100 * (own.allocation_factor + own.balance_factor));
    for (size_t i = 0; i < n_boxes; i += KERNEL_STRIDE, boxes++) {
        __m256 mean = _mm256_set1_ps(BOUND_MARGIN), least[AXES], most[AXES], lacks_one = zero, is_too_full = zero;
#pragma GCC unroll 2
        for (Axis axis = 0; axis < AXES; axis++) {
            __m256 padded = percents_at(own.favors_used ? boxes->most : boxes->least, FIGURE_SCORED, axis,
                                        own.padded_requests[axis]);
            padded = _mm256_min_ps(padded, full);
            if (!own.favors_used)
                padded = full - padded;
            mean = add_product(mean, _mm256_floor_ps(padded + BOUND_MARGIN), own.shares[axis]);
            least[axis] = _mm256_min_ps(percents_at(boxes->least, FIGURE_REQUESTED, axis, own.requests[axis]), full);
            most[axis] = percents_at(boxes->most, FIGURE_REQUESTED, axis, own.requests[axis]);
            __m256 per_unit = _mm256_loadu_ps(boxes->least[FIGURE_PER_UNIT][axis]);
            lacks_one = _mm256_or_ps(lacks_one, _mm256_cmp_ps(per_unit, zero, _CMP_EQ_OQ));
            if (own.needs[axis] > 0) {
                __m256 needed = percents_at(boxes->least, FIGURE_REQUESTED, axis, own.needs[axis]);
                is_too_full = _mm256_or_ps(is_too_full, _mm256_cmp_ps(needed, full + BOUND_MARGIN, _CMP_GT_OQ));
            }
        }
        __m256 gap = _mm256_max_ps(least[AXIS_CPU] - most[AXIS_MEMORY], least[AXIS_MEMORY] - most[AXIS_CPU]);
        __m256i total = weighted_sum(&own, mean, add_product(full + BOUND_MARGIN, _mm256_max_ps(gap, zero), -0.5F));
        total = _mm256_blendv_epi8(total, highest, _mm256_castps_si256(lacks_one));
        put(bounds + i, _mm256_or_si256(total, _mm256_castps_si256(is_too_full)));
    }
}

AVX2 static inline void accumulate_four(double *sums, __m128i counts, __m128i mask, double factor, double offset)
{
    __m256d term = _mm256_cvtepi32_pd(counts) * factor + offset;
    term = _mm256_and_pd(term, _mm256_castsi256_pd(_mm256_cvtepi32_epi64(mask)));
    _mm256_storeu_pd(sums, _mm256_loadu_pd(sums) + term);
}

AVX2 static void accumulate(double *sums, Bitset nodes, const int32_t *counts, double factor, double offset)
{
    for (size_t slot = 0; slot < nodes.n_words * BITSET_WORD; slot += 8) {
        __m256i mask = members(nodes, slot), eight = get(counts + slot);
        accumulate_four(sums + slot, _mm256_castsi256_si128(eight), _mm256_castsi256_si128(mask), factor, offset);
        accumulate_four(sums + slot + 4, _mm256_extracti128_si256(eight, 1), _mm256_extracti128_si256(mask, 1), factor,
                        offset);
    }
}

/* Adding the double just below one half, and cutting, rounds a sum that is not negative as round() does. */
AVX2 static void round_sums(int32_t *column, size_t width, const double *sums)
{
    for (size_t slot = 0; slot < width; slot += 4) {
        __m256d raised = _mm256_loadu_pd(sums + slot) + 0x1.fffffffffffffp-2;
        _mm_storeu_si128((__m128i *)(column + slot), _mm256_cvttpd_epi32(raised));
    }
}

AVX2 static void add_on(int32_t *column, Bitset nodes, int32_t amount)
{
    for (size_t slot = 0; slot < nodes.n_words * BITSET_WORD; slot += 8)
        add_at(column + slot, _mm256_and_si256(members(nodes, slot), _mm256_set1_epi32(amount)));
}

AVX2 static void add_scaled(int32_t *column, size_t width, const int32_t *other, int32_t factor)
{
    for (size_t slot = 0; slot < width; slot += 8)
        add_scaled_at(column + slot, get(other + slot), factor);
}

AVX2 static Range range_of(const int32_t *column, Bitset nodes)
{
    const __m256i highest = _mm256_set1_epi32(INT32_MAX), lowest = _mm256_set1_epi32(INT32_MIN);
    __m256i least = highest, most = lowest;
    for (size_t i = 0; i < nodes.n_words; i++) {
        if (!nodes.words[i])
            continue;
#pragma GCC unroll 8
        for (size_t lane = 0; lane < BITSET_WORD; lane += 8) {
            size_t slot = i * BITSET_WORD + lane;
            __m256i mask = members(nodes, slot), eight = get(column + slot);
            least = _mm256_min_epi32(least, _mm256_blendv_epi8(highest, eight, mask));
            most = _mm256_max_epi32(most, _mm256_blendv_epi8(lowest, eight, mask));
        }
    }
    int32_t leasts[8], mosts[8];
    put(leasts, least);
    put(mosts, most);
    Range range = {INT32_MAX, INT32_MIN};
    for (size_t lane = 0; lane < 8; lane++)
        range = (Range){MIN(range.least, leasts[lane]), MAX(range.most, mosts[lane])};
    return range;
}

AVX2 static void keep_at_least(Bitset nodes, const int32_t *column, int32_t least)
{
    const __m256i wanted = _mm256_set1_epi32(least);
    for (size_t i = 0; i < nodes.n_words; i++) {
        if (!nodes.words[i])
            continue;
        uint64_t below = 0;
#pragma GCC unroll 8
        for (size_t lane = 0; lane < BITSET_WORD; lane += 8) {
            __m256i is_below = _mm256_cmpgt_epi32(wanted, get(column + i * BITSET_WORD + lane));
            below |= (uint64_t)_mm256_movemask_ps(_mm256_castsi256_ps(is_below)) << lane;
        }
        nodes.words[i] &= ~below;
    }
}

AVX2 static void slice(Bitset nodes, const int32_t *column, size_t digit)
{
    const __m256i to_sign = _mm256_set1_epi32(31 - (int)digit);
    for (size_t i = 0; i < nodes.n_words; i++) {
        uint64_t word = 0;
#pragma GCC unroll 8
        for (size_t lane = 0; lane < BITSET_WORD; lane += 8) {
            __m256i shifted = _mm256_sllv_epi32(get(column + i * BITSET_WORD + lane), to_sign);
            word |= (uint64_t)_mm256_movemask_ps(_mm256_castsi256_ps(shifted)) << lane;
        }
        nodes.words[i] = word;
    }
}

const Kernels *kernels_fastest(void)
{
    static const Kernels avx2_kernels = {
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
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? &avx2_kernels : &portable_kernels;
}

#endif
