/* A Deployment moves its replicas from the ReplicaSets of old templates to that of its own. */
#pragma once
#include "api/catalog.h"
#include "api/workload.h"

/* The oldest of its ReplicaSets that has its template, or NULL. */
const Workload *deployment_current_set(const Catalog *catalog, const Workload *deployment);

/* In pods. Both are 0 for Recreate. */
int64_t deployment_max_surge(const Workload *deployment);
int64_t deployment_max_unavailable(const Workload *deployment);
