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

/* What a note calls key's top owner. */
const char *outcome_subject(const Catalog *catalog, Key key, Arena *arena);

/* The world's record from an entry on, judged on the present state. */
Removals outcome_removals(const World *world, size_t first, Arena *arena);
Blockages outcome_blockages(const World *world, size_t first, Arena *arena);

/* What has become of a pod, or NULL if it is gone. */
const Pod *outcome_pod_now(const Catalog *catalog, const Pod *pod);

/* A workload, in figures. */
typedef struct {
    const Workload *workload; /* NULL when the input lacks it. */
    int64_t pods, outdated;   /* Unfinished ones. */
    int64_t terminating;
    WorkloadOutcome outcome;
} Standing;

/* How many of a workload's pods are of an earlier template. */
int64_t outcome_count_outdated(const Catalog *catalog, const Workload *workload);

/* Sets the outcome's reason from the figures. It does not read the list of pods. */
void outcome_explain(const World *world, Standing *row, Arena *arena);

/* False, with an error, when settling ran into the limit on pods. */
bool outcome_check_size(const World *world, Arena *arena, GError **error);
