/* Scores the nodes that changed most lately. Their estimates are copied side by side, once for all the requests that
 * ask, so that the kernels can take them eight at a time. */
#pragma once
#include "engine/cluster.h"

/* Whether it is the quicker way for the changes since the first so many. */
bool recent_covers(const Cluster *cluster, uint64_t seen);

/* Returns the slot of each of those changes, and writes their scores and up to a stride more. Where a slot comes more
 * than once, its last score is the true one. */
Slots recent_scores(Cluster *cluster, const Formula *formula, uint64_t seen, int32_t *scores, Arena *arena);
