/* The loops that run over every node. Each has an AVX2 form and a portable twin, which give the same scores.
 * A column has a number for each slot, and is as long as the Bitset beside it. */
#pragma once
#include "base/bitset.h"

/* The resource kernels are exact for amounts from 0 up to this, for which a double tells every percentage apart. */
#define KERNEL_LARGEST_ALLOCATABLE (INT64_C(1) << 45)
#define KERNEL_LARGEST_REQUEST (INT64_C(1) << 61)

enum { KERNEL_STRIDE = 8 }; /* A width is a multiple of this. */

/* One resource, as it would stand with the pod added. */
typedef struct {
    const int64_t *allocatable, *requested;
    int64_t request;
    int32_t weight;
    /* The same in percent of allocatable, roughly: both 0 where the node has none. */
    const float *percent_per_unit, *percent_requested;
} Load;

static inline float percent_per_unit(int64_t allocatable)
{
    return allocatable > 0 ? 100 / (float)allocatable : 0;
}

typedef struct {
    int32_t least, most;
} Range;

typedef enum { AXIS_CPU, AXIS_MEMORY, AXES } Axis;

/* The resource scores of one pod, where they are the kernels' and look at nothing but cpu and memory. */
typedef struct {
    int32_t allocation_factor, balance_factor; /* Neither is negative. */
    bool favors_used;
    int32_t weights[AXES];         /* For the allocation score. */
    int64_t padded_requests[AXES]; /* The same. */
    int64_t requests[AXES];        /* For the balance score. */
    int64_t needs[AXES];           /* What each node that is asked about is known to have room for. */
} Formula;

/* All that a formula reads of a node. */
typedef struct {
    int64_t allocatable[AXES], requested[AXES], scored[AXES];
} Point;

static inline bool points_equal(const Point *a, const Point *b)
{
    int64_t difference = 0;
    for (Axis axis = 0; axis < AXES; axis++) {
        difference |= (a->allocatable[axis] ^ b->allocatable[axis]) | (a->requested[axis] ^ b->requested[axis]) |
                      (a->scored[axis] ^ b->scored[axis]);
    }
    return difference == 0;
}

int32_t formula_score(const Formula *formula, const Point *point);

/* A formula as the kernels take it. */
typedef struct {
    int32_t allocation_factor, balance_factor;
    bool favors_used;
    float shares[AXES]; /* Of the sum of the weights. */
    float padded_requests[AXES], requests[AXES], needs[AXES];
} RoughFormula;

RoughFormula formula_roughly(const Formula *formula);

/* The estimates of a resource, in percent: of one unit, of what is requested, and of the same padded. */
typedef enum { FIGURE_PER_UNIT, FIGURE_REQUESTED, FIGURE_SCORED, FIGURES } Figure;

typedef struct {
    float of[FIGURES][AXES];
} Figures;

static inline Figures figures_of_point(const Point *point)
{
    Figures figures;
    for (Axis axis = 0; axis < AXES; axis++) {
        float per_unit = percent_per_unit(point->allocatable[axis]);
        figures.of[FIGURE_PER_UNIT][axis] = per_unit;
        figures.of[FIGURE_REQUESTED][axis] = (float)point->requested[axis] * per_unit;
        figures.of[FIGURE_SCORED][axis] = (float)point->scored[axis] * per_unit;
    }
    return figures;
}

#define EACH_FIGURE(figure, axis) \
    _Pragma("GCC unroll 3") for (Figure figure = 0; (figure) < FIGURES; (figure)++) \
        _Pragma("GCC unroll 2") for (Axis axis = 0; (axis) < AXES; (axis)++)

/* Those of several nodes: for each axis, a column for each figure. The columns lie stride apart. */
typedef struct {
    const float *axes[AXES];
    size_t stride;
} Estimates;

/* The highest of some scores, and a bit for each node that has it. */
typedef struct {
    int32_t score;
    uint64_t nodes;
} Lead;

/* The ranges that they take in each of several sets of nodes. */
typedef struct {
    float least[FIGURES][AXES][KERNEL_STRIDE], most[FIGURES][AXES][KERNEL_STRIDE];
} Boxes;

/* A bound is worked out in single precision, which is off by less than 5e-5. This keeps it a bound. */
#define BOUND_MARGIN 1e-3F

typedef struct {
    /* Keeps the nodes that have room for the request. */
    void (*keep_fitting)(Bitset nodes, Load load);
    /* Each adds factor times a score. The first's is the weighted mean of the percentages that are used, or free. */
    void (*allocation)(int32_t *scores, size_t width, int32_t factor, const Load *loads, size_t n_loads,
                       bool favors_used);
    void (*balance)(int32_t *scores, size_t width, int32_t factor, Load a, Load b);
    /* Each of these two is for up to 64 nodes, and reads and writes whole strides. The first returns the nodes whose
     * score the estimates cannot tell, and for which it writes a bound. For the second, asked must not be 0. */
    uint64_t (*rate)(int32_t *scores, size_t n, const Estimates *nodes, const RoughFormula *formula);
    /* Below least, it gives no nodes. No score is negative. */
    Lead (*lead)(const int32_t *scores, uint64_t asked, int32_t least);
    /* For each of n_boxes, a multiple of KERNEL_STRIDE: no node in it scores more. -1 where none meets the needs. */
    void (*bound)(int32_t *bounds, size_t n_boxes, const Boxes *boxes, const RoughFormula *formula);

    /* sums += counts * factor + offset on nodes; then, from those sums, the nearest integers. */
    void (*accumulate)(double *sums, Bitset nodes, const int32_t *counts, double factor, double offset);
    void (*round)(int32_t *column, size_t width, const double *sums);

    void (*add_on)(int32_t *column, Bitset nodes, int32_t amount);
    void (*add_scaled)(int32_t *column, size_t width, const int32_t *other, int32_t factor);

    Range (*range)(const int32_t *column, Bitset nodes);
    void (*keep_at_least)(Bitset nodes, const int32_t *column, int32_t least);
    /* Makes nodes those whose number has this binary digit set. */
    void (*slice)(Bitset nodes, const int32_t *column, size_t digit);
} Kernels;

extern const Kernels portable_kernels;

/* AVX2 where the processor has it, and FMA. */
const Kernels *kernels_fastest(void);

/* For one node; what the kernels and the plain rules have in common. */
static inline int64_t load_used(Load load, size_t slot)
{
    return MIN(load.requested[slot] + load.request, load.allocatable[slot]);
}

static inline bool load_fits(Load load, size_t slot)
{
    return load.request <= load.allocatable[slot] - load.requested[slot];
}

int64_t load_allocation_score(const Load *loads, size_t n_loads, size_t slot, bool favors_used);
int64_t load_balance_score(const Load *loads, size_t n_loads, size_t slot);
