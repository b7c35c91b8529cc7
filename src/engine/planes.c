#include "engine/planes.h"

enum { SIGN_DIGIT = 31, WORDS_PER_LOOKUP = 16 };

static void drop_mark(Planes *planes)
{
    g_clear_pointer(&planes->at_mark.words, g_free);
    g_clear_pointer(&planes->above_mark.words, g_free);
}

void planes_clear(Planes *planes)
{
    drop_mark(planes);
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

void planes_move(Planes *planes, size_t slot, int32_t from, int32_t to)
{
    make_room_for(planes, to);
    const size_t word = slot / BITSET_WORD, stride = planes->n_words;
    const uint64_t member = UINT64_C(1) << slot % BITSET_WORD;
    for (uint32_t differing = from ^ to; differing; differing &= differing - 1)
        planes->words[__builtin_ctz(differing) * stride + word] ^= member;
    if (!planes->at_mark.words)
        return;
    const int32_t mark = planes->mark;
    planes->n_above_mark += (size_t)(to > mark) - (from > mark);
    bitset_put(planes->at_mark, slot, to == mark);
    bitset_put(planes->above_mark, slot, to > mark);
}

void planes_set(Planes *planes, size_t slot, int32_t number)
{
    planes_move(planes, slot, planes_get(planes, slot), number);
}

static void put_group(Bitset set, const Group *group, bool was_in, bool is_in)
{
    if (is_in && !was_in)
        group_add_to(group, set);
    else if (was_in && !is_in)
        group_remove_from(group, set);
}

void planes_change(Planes *planes, const Group *group, int32_t from, int32_t to)
{
    make_room_for(planes, to);
    for (uint32_t differing = from ^ to; differing; differing &= differing - 1) {
        size_t digit = __builtin_ctz(differing);
        put_group(planes_at(planes, digit), group, (uint32_t)from >> digit & 1, (uint32_t)to >> digit & 1);
    }
    if (!planes->at_mark.words)
        return;
    planes->n_above_mark += group->slots.n * ((size_t)(to > planes->mark) - (from > planes->mark));
    put_group(planes->at_mark, group, from == planes->mark, to == planes->mark);
    put_group(planes->above_mark, group, from > planes->mark, to > planes->mark);
}

void planes_read_column(Planes *planes, const Kernels *kernels, const int32_t *column)
{
    uint32_t digits = 0;
    for (size_t i = 0; i < planes->n_words; i++) {
        for (size_t lane = 0; lane < BITSET_WORD; lane++) /* A loop of known length gets vectors. */
            digits |= (uint32_t)column[i * BITSET_WORD + lane];
    }
    make_room_for(planes, digits);
    drop_mark(planes);
    for (size_t digit = 0; digit < planes->n; digit++)
        kernels->slice(planes_at(planes, digit), column, digit);
}

/* From the highest digit down, `at` holds those that have agreed with the number so far. */
static void compare(const Planes *planes, int32_t number, PlaneComparison result)
{
    bool is_within = (uint64_t)number >> planes->n == 0;
    memset(result.at.words, is_within ? 0xff : 0, planes->n_words * sizeof *planes->words);
    bitset_clear(result.above);
    for (size_t digit = is_within ? planes->n : 0; digit-- > 0;) {
        if (number >> digit & 1)
            bitset_intersect(result.at, planes_at(planes, digit));
        else
            bitset_move(result.above, result.at, planes_at(planes, digit));
    }
}

void planes_note_interest(Planes *planes, int32_t number)
{
    bool is_marked = planes->at_mark.words && number == planes->mark, is_repeated = number == planes->last_interest;
    planes->last_interest = number;
    if (is_marked || !is_repeated || planes->n > SIGN_DIGIT || number < 0)
        return;
    if (!planes->at_mark.words) {
        planes->at_mark = (Bitset){g_new(uint64_t, planes->n_words), planes->n_words};
        planes->above_mark = (Bitset){g_new(uint64_t, planes->n_words), planes->n_words};
    }
    planes->mark = number;
    compare(planes, number, (PlaneComparison){planes->at_mark, planes->above_mark});
    planes->n_above_mark = bitset_count(planes->above_mark);
}

uint32_t planes_varying_digits(const Planes *planes, Bitset nodes)
{
    if (bitset_exceeds(nodes, 1 + planes->n_words / WORDS_PER_LOOKUP))
        return UINT32_MAX;
    uint32_t in_any = 0, in_all = UINT32_MAX;
    BITSET_EACH (slot, nodes) {
        uint32_t number = (uint32_t)planes_get(planes, slot);
        in_any |= number;
        in_all &= number;
    }
    return in_any & ~in_all;
}

/* From the highest digit down, keeps the nodes that have the wanted value there, if any has. */
static int32_t keep_extreme(const Planes *planes, Bitset nodes, bool wants_highest)
{
    uint32_t varying = planes_varying_digits(planes, nodes);
    for (size_t digit = planes->n; digit-- > 0;) {
        Bitset plane = planes_at(planes, digit);
        if (!(varying >> digit & 1) || bitset_overlap(nodes, plane) != OVERLAP_PART)
            continue;
        if (wants_highest != (digit == SIGN_DIGIT))
            bitset_intersect(nodes, plane);
        else
            bitset_subtract(nodes, plane);
    }
    return planes_get(planes, bitset_next(nodes, 0));
}

static bool is_highest_at_mark(const Planes *planes, Bitset nodes)
{
    return planes->at_mark.words &&
           (planes->n_above_mark == 0 || bitset_overlap(nodes, planes->above_mark) == OVERLAP_NONE) &&
           bitset_overlap(nodes, planes->at_mark) != OVERLAP_NONE;
}

int32_t planes_keep_highest(Planes *planes, Bitset nodes)
{
    if (is_highest_at_mark(planes, nodes)) {
        bitset_intersect(nodes, planes->at_mark);
        return planes->last_interest = planes->mark;
    }
    int32_t highest = keep_extreme(planes, nodes, true);
    planes_note_interest(planes, highest);
    return highest;
}

int32_t planes_keep_lowest(const Planes *planes, Bitset nodes)
{
    return keep_extreme(planes, nodes, false);
}

PlaneComparison planes_compare(Planes *planes, int32_t number, Arena *arena)
{
    planes_note_interest(planes, number);
    if (planes->at_mark.words && planes->mark == number)
        return (PlaneComparison){planes->at_mark, planes->above_mark};
    PlaneComparison result = {bitset_take(arena, planes->n_words), bitset_take(arena, planes->n_words)};
    compare(planes, number, result);
    return result;
}
