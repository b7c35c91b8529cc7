/* Keeps which nodes turn a spec away for which reason. Each preemptor changes one node and needs a message of its own,
 * and so the next replica has only that node judged again. */
#pragma once
#include "engine/histogram.h"

/* For a cycle in which no node is feasible: adds the reasons of every node, and sets cycle->objectors.
 * Returns false, having done nothing, where the verdicts depend on more than the spec and the host. */
bool census_count(Cycle *cycle, Histogram *reasons);
