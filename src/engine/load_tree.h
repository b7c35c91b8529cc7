/* The nodes, arranged so that those of like size and like use of cpu and memory lie together. Each branch knows the
 * range of its nodes, which bounds what they can score for any requests. So a search for the best scores a few leaves,
 * and keeps nothing for the pod: this is what places pods that are all different. */
#pragma once
#include "engine/cluster.h"

typedef enum { AXIS_CPU, AXIS_MEMORY, AXES } Axis;

/* The resource scores of one pod, where they are the kernels' and look at nothing but cpu and memory. */
typedef struct {
    int32_t allocation_factor, balance_factor; /* Neither is negative. */
    bool favors_used;
    int32_t weights[AXES];         /* For the allocation score. */
    int64_t padded_requests[AXES]; /* The same. */
    int64_t requests[AXES];        /* For the balance score. */
    int64_t needs[AXES];           /* What each node that is asked about is known to have room for. */
} Formula;

/* It follows the cluster's log of changes by itself, at each search. */
LoadTree *load_tree_new(const Cluster *cluster);
void load_tree_free(LoadTree *tree); /* Accepts NULL. */

/* Keeps those of nodes that score highest, and returns the score. Where none reaches floor, it returns less. */
int64_t load_tree_keep_best(LoadTree *tree, const Formula *formula, Bitset nodes, int64_t floor, Arena *arena);
