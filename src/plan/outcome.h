/* What became of a world, for the reports. It lives in its arena, and borrows from the world until that changes. */
#pragma once
#include "plan/world.h"

typedef struct {
    const Pod *pod;      /* Its node is empty if it is Pending. */
    const char *message; /* Why it is Pending, judged on the final state. NULL for a placed pod. */
    DecisionKind decision;
} PodOutcome;

typedef struct {
    const Node *node;
    size_t pods; /* Unfinished ones. */
} NodeOutcome;

/* A workload with no controller of its own, or the owner, absent from the input, of some pods. */
typedef struct {
    const char *namespace, *kind, *name;
    int64_t desired, ready, pending;
    Pods pods;          /* Its unfinished ones. */
    const char *reason; /* Why it is short of desired or its rollout is stuck, or NULL. */
    bool only_waits;    /* The reason says no more than that some pods are Pending. */
    bool cannot_create; /* Admission refuses its pods or claims. */
} WorkloadOutcome;

typedef struct {
    const Pod *pod;     /* As it last stood. */
    const char *cause;  /* "Preemption", "TaintEviction", "NodeAdmission", "Rollout", "ScaleDown", ... */
    const char *detail; /* Who preempted it, which taint, the node's refusal; or "". */
    int64_t after_seconds;
    bool replaced;          /* False only where this loses a pod that nobody asked to lose. */
    const Pod *replacement; /* The pod in its place, bound or Pending, or NULL. Only a what-if step tells. */
    const char *step;       /* In the outcome of a Rehearsal, the step that removed it; else NULL. */
} Removal;

typedef SPAN(Removal) Removals;

typedef enum {
    BLOCKED_BY_BUDGET,
    BLOCKED_BY_SEVERAL_BUDGETS,
    BLOCKED_FOR_A_FLAG,  /* kubectl refuses to drain the node. */
    BLOCKED_TERMINATING, /* The pod never goes, as its node does not answer. */
} BlockageKind;

typedef struct {
    const char *step;
    const Pod *pod;
    const char *reason;
    BlockageKind kind;
    const char *budget; /* The name of the budget, or of the first of several, in the pod's namespace; or "". */
} Blockage;

typedef SPAN(Blockage) Blockages;

/* What the plan does not cover, or could not finish. */
typedef struct {
    const char *subject; /* "default/CronJob/backup", or "". */
    const char *message;
    bool is_bad_news; /* A loop that never settles is; a CronJob that berth does not run is not. */
} Note;

typedef SPAN(Note) Notes;

typedef struct {
    size_t scheduled, pending;
    SPAN(PodOutcome) pods;           /* Those placed and still there, in that order; then the Pending ones. */
    SPAN(NodeOutcome) nodes;         /* In the order of the input. */
    SPAN(WorkloadOutcome) workloads; /* By namespace, kind and name. */
    Removals removed;
    Blockages blocked;
    Notes notes;
} Outcome;

/* Fails only when settling ran into a limit, such as the pods of one run. */
const Outcome *outcome_new(World *world, Arena *arena, GError **error);

/* Whether the exit status is 1. */
bool outcome_is_bad_news(const Outcome *outcome);
