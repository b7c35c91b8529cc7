/* What one sweep of a namespace left behind, and the conditions that tell of it. */
#pragma once
#include "base/span.h"
#include "doc/value.h"

typedef struct {
    const char *name;
    int64_t count;
} Remnant;

typedef SPAN(Remnant) Remnants;

/* A zeroed one is empty. */
typedef struct {
    Remnants resources, finalizers;
    const char *discovery_error; /* Or NULL. */
    const char *errors;          /* Joined, or NULL. */
    int64_t n_errors;
} Remains;

/* Counts the items of a list. resource is as "pods." or "jobs.batch". */
void remains_add_list(Arena *arena, Remains *remains, const char *resource, const Value *list);
void remains_add_error(Arena *arena, Remains *remains, const char *message);

static inline bool remains_are_none(const Remains *remains)
{
    return remains->resources.n == 0 && !remains->errors && !remains->discovery_error;
}

/* Brings a namespace's status.conditions up to date. Returns whether that changed them. */
bool remains_write_conditions(Arena *arena, Remains *remains, Value *namespace, Instant now);
