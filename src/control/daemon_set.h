/* A DaemonSet keeps one pod on each node that its template selects and tolerates. */
#pragma once
#include "api/catalog.h"
#include "api/workload.h"

/* The node that a daemon pod is bound or held to, or NULL. */
Symbol daemon_pod_node(const Pod *pod);

/* How many nodes should run its pod. Passes over all nodes. */
int64_t daemon_set_desired(const Catalog *catalog, const Workload *set);
