/* What the end of one pod means to its Job. These read a pod's details, so they are for a live cluster only. */
#pragma once
#include "control/controller.h"

typedef enum { RULING_COUNT, RULING_IGNORE, RULING_FAIL_INDEX, RULING_FAIL_JOB } Ruling;

typedef struct {
    const Pod *pod;
    int64_t index;
    bool has_succeeded;
    Instant at;
    Ruling ruling;                      /* Of podFailurePolicy. */
    const char *ground;                 /* The rule that it matched, in words; or NULL. */
    int64_t failures, ignored_failures; /* Of the pods that had its index before it. */
} Ending;

/* It has succeeded or failed. A terminating pod counts as failed unless the Job waits to see how it ends. */
bool job_pod_has_ended(const Workload *job, const Pod *pod);

/* policy is the Job's podFailurePolicy, or NULL. */
Ending job_ending(Arena *arena, const Workload *job, const Value *policy, const Pod *pod);

/* Writes into a new pod how often its index has failed. predecessor may be NULL. */
void job_pass_on_failures(Arena *arena, Value *pod, const Ending *predecessor);

/* Of all its containers. */
int64_t job_pod_restarts(Arena *arena, const Pod *pod);

/* The failures since the last success, for the back-off. */
void job_streak_add(Memory *streak, const Ending *ending);
