/* Which pods a workload gives up first. */
#pragma once
#include "control/controller.h"

/* The first count of some active pods of the workload: unbound before Pending before unready, then the cheapest by
 * pod-deletion-cost, those on the most crowded nodes, and the youngest. */
Pods scale_down_choose(Pass *pass, const Workload *workload, Pods pods, size_t count);

/* Deletes count of all its active pods, chosen so. */
void scale_down(Pass *pass, const Workload *workload, size_t count, Cause cause, const char *detail);
