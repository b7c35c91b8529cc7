/* What engine.c shares with message.c, explain.c and the engine's tests. */
#pragma once
#include "engine/cycle.h"

struct Engine {
    const SchedulerConfig *config;
    Cluster *cluster;
    Arena scratch; /* For the current cycle. */
};

/* Ends the last cycle and begins one for pod, unless it has to wait for a gate or is not modelled. Then it returns
 * false, and sets *kind and, if note is not NULL, *note. */
bool engine_begin(Engine *engine, const Pod *pod, Cycle *cycle, DecisionKind *kind, const char **note);

/* As engine_decide. *tied gets the nodes that it drew from, unless it took the pod's nominated node. */
Decision engine_run(Cycle *cycle, Rng *rng, Arena *arena, Bitset *tied);

/* Whether what holds for this pod holds for each of its shape. */
bool cycle_speaks_for_shape(const Cycle *cycle);

/* kube-scheduler's message for a cycle in which no node is feasible. */
const char *message_of_failure(Cycle *cycle, bool preemption_helps);
