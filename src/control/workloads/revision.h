/* The versions of a StatefulSet's or a DaemonSet's template. They are told apart by content, never by recomputing a
 * hash, so those that Kubernetes made serve as well as berth's. */
#pragma once
#include "control/controller.h"

/* The revision that holds the set's template, or NULL. Of several, the one that its status names, or the newest. */
const Revision *revision_current(const Catalog *catalog, const Workload *set);

/* The same, but asks for a revision where there is none. On a live cluster it also renumbers one that was rolled
 * back to, and is NULL until that is done. */
const Revision *revision_ensure(Pass *pass, const Workload *set);

/* Deletes the oldest beyond revisionHistoryLimit, but neither of the two, nor one that any of pods is made from. */
void revision_prune(Pass *pass, const Workload *set, Pods pods, const Revision *update, const Revision *current);

/* What controller-revision-hash holds on the pods of a revision. */
Symbol revision_label(const Revision *revision);

bool revision_made(const Revision *revision, const Pod *pod);
