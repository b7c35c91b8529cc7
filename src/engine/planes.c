#include "engine/planes.h"

enum { SIGN_DIGIT = 31 };

void planes_clear(Planes *planes)
{
    g_clear_pointer(&planes->words, g_free);
    planes->n = 0;
}

static void make_room_for(Planes *planes, uint32_t number)
{
    if ((uint64_t)number >> planes->n == 0)
        return;
    size_t had = planes->n;
    planes->n = g_bit_storage(number);
    planes->words = g_renew(uint64_t, planes->words, planes->n * planes->n_words);
    for (size_t digit = had; digit < planes->n; digit++)
        bitset_clear(planes_at(planes, digit));
}

int32_t planes_get(const Planes *planes, size_t slot)
{
    uint32_t number = 0;
    for (size_t digit = 0; digit < planes->n; digit++)
        number |= (uint32_t)bitset_has(planes_at(planes, digit), slot) << digit;
    return (int32_t)number;
}

void planes_set(Planes *planes, size_t slot, int32_t number)
{
    make_room_for(planes, number);
    const Planes own = *planes; /* Or the compiler must fear that each write changes it. */
    for (size_t digit = 0; digit < own.n; digit++)
        bitset_put(planes_at(&own, digit), slot, (uint32_t)number >> digit & 1);
}

void planes_change(Planes *planes, const Group *group, int32_t from, int32_t to)
{
    make_room_for(planes, to);
    for (uint32_t differing = from ^ to; differing; differing &= differing - 1) {
        size_t digit = __builtin_ctz(differing);
        if ((uint32_t)to >> digit & 1)
            group_add_to(group, planes_at(planes, digit));
        else
            group_remove_from(group, planes_at(planes, digit));
    }
}

void planes_read_column(Planes *planes, const Kernels *kernels, const int32_t *column)
{
    uint32_t digits = 0;
    for (size_t i = 0; i < planes->n_words; i++) {
        for (size_t lane = 0; lane < BITSET_WORD; lane++) /* A loop of known length gets vectors. */
            digits |= (uint32_t)column[i * BITSET_WORD + lane];
    }
    make_room_for(planes, digits);
    for (size_t digit = 0; digit < planes->n; digit++)
        kernels->slice(planes_at(planes, digit), column, digit);
}

/* From the highest digit down, keeps the nodes that have the wanted value there, if any has. */
static int32_t keep_extreme(const Planes *planes, Bitset nodes, bool wants_highest)
{
    uint32_t number = 0;
    for (size_t digit = planes->n; digit-- > 0;) {
        Bitset plane = planes_at(planes, digit);
        Overlap overlap = bitset_overlap(nodes, plane);
        bool is_set = overlap == OVERLAP_PART ? wants_highest != (digit == SIGN_DIGIT) : overlap == OVERLAP_ALL;
        if (overlap == OVERLAP_PART && is_set)
            bitset_intersect(nodes, plane);
        else if (overlap == OVERLAP_PART)
            bitset_subtract(nodes, plane);
        number |= (uint32_t)is_set << digit;
    }
    return (int32_t)number;
}

int32_t planes_keep_highest(const Planes *planes, Bitset nodes)
{
    return keep_extreme(planes, nodes, true);
}

int32_t planes_keep_lowest(const Planes *planes, Bitset nodes)
{
    return keep_extreme(planes, nodes, false);
}

Bitset planes_above(const Planes *planes, int64_t limit, Arena *arena)
{
    Bitset above = bitset_new(arena, planes->n_words * BITSET_WORD);
    if (limit < 0)
        memset(above.words, 0xff, above.n_words * sizeof *above.words);
    if (limit < 0 || limit >> planes->n != 0)
        return above;
    /* It holds those that are above in the digits so far, from the lowest up. */
    for (size_t digit = __builtin_ctzll(~limit); digit < planes->n; digit++) {
        if (limit >> digit & 1)
            bitset_intersect(above, planes_at(planes, digit));
        else
            bitset_unite(above, planes_at(planes, digit));
    }
    return above;
}
