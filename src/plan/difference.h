/* What happened to a world since its latest world_mark. It costs only what was touched, so it can be asked after each
 * of ten thousand trials. It lives in its arena, and borrows from the world until that mark is undone. */
#pragma once
#include "plan/outcome.h"

/* Named as a WorkloadOutcome is. A pod with no owner is its own workload, of the kind "Pod". */
typedef struct {
    const char *namespace, *kind, *name;
    int64_t desired;
    int64_t ready_before, lowest_ready, ready;
    int64_t pending_before, pending;
    const char *reason; /* Why it is short of desired or its rollout is stuck, or NULL. */
    bool cannot_create; /* Admission refuses its pods or claims. */
    bool is_gone;       /* It was deleted, or is a bare pod that was removed. */
} WorkloadChange;

typedef struct {
    SPAN(WorkloadChange) workloads; /* Those whose pods, template or size changed, by namespace, kind and name. */
    Removals removed;               /* Each also knows its replacement, if it has one. */
    Pods placed;                    /* Bound since the mark and still there, in that order. */
    Pods pending;                   /* Pending now, and not at the mark. engine_message says why. */
    Blockages blocked;
    Notes notes; /* Such as a loop that never settles. */
} Difference;

const Difference *difference_since_mark(World *world, Arena *arena);

/* The order of WorkloadChanges, for qsort and bsearch. */
int difference_compare_workloads(const void *a, const void *b);
