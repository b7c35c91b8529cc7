/* The Pending pods of an outcome, with replicas folded so that each story is told once. */
#pragma once
#include "plan/outcome.h"

/* Pods that wait for the same reason, and either share a controller or agree in namespace, labels and spec. */
typedef struct {
    Pods pods;                       /* The first stands for all. */
    const WorkloadOutcome *workload; /* NULL for pods with no controller. */
    const char *message;
    DecisionKind decision;
} PendingGroup;

typedef SPAN(PendingGroup) PendingGroups;

/* In the order of each group's first pod. */
PendingGroups pending_groups(const Outcome *outcome, Arena *arena);
