/* A number for each node, kept as one set of nodes for each binary digit. The highest number among any set of nodes,
 * and the nodes that have it, then take a few operations on sets, and no walk over the nodes. */
#pragma once
#include "engine/group.h"

typedef struct {
    uint64_t *words; /* On the heap. */
    size_t n_words;  /* In each plane. */
    size_t n;        /* It grows with the numbers. A negative one takes all 32, in two's complement. */
} Planes;

/* Every node has 0. */
static inline Planes planes_new(size_t width)
{
    return (Planes){.n_words = width / BITSET_WORD};
}

void planes_clear(Planes *planes);

/* The nodes whose number has this digit set. */
static inline Bitset planes_at(const Planes *planes, size_t digit)
{
    return (Bitset){planes->words + digit * planes->n_words, planes->n_words};
}

int32_t planes_get(const Planes *planes, size_t slot);
void planes_set(Planes *planes, size_t slot, int32_t number);

/* For a group whose nodes all have the number `from`. */
void planes_change(Planes *planes, const Group *group, int32_t from, int32_t to);

void planes_read_column(Planes *planes, const Kernels *kernels, const int32_t *column);

/* Each keeps, of nodes, those with the highest or the lowest number, and returns it. nodes must not be empty. */
int32_t planes_keep_highest(const Planes *planes, Bitset nodes);
int32_t planes_keep_lowest(const Planes *planes, Bitset nodes);

/* The slots whose number is more than limit, where none is negative. */
Bitset planes_above(const Planes *planes, int64_t limit, Arena *arena);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Planes, planes_clear)
