/* A DaemonSet keeps one pod on each node that its template selects and tolerates. */
#pragma once
#include "api/catalog.h"
#include "api/node.h"
#include "api/workload.h"

/* What decides where its pods belong. */
typedef struct {
    Value *template; /* With the tolerations that every daemon pod gets. */
    const PodSpec *spec;
    const char *only_node; /* The template's nodeName, or "". */
} DaemonReach;

DaemonReach daemon_set_reach(Arena *arena, const Workload *set);
bool daemon_set_should_run(const DaemonReach *reach, const Node *node);

/* The node that a daemon pod is bound or held to, or NULL. */
Symbol daemon_pod_node(const Pod *pod);

/* A bound pod counts as older than any that is not. a may be NULL. */
const Pod *daemon_pod_elder(const Pod *a, const Pod *b);

/* The template has not been edited since the pod was made, though a newer API server may have filled in more of it. */
bool daemon_pod_is_of_generation(const Workload *set, const Pod *pod);

/* How many nodes should run its pod. Passes over all nodes. */
int64_t daemon_set_desired(const Catalog *catalog, const Workload *set);
