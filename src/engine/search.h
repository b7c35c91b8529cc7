/* The tuned path: the feasible nodes and the best of them, by sets and columns, with what earlier pods worked out. */
#pragma once
#include "engine/cycle.h"

Bitset search_feasible(Cycle *cycle);

/* The nodes that pass the filters that no pod's coming or going can change. Do not change the set. */
Bitset search_allowed(Cycle *cycle);

/* The sum of each feasible node's weighted scores, less what all of them get alike.
 * NULL when the weights are too large for a column. */
const int32_t *search_totals(Cycle *cycle, Bitset feasible);

/* Keeps the feasible nodes that have the highest total. */
void search_keep_best(Cycle *cycle, Bitset feasible);
