/* A Job runs pods until enough have succeeded, or too many have failed. */
#pragma once
#include "api/workload.h"

/* How many pods it should have running, going by its status. */
int64_t job_desired(const Workload *job);
