#include "base/bitset.h"

/* The baseline of x86-64 has no instruction for this, so pick one at load time. */
#if defined(__x86_64__) && !defined(__clang__)
#define COUNTS_BITS __attribute__((target_clones("popcnt", "default")))
#else
#define COUNTS_BITS
#endif

void bitset_clear(Bitset set)
{
    memset(set.words, 0, set.n_words * sizeof *set.words);
}

void bitset_assign(Bitset set, Bitset other)
{
    memcpy(set.words, other.words, set.n_words * sizeof *set.words);
}

void bitset_intersect(Bitset set, Bitset other)
{
    for (size_t i = 0; i < set.n_words; i++)
        set.words[i] &= other.words[i];
}

void bitset_unite(Bitset set, Bitset other)
{
    for (size_t i = 0; i < set.n_words; i++)
        set.words[i] |= other.words[i];
}

void bitset_subtract(Bitset set, Bitset other)
{
    for (size_t i = 0; i < set.n_words; i++)
        set.words[i] &= ~other.words[i];
}

bool bitset_meets(Bitset a, Bitset b)
{
    for (size_t i = 0; i < a.n_words; i++) {
        if (a.words[i] & b.words[i])
            return true;
    }
    return false;
}

COUNTS_BITS size_t bitset_count(Bitset set)
{
    size_t count = 0;
    for (size_t i = 0; i < set.n_words; i++)
        count += __builtin_popcountll(set.words[i]);
    return count;
}

COUNTS_BITS size_t bitset_select(Bitset set, size_t rank)
{
    size_t i = 0;
    for (size_t count; (count = __builtin_popcountll(set.words[i])) <= rank; i++)
        rank -= count;
    uint64_t word = set.words[i];
    for (; rank > 0; rank--)
        word &= word - 1;
    return i * BITSET_WORD + __builtin_ctzll(word);
}
