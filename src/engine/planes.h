/* A number for each node, kept as one set of nodes for each binary digit. The highest number among any set of nodes,
 * and the nodes that have it, then take a few operations on sets, and no walk over the nodes. */
#pragma once
#include "engine/group.h"

typedef struct {
    uint64_t *words; /* On the heap. */
    size_t n_words;  /* In each plane. */
    size_t n;        /* It grows with the numbers. A negative one takes all 32, in two's complement. */

    /* Questions tend to be about one number again and again. Its two sets answer them without a look at the planes. */
    int32_t mark;
    Bitset at_mark, above_mark; /* No words while there is no mark. */
    size_t n_above_mark;
    int32_t last_interest;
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

/* Quicker, for a caller that knows the number that the node has. */
void planes_move(Planes *planes, size_t slot, int32_t from, int32_t to);

/* For a group whose nodes all have the number `from`. */
void planes_change(Planes *planes, const Group *group, int32_t from, int32_t to);

void planes_read_column(Planes *planes, const Kernels *kernels, const int32_t *column);

/* Each keeps, of nodes, those with the highest or the lowest number, and returns it. nodes must not be empty. */
int32_t planes_keep_highest(Planes *planes, Bitset nodes);
int32_t planes_keep_lowest(const Planes *planes, Bitset nodes);

/* Tells the planes that a question was about this number. If that keeps happening, it becomes the mark. */
void planes_note_interest(Planes *planes, int32_t number);

/* At least the digits in which the numbers of nodes differ. */
uint32_t planes_varying_digits(const Planes *planes, Bitset nodes);

typedef struct {
    Bitset at, above;
} PlaneComparison;

/* The slots that have this number, and those that have more, where none is negative. Both are only to be read, and
 * good until the planes are next used. */
PlaneComparison planes_compare(Planes *planes, int32_t number, Arena *arena);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Planes, planes_clear)
