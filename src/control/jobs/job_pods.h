/* The pods of a Job, in a plan and on a live cluster alike. */
#pragma once
#include "control/controller.h"

/* Its completion index, or -1 if it has none that the Job has. */
int64_t job_pod_index(const Workload *job, const Pod *pod);

/* What sets the pod of one index apart from the others. */
Value *job_index_variant(Arena *arena, const Workload *job, int64_t index);

/* variants is NULL, or has one for each pod. */
void job_create_pods(Pass *pass, const Workload *job, size_t count, const Value *variants);

/* How many pods should be running. With no completions given, the first success starts no more and stops none. */
int64_t job_pods_wanted(const Workload *job, int64_t succeeded, int64_t active);
bool job_has_enough(const Workload *job, int64_t succeeded);

/* When a pod may follow the latest of so many failures in a row. */
Instant job_backoff_end(Instant latest, int64_t failures);
