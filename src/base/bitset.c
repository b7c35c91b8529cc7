#include "base/bitset.h"

/* The baseline of x86-64 has narrow vectors and no instruction that counts bits, so pick the code at load time. */
#if defined(__x86_64__) && !defined(__clang__)
#pragma GCC optimize("vect-cost-model=dynamic")
#define COUNTS_BITS __attribute__((target_clones("popcnt", "default")))
#define USES_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define COUNTS_BITS
#define USES_VECTORS
#endif

size_t bitset_next_word(Bitset set, size_t word)
{
    enum { STRIDE = 8 };
    if (word < set.n_words && set.words[word])
        return word;
    for (; word + STRIDE <= set.n_words; word += STRIDE) {
        const uint64_t *next = set.words + word;
        if (next[0] | next[1] | next[2] | next[3] | next[4] | next[5] | next[6] | next[7])
            break;
    }
    while (word < set.n_words && !set.words[word])
        word++;
    return MIN(word, set.n_words);
}

void bitset_clear(Bitset set)
{
    memset(set.words, 0, set.n_words * sizeof *set.words);
}

void bitset_assign(Bitset set, Bitset other)
{
    memcpy(set.words, other.words, set.n_words * sizeof *set.words);
}

USES_VECTORS void bitset_intersect(Bitset set, Bitset other)
{
    for (size_t i = 0; i < set.n_words; i++)
        set.words[i] &= other.words[i];
}

USES_VECTORS void bitset_unite(Bitset set, Bitset other)
{
    for (size_t i = 0; i < set.n_words; i++)
        set.words[i] |= other.words[i];
}

USES_VECTORS void bitset_subtract(Bitset set, Bitset other)
{
    for (size_t i = 0; i < set.n_words; i++)
        set.words[i] &= ~other.words[i];
}

USES_VECTORS void bitset_move(Bitset set, Bitset from, Bitset among)
{
    for (size_t i = 0; i < set.n_words; i++) {
        uint64_t moved = from.words[i] & among.words[i];
        set.words[i] |= moved;
        from.words[i] ^= moved;
    }
}

USES_VECTORS Bitset bitset_common(Arena *arena, Bitset a, Bitset b)
{
    uint64_t *restrict words = arena_take(arena, a.n_words * sizeof *words);
    for (size_t i = 0; i < a.n_words; i++)
        words[i] = a.words[i] & b.words[i];
    return (Bitset){words, a.n_words};
}

USES_VECTORS Overlap bitset_overlap(Bitset set, Bitset other)
{
    /* A set that is cut at all mostly shows it early, so look in stretches that grow. */
    uint64_t inside = 0, outside = 0;
    for (size_t start = 0, end = 4; start < set.n_words && !(inside && outside); start = end, end = 2 * end + 96) {
        end = MIN(end, set.n_words);
        for (size_t i = start; i < end; i++) {
            inside |= set.words[i] & other.words[i];
            outside |= set.words[i] & ~other.words[i];
        }
    }
    return !inside ? OVERLAP_NONE : outside ? OVERLAP_PART : OVERLAP_ALL;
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

COUNTS_BITS bool bitset_exceeds(Bitset set, size_t count)
{
    size_t seen = 0;
    for (size_t i = 0; seen <= count && (i = bitset_next_word(set, i)) < set.n_words; i++)
        seen += __builtin_popcountll(set.words[i]);
    return seen > count;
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
