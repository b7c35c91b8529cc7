/* How many more replicas of a workload fit, and what stops the next. They are found by making them: each passes
 * admission and the scheduler. The result lives in its arena and borrows nothing from the world. */
#pragma once
#include "plan/outcome.h"

typedef enum {
    LIMIT_NODES,        /* The next replica would be Pending. */
    LIMIT_QUOTA,        /* A ResourceQuota refuses it or its claim. */
    LIMIT_ADMISSION,    /* The API server refuses it for another reason, or the node that it names does. */
    LIMIT_CONTROLLER,   /* Its controller would not create it. */
    LIMIT_GATED,        /* It has scheduling gates. */
    LIMIT_NOT_MODELLED, /* berth cannot tell where it would go. */
    LIMIT_DAEMON_SET,   /* There is no count of replicas to raise. */
    LIMIT_MAX,          /* The search reached its bound. */
} LimitKind;

/* A rule that keeps the next replica off some nodes. */
typedef struct {
    PluginId plugin;
    const char *reason, *rule; /* As in an Objection. */
    const char *resource;      /* "cpu", "pods", "nvidia.com/gpu"; NULL for a rule about none. */
    size_t nodes;
} Obstacle;

typedef SPAN(Obstacle) Obstacles;

typedef struct {
    const char *node;
    int64_t replicas;
} Berthing;

typedef struct {
    WorkloadOutcome workload; /* As it stands, less its list of pods. A bare pod is of the kind "Pod". */
    int64_t more;
    SPAN(Berthing) nodes; /* Where they would go: those that take most first, then by name. */

    LimitKind limit;
    const char *message;  /* The scheduler's, the API server's or berth's words on the next replica. */
    Obstacles exhausted;  /* On the nodes that suit the workload. The most common first. */
    Obstacles unsuitable; /* On those that would not take it even if they were empty. */

    int64_t by_preemption; /* On top of more. */
    size_t victims;
    bool preemption_reached_max;

    Notes notes;
} Capacity;

typedef struct {
    const char *name;      /* In any spelling that target_named takes. */
    const char *namespace; /* That of -n, or NULL. */
    int64_t max;           /* The most replicas to add. */
} CapacityQuestion;

/* Settles world and leaves it so. NULL when the name is wrong, or settling ran into a limit. */
const Capacity *capacity_measure(World *world, const CapacityQuestion *question, Arena *arena, GError **error);
