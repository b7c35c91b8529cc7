/* A Deployment moves its replicas from the ReplicaSets of old templates to that of its own. */
#pragma once
#include "control/controller.h"
#include "control/documents.h"

#define REASON_SET_NOT_CREATED "ReplicaSetCreateError"
#define SET_NOT_CREATED "Failed to create new replica set \"%s\": "

/* The oldest of its ReplicaSets that has its template, or NULL. */
const Workload *deployment_current_set(const Catalog *catalog, const Workload *deployment);

/* What such a ReplicaSet will be called. */
VersionName deployment_next_set(const Pass *pass, const Workload *deployment);

/* In pods. Both are 0 for Recreate. */
int64_t deployment_max_surge(const Workload *deployment);
int64_t deployment_max_unavailable(const Workload *deployment);
