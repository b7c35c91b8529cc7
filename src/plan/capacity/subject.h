/* What `berth capacity` is asked about, and how more of it are made. */
#pragma once
#include "plan/capacity/capacity.h"
#include "plan/world_state.h"

/* The arena holds all that it points at. */
typedef struct {
    WorkloadOutcome workload;
    Key key;
    const Pod *model;    /* NULL for a workload that can be scaled, and with a refusal. */
    const char *refusal; /* Why admission takes no pod from a Job's template, or NULL. */
} Subject;

/* Settles world. A pod or a ReplicaSet stands for the workload that controls it. */
bool subject_find(World *world, const CapacityQuestion *question, Arena *arena, Subject *subject, GError **error);
