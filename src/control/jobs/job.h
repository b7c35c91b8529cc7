/* A Job runs pods until enough have succeeded, or too many have failed. */
#pragma once
#include "api/catalog.h"
#include "api/workload.h"

/* How many pods it should have running, going by its status. */
int64_t job_desired(const Workload *job);

/* Whether a live Job, which may be NULL, still has pods to run or to count. */
bool job_is_open(const Workload *job);

/* The open Job that the pod is of, or NULL. */
const Workload *job_tracking(const Catalog *catalog, const Pod *pod);
