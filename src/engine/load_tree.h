/* The nodes, sorted into leaves of like size and like use of cpu and memory. The box around a leaf bounds what its
 * nodes can score for any requests. So a search for the best scores only a few leaves, and keeps nothing for the pod:
 * this is what places pods that are all different. */
#pragma once
#include "engine/cluster.h"

/* It follows the cluster's log of changes by itself, at each search. */
LoadTree *load_tree_new(const Cluster *cluster);
void load_tree_free(LoadTree *tree); /* Accepts NULL. */

/* Keeps those of nodes that score highest, and sets *best to their score. Where none reaches floor, that is less.
 * Returns false, and changes neither, where the bounds rule out so little that a pass over all nodes is quicker. */
bool load_tree_keep_best(LoadTree *tree, const Formula *formula, Bitset nodes, int64_t floor, int64_t *best,
                         Arena *arena);
