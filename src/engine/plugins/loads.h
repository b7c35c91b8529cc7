/* The resources that a resource score is taken over. */
#pragma once
#include "engine/plugin.h"

typedef struct {
    Load *items;
    size_t n;
    bool beyond_kernels;
} Loads;

Loads *loads_new(Cycle *cycle, size_t capacity);

/* Leaves out what does not count: an extended resource that the pod does not ask for. With is_padded, cpu and memory
 * count as PodSpec's scored amounts. */
void loads_add(Cycle *cycle, Loads *loads, Symbol resource, int32_t weight, bool is_padded);

/* The axis of the load tree that a load lies on, or AXES. */
Axis loads_axis(const Cluster *cluster, const Load *load);

/* Whether the load tree can score these. */
bool loads_suit_tree(const Cluster *cluster, const Loads *loads);
