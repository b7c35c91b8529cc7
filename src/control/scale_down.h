/* Which pods a workload gives up first. */
#pragma once
#include "control/controller.h"

/* Deletes count of the workload's active pods: unbound before Pending before unready, then the cheapest by
 * pod-deletion-cost, those on the most crowded nodes, and the youngest. */
void scale_down(Pass *pass, const Workload *workload, size_t count, Cause cause, const char *detail);
