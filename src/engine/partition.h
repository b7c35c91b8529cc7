/* A set of nodes, cut into cells of nodes that a rule cannot tell apart. The rule is then asked about one node of each
 * cell. Thousands of nodes mostly make a handful of cells: a few zones, with a peer on the node or without. */
#pragma once
#include "engine/tally.h"

enum { MOST_CELLS = 64 };

typedef struct {
    Arena *arena;
    Bitset items[MOST_CELLS]; /* None is empty. */
    size_t n;
    Bitset spare;     /* For the next cut. It may have no words. */
    bool is_too_fine; /* It took more cells than that, and those that it has mean nothing. */
} Partition;

/* One cell, which is a copy of nodes. They must not be empty. */
void partition_begin(Partition *partition, Bitset nodes, Arena *arena);

/* Each parts the nodes that differ: in being members, in their number, or in their domain's count. */
void partition_by_set(Partition *partition, Bitset nodes);
void partition_by_group(Partition *partition, const Group *group);
void partition_by_planes(Partition *partition, const Planes *planes);
void partition_by_tally(Partition *partition, Tally *tally);
