/* What `kubectl rollout history` and `undo` read: a Deployment's ReplicaSets, with their revisions and annotations. */
#pragma once
#include "control/controller.h"

/* The highest revision among its ReplicaSets but one, which may be NULL. */
int64_t history_last_revision(const Catalog *catalog, const Workload *deployment, const Workload *but);

/* Gives a new ReplicaSet the Deployment's annotations, kubernetes.io/change-cause among them. */
void history_annotate_new(Arena *arena, const Workload *deployment, Value *set);

/* Makes current the latest revision, as it is not after a rollback, and keeps it in step with the Deployment. */
void history_update(Pass *pass, const Workload *deployment, const Workload *current);

bool history_was_rolled_back_to(Arena *arena, const Workload *set);

/* Deletes the oldest empty ReplicaSets beyond revisionHistoryLimit. */
void history_prune(Pass *pass, const Workload *deployment, const Workload *current);
