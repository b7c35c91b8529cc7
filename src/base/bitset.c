#include "base/bitset.h"

/* The baseline of x86-64 has narrow vectors and no instruction that counts bits, so pick the code at load time. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define COUNTS_BITS __attribute__((target_clones("popcnt", "default")))
#define USES_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define COUNTS_BITS
#define USES_VECTORS
#endif

/* Each loop takes four words at a time, and then the rest one by one. */
typedef uint64_t Quad __attribute__((vector_size(32), aligned(8), may_alias));
enum { QUAD = sizeof(Quad) / sizeof(uint64_t) };

#define QUAD_AT(set, i) (*(Quad *)((set).words + (i)))
#define ANY_OF(quad) ((quad)[0] | (quad)[1] | (quad)[2] | (quad)[3])

USES_VECTORS size_t bitset_next_word(Bitset set, size_t word)
{
    enum { STRIDE = 2 * QUAD };
    if (word < set.n_words && set.words[word])
        return word;
    for (; word + STRIDE <= set.n_words; word += STRIDE) {
        Quad any = QUAD_AT(set, word) | QUAD_AT(set, word + QUAD);
        if (ANY_OF(any))
            break;
    }
    while (word < set.n_words && !set.words[word])
        word++;
    return MIN(word, set.n_words);
}

void bitset_drop_below(Bitset set, size_t number)
{
    bitset_clear((Bitset){set.words, number / BITSET_WORD});
    set.words[number / BITSET_WORD] &= UINT64_MAX << number % BITSET_WORD;
}

USES_VECTORS void bitset_intersect(Bitset set, Bitset other)
{
    size_t i = 0;
    for (; i + QUAD <= set.n_words; i += QUAD)
        QUAD_AT(set, i) &= QUAD_AT(other, i);
    for (; i < set.n_words; i++)
        set.words[i] &= other.words[i];
}

USES_VECTORS void bitset_unite(Bitset set, Bitset other)
{
    size_t i = 0;
    for (; i + QUAD <= set.n_words; i += QUAD)
        QUAD_AT(set, i) |= QUAD_AT(other, i);
    for (; i < set.n_words; i++)
        set.words[i] |= other.words[i];
}

USES_VECTORS void bitset_subtract(Bitset set, Bitset other)
{
    size_t i = 0;
    for (; i + QUAD <= set.n_words; i += QUAD)
        QUAD_AT(set, i) &= ~QUAD_AT(other, i);
    for (; i < set.n_words; i++)
        set.words[i] &= ~other.words[i];
}

USES_VECTORS void bitset_move(Bitset set, Bitset from, Bitset among)
{
    size_t i = 0;
    for (; i + QUAD <= set.n_words; i += QUAD) {
        Quad moved = QUAD_AT(from, i) & QUAD_AT(among, i);
        QUAD_AT(from, i) ^= moved;
        QUAD_AT(set, i) |= moved;
    }
    for (; i < set.n_words; i++) {
        uint64_t moved = from.words[i] & among.words[i];
        from.words[i] ^= moved;
        set.words[i] |= moved;
    }
}

USES_VECTORS bool bitset_assign_common(Bitset set, Bitset a, Bitset b)
{
    Quad seen = {0};
    size_t i = 0;
    for (; i + QUAD <= set.n_words; i += QUAD)
        seen |= QUAD_AT(set, i) = QUAD_AT(a, i) & QUAD_AT(b, i);
    uint64_t any = ANY_OF(seen);
    for (; i < set.n_words; i++)
        any |= set.words[i] = a.words[i] & b.words[i];
    return any != 0;
}

Bitset bitset_common(Arena *arena, Bitset a, Bitset b)
{
    Bitset common = bitset_take(arena, a.n_words);
    bitset_assign_common(common, a, b);
    return common;
}

static Overlap overlap_of(uint64_t inside, uint64_t outside)
{
    return !inside ? OVERLAP_NONE : outside ? OVERLAP_PART : OVERLAP_ALL;
}

/* What a search looks for mostly shows early, so it looks up after a short stretch and then after longer ones. */
static size_t end_of_stretch(Bitset set, size_t start)
{
    return MIN(start ? 2 * start + 96 : 2 * QUAD, set.n_words / QUAD * QUAD);
}

