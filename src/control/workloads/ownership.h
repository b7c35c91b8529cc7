/* Who owns what: a workload adopts the orphans that its selector matches, and releases what it no longer does.
 * Owners are told by kind and name, not by uid, so that hand-written input need not invent any. On a live
 * cluster, a workload therefore waits until the garbage collector has deleted what an earlier one of its name left. */
#pragma once
#include "control/controller.h"

/* Marks the workloads that a change concerns: the object itself, its owners, and those that could adopt it. */
void ownership_observe(Control *control, const Object *before, const Object *after);

/* The first step of a workload's reconcile. Returns its roster; or NULL when the reconcile should end, as the workload
 * is gone or terminating, or has pods or ReplicaSets to adopt or release first. */
Roster *ownership_claim(Pass *pass, const Workload *workload);
