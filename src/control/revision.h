/* The versions of a StatefulSet's or a DaemonSet's template. They are told apart by content, never by recomputing a
 * hash, so those that Kubernetes made serve as well as berth's. */
#pragma once
#include "control/controller.h"

/* The newest revision that holds the set's template, or NULL. */
const Revision *revision_current(const Catalog *catalog, const Workload *set);

/* The same, but asks for a revision where there is none. */
const Revision *revision_ensure(Pass *pass, const Workload *set);

/* What controller-revision-hash holds on the pods of a revision. */
Symbol revision_label(const Revision *revision);

bool revision_made(const Revision *revision, const Pod *pod);
