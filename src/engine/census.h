/* Counts the nodes by why they turn a pod away. Nodes that fail for the same reasons are judged as one. */
#pragma once
#include "engine/histogram.h"

typedef struct {
    Histogram reasons;
    Bitset blocked; /* The nodes where removing pods may help. */
} Census;

/* For a cycle in which no node is feasible. Sets cycle->objectors. */
Census census_take(Cycle *cycle);