USES_VECTORS Overlap bitset_overlap(Bitset set, Bitset other)
{
    Quad in = {0}, out = {0};
    uint64_t inside = 0, outside = 0;
    size_t i = 0;
    while (i + QUAD <= set.n_words) {
        for (size_t end = end_of_stretch(set, i); i < end; i += QUAD) {
            in |= QUAD_AT(set, i) & QUAD_AT(other, i);
            out |= QUAD_AT(set, i) & ~QUAD_AT(other, i);
        }
        inside = ANY_OF(in);
        outside = ANY_OF(out);
        if (inside && outside)
            return OVERLAP_PART;
    }
    for (; i < set.n_words; i++) {
        inside |= set.words[i] & other.words[i];
        outside |= set.words[i] & ~other.words[i];
    }
    return overlap_of(inside, outside);
}

USES_VECTORS Overlap bitset_cut(Bitset set, Bitset other, Bitset inside)
{
    Quad in = {0}, out = {0};
    size_t i = 0;
    for (; i + QUAD <= set.n_words; i += QUAD) {
        Quad whole = QUAD_AT(set, i), part = whole & QUAD_AT(other, i);
        in |= QUAD_AT(inside, i) = part;
        out |= QUAD_AT(set, i) = whole ^ part;
    }
    uint64_t any_in = ANY_OF(in), any_out = ANY_OF(out);
    for (; i < set.n_words; i++) {
        any_in |= inside.words[i] = set.words[i] & other.words[i];
        any_out |= set.words[i] ^= inside.words[i];
    }
    return overlap_of(any_in, any_out);
}

USES_VECTORS bool bitset_meets(Bitset a, Bitset b)
{
    Quad common = {0};
    size_t i = 0;
    while (i + QUAD <= a.n_words) {
        for (size_t end = end_of_stretch(a, i); i < end; i += QUAD)
            common |= QUAD_AT(a, i) & QUAD_AT(b, i);
        if (ANY_OF(common))
            return true;
    }
    for (; i < a.n_words; i++) {
        if (a.words[i] & b.words[i])
            return true;
    }
    return false;
}

__attribute__((always_inline)) static inline size_t count_quad(const uint64_t *words)
{
    return (size_t)__builtin_popcountll(words[0]) + __builtin_popcountll(words[1]) + __builtin_popcountll(words[2]) +
           __builtin_popcountll(words[3]);
}

COUNTS_BITS size_t bitset_count(Bitset set)
{
    size_t count = 0, i = 0;
    for (; i + QUAD <= set.n_words; i += QUAD)
        count += count_quad(set.words + i);
    for (; i < set.n_words; i++)
        count += __builtin_popcountll(set.words[i]);
    return count;
}

COUNTS_BITS bool bitset_exceeds(Bitset set, size_t count)
{
    size_t seen = 0, i = 0;
    for (; seen <= count && i + QUAD <= set.n_words; i += QUAD) {
        if (ANY_OF(set.words + i))
            seen += count_quad(set.words + i);
    }
    for (; seen <= count && i < set.n_words; i++)
        seen += __builtin_popcountll(set.words[i]);
    return seen > count;
}

COUNTS_BITS size_t bitset_select(Bitset set, size_t rank)
{
    size_t i = 0, count;
    for (; i + QUAD <= set.n_words && (count = count_quad(set.words + i)) <= rank; i += QUAD)
        rank -= count;
    for (; (count = __builtin_popcountll(set.words[i])) <= rank; i++)
        rank -= count;
    /* Halve the word. Which half it is cannot be foreseen, so no branch asks. */
    size_t place = 0;
#pragma GCC unroll 6
    for (size_t half = BITSET_WORD / 2; half > 0; half /= 2) {
        count = __builtin_popcountll(set.words[i] >> place & ((UINT64_C(1) << half) - 1));
        size_t in_upper = -(size_t)(count <= rank);
        rank -= count & in_upper;
        place += half & in_upper;
    }
    return i * BITSET_WORD + place;
}
