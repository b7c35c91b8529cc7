/* The rules of the eviction API: whether the disruption budgets let a pod go now. */
#pragma once
#include "api/catalog.h"
#include "api/policy.h"

typedef enum {
    EVICTION_FREE,      /* Delete the pod. */
    EVICTION_CHARGED,   /* Take one from the budget's disruptionsAllowed, then delete the pod. */
    EVICTION_REFUSED,   /* 429: it may be allowed later. */
    EVICTION_AMBIGUOUS, /* 500: several budgets select the pod. */
} EvictionVerdict;

typedef struct {
    EvictionVerdict verdict;
    const Budget *budget; /* The first that has a say, or NULL. */
    const char *refusal;  /* NULL when the pod may go. */
} Eviction;

/* Goes by each budget's status, and changes nothing. */
Eviction eviction_judge(const Catalog *catalog, const Pod *pod, Arena *arena);
