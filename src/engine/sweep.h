/* A pass over a set of nodes that rates each by a formula, and keeps nothing for the next pod. */
#pragma once
#include "engine/cluster.h"

/* Keeps those of nodes that score highest, and returns their score. Where none reaches floor, it returns less. */
int64_t sweep_keep_best(Cluster *cluster, const Formula *formula, Bitset nodes, int64_t floor, Arena *arena);
