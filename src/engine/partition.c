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
void partition_by_planes(Partition *partition, const Planes *planes)
{
    for (size_t digit = planes->n; digit-- > 0;)
        partition_by_set(partition, planes_at(planes, digit));
}

void partition_by_tally(Partition *partition, Tally *tally)
{
    if (partition->is_too_fine)
        return;
    if (tally_is_widespread(tally)) {
        partition_by_planes(partition, tally_planes(tally));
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
