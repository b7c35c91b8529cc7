/* The table of workloads in a plan. */
#pragma once
#include "report/story.h"

/* Pods with no controller have a row each, or one for a namespace that has many. Of very many rows a brief page keeps
 * those in trouble, and then those that the plan changed. */
void workloads_print(const Story *story, const Outcome *outcome);
