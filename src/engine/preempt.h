/* DefaultPreemption: which pods of lower priority would have to leave a node, and what harm that does. */
#pragma once
#include "engine/histogram.h"

/* What preempting on one node costs: less is better, in this order. */
typedef enum {
    HARM_BUDGETS_BROKEN,
    HARM_TOP_PRIORITY,
    HARM_PRIORITY_SUM,
    HARM_VICTIMS,
    HARM_TOP_AGE, /* Of the oldest victim of the top priority. */
    HARM_COUNT,
} HarmKind;

typedef struct {
    int64_t by[HARM_COUNT]; /* No victims: preemption does not help there. */
} Harm;

static inline int harm_compare(const Harm *a, const Harm *b)
{
    for (HarmKind kind = 0; kind < HARM_COUNT; kind++) {
        if (a->by[kind] != b->by[kind])
            return a->by[kind] < b->by[kind] ? -1 : 1;
    }
    return 0;
}

/* Why the pod may not preempt at all, in kube-scheduler's words; or NULL. */
const char *preempt_obstacle(Cycle *cycle);

/* Resets scratch. */
Harm preempt_harm(Cycle *cycle, const Host *host, Arena *scratch);

/* The pods that have to leave a node where preemption helps, most important first. */
Pods preempt_victims(Cycle *cycle, const Host *host, Arena *arena);

/* Where preemption does not help: counts the nodes by why not. Those that are not blocked are hopeless. */
Histogram preempt_reasons(Cycle *cycle, Bitset blocked);
