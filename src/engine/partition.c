#include "engine/partition.h"

void partition_begin(Partition *partition, Bitset nodes, Arena *arena)
{
    partition->arena = arena;
    partition->items[0] = bitset_clone(arena, nodes);
    partition->n = 1;
    partition->is_too_fine = false;
}

void partition_by_set(Partition *partition, Bitset nodes)
{
    for (size_t i = partition->n; i-- > 0 && !partition->is_too_fine;) {
        Bitset cell = partition->items[i];
        if (bitset_overlap(cell, nodes) != OVERLAP_PART)
            continue;
        if (partition->n == MOST_CELLS) {
            partition->is_too_fine = true;
            return;
        }
        *span_next(*partition) = bitset_common(partition->arena, cell, nodes);
        bitset_subtract(cell, nodes);
    }
}

static size_t width_of(const Partition *partition)
{
    return partition->items[0].n_words * BITSET_WORD;
}

void partition_by_group(Partition *partition, const Group *group)
{
    Bitset members = group->bits;
    if (!members.words) {
        members = bitset_new(partition->arena, width_of(partition));
        group_add_to(group, members);
    }
    partition_by_set(partition, members);
}

/* The high digits first: they cut less, and so there are fewer cells to try each digit on. */
static void cut_by_digits(Partition *partition, const Planes *planes, uint32_t digits)
{
    for (size_t digit = planes->n; digit-- > 0;) {
        if (digits >> digit & 1)
            partition_by_set(partition, planes_at(planes, digit));
    }
}

void partition_by_planes(Partition *partition, const Planes *planes)
{
    cut_by_digits(partition, planes, UINT32_MAX);
}

/* Where the counts run high, most nodes may still share one, and then the few others say which digits matter. */
static void cut_by_counts(Partition *partition, Planes *planes)
{
    enum { FEW_DIGITS = 2 };
    if (planes->n <= FEW_DIGITS) {
        partition_by_planes(partition, planes);
        return;
    }
    planes_note_interest(planes, planes_get(planes, bitset_next(partition->items[partition->n - 1], 0)));
    if (planes->at_mark.words)
        partition_by_set(partition, planes->at_mark);
    uint32_t digits = 0;
    for (size_t i = 0; i < partition->n && digits != UINT32_MAX; i++)
        digits |= planes_varying_digits(planes, partition->items[i]);
    cut_by_digits(partition, planes, digits);
}

void partition_by_tally(Partition *partition, Tally *tally)
{
    if (partition->is_too_fine)
        return;
    if (tally_is_widespread(tally)) {
        cut_by_counts(partition, tally_planes(tally));
        return;
    }
    /* Numbering the distinct counts takes fewer digits than the counts would. 0 keeps its number. */
    int32_t *counts = arena_new(partition->arena, int32_t, tally->n_occupied + 1), n_counts = 1;
    g_auto(Planes) numbers = planes_new(width_of(partition));
    TALLY_EACH (item, tally) {
        int32_t number = 1;
        while (number < n_counts && counts[number] != item->count)
            number++;
        counts[number] = item->count;
        n_counts += number == n_counts;
        topology_renumber(tally->topology, item->domain, &numbers, 0, number);
    }
    partition_by_planes(partition, &numbers);
}
