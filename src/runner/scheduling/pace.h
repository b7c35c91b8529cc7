/* Holds work that can wait to a share of the time. A zeroed Pace has all of its credit. */
#pragma once
#include "base/instant.h"

typedef struct {
    Duration paid_at; /* When the work done so far will have been rested for. */
} Pace;

typedef struct {
    int one_in;      /* The share. */
    Duration credit; /* The work that may be done with no rest, after a long one. */
} Allowance;

static inline Duration pace_ready_at(const Pace *pace, Allowance allowance)
{
    return pace->paid_at - allowance.credit * allowance.one_in;
}

static inline void pace_charge(Pace *pace, Allowance allowance, Duration began, Duration ended)
{
    pace->paid_at = MAX(pace->paid_at, began) + (ended - began) * allowance.one_in;
}
