/* A set of small numbers. A Bitset is a handle: pass it by value. Sets that meet in one call have the same size. */
#pragma once
#include "base/arena.h"

enum { BITSET_WORD = 64 };

typedef struct {
    uint64_t *words;
    size_t n_words;
} Bitset;

/* Its words are not set. They are aligned for vectors. */
static inline Bitset bitset_take(Arena *arena, size_t n_words)
{
    enum { ALIGNMENT = 32 };
    char *room = arena_take(arena, n_words * sizeof(uint64_t) + ALIGNMENT - sizeof(uint64_t));
    return (Bitset){(uint64_t *)(room + -(uintptr_t)room % ALIGNMENT), n_words};
}

static inline void bitset_clear(Bitset set)
{
    memset(set.words, 0, set.n_words * sizeof *set.words);
}

static inline void bitset_assign(Bitset set, Bitset other)
{
    memcpy(set.words, other.words, set.n_words * sizeof *set.words);
}

/* An empty set of numbers below size, a multiple of BITSET_WORD. */
static inline Bitset bitset_new(Arena *arena, size_t size)
{
    Bitset set = bitset_take(arena, size / BITSET_WORD);
    bitset_clear(set);
    return set;
}

static inline Bitset bitset_clone(Arena *arena, Bitset set)
{
    Bitset clone = bitset_take(arena, set.n_words);
    bitset_assign(clone, set);
    return clone;
}

static inline bool bitset_has(Bitset set, size_t number)
{
    return set.words[number / BITSET_WORD] >> number % BITSET_WORD & 1;
}

static inline void bitset_put(Bitset set, size_t number, bool is_member)
{
    uint64_t *word = &set.words[number / BITSET_WORD];
    *word = (*word & ~(UINT64_C(1) << number % BITSET_WORD)) | (uint64_t)is_member << number % BITSET_WORD;
}

/* The first word from this one on that has a member, or n_words. */
size_t bitset_next_word(Bitset set, size_t word);

/* The least member that is not below number, or SIZE_MAX. */
static inline size_t bitset_next(Bitset set, size_t number)
{
    size_t i = number / BITSET_WORD;
    uint64_t word = i < set.n_words ? set.words[i] & UINT64_MAX << number % BITSET_WORD : 0;
    if (!word) {
        i = bitset_next_word(set, i + 1);
        if (i == set.n_words)
            return SIZE_MAX;
        word = set.words[i];
    }
    return i * BITSET_WORD + __builtin_ctzll(word);
}

/* The loop may remove the member that it stands on. */
#define BITSET_EACH(number, set) \
    for (size_t number = bitset_next((set), 0); (number) != SIZE_MAX; (number) = bitset_next((set), (number) + 1))

static inline bool bitset_is_empty(Bitset set)
{
    return bitset_next(set, 0) == SIZE_MAX;
}

void bitset_drop_below(Bitset set, size_t number); /* Which must be below the size. */
void bitset_intersect(Bitset set, Bitset other);
void bitset_unite(Bitset set, Bitset other);
void bitset_subtract(Bitset set, Bitset other);

/* Moves the members of `from` that are in `among` to set. */
void bitset_move(Bitset set, Bitset from, Bitset among);

bool bitset_assign_common(Bitset set, Bitset a, Bitset b); /* Returns whether there is any. */
Bitset bitset_common(Arena *arena, Bitset a, Bitset b);

typedef enum { OVERLAP_NONE, OVERLAP_PART, OVERLAP_ALL } Overlap;

/* How much of set is in other. Of an empty set, none is. */
Overlap bitset_overlap(Bitset set, Bitset other);

/* As that, and `inside` becomes that part, which leaves set. */
Overlap bitset_cut(Bitset set, Bitset other, Bitset inside);

bool bitset_meets(Bitset a, Bitset b);
size_t bitset_count(Bitset set);

/* Counts no further than it must. */
bool bitset_exceeds(Bitset set, size_t count);

/* The member that has rank others below it. There must be one. */
size_t bitset_select(Bitset set, size_t rank);
