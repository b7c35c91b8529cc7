/* Going over all the pods of a workload, as its status takes. The more they are, the longer it rests between two such
 * passes, so that a pass is paid for by time and not by each change of a pod. */
#pragma once
#include "control/controller.h"

/* Whether a pass may be made now; if it must wait, the key is reconciled again when it may. workload may be NULL.
 * others is how many more objects than its pods the pass goes over. */
bool census_is_due(Pass *pass, const Workload *workload, size_t others);

/* In any order, and less those of an earlier workload of its name. */
Pods census_pods(Pass *pass, const Workload *workload);

/* As pass_finds_available, but a terminating pod counts for as long as it is Ready. */
bool census_finds_available(Pass *pass, const Workload *workload, const Pod *pod);
