/* The kinds that could not be read from a cluster, and what an answer loses by each. */
#pragma once
#include "api/object.h"
#include "doc/fault.h"

typedef enum { GAP_FORBIDDEN, GAP_NOT_SERVED } GapCause;

typedef struct {
    Kind kind;
    GapCause cause;
    const char *namespace; /* The one that was read in spite of it, or NULL. */
} Gap;

typedef SPAN(Gap) Gaps;

/* Adds a warning for each, or one for all that were read in a single namespace. */
void gaps_warn(Gaps gaps, Faults *faults);
