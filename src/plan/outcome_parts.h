/* The parts of an outcome that have a file of their own. */
#pragma once
#include "plan/outcome.h"
#include "plan/world_state.h"

/* Needs the outcome's removals. */
void outcome_add_workloads(Outcome *outcome, const World *world, Arena *arena);

/* Needs its pods and workloads. */
void outcome_add_notes(Outcome *outcome, const World *world, Arena *arena);

/* How many pods a workload should have now. */
int64_t outcome_desired(const Catalog *catalog, const Workload *workload);

/* The Deployment of a ReplicaSet, if the catalog has it; else key itself. */
Key outcome_top_owner(const Catalog *catalog, Key key);
