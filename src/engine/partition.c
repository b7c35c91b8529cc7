#include "engine/partition.h"

void partition_begin(Partition *partition, Bitset nodes, Arena *arena)
{
    partition->arena = arena;
    partition->items[0] = bitset_clone(arena, nodes);
    partition->n = 1;
    partition->spare = (Bitset){0};
    partition->is_too_fine = false;
}

/* Moves those of a cell that are among nodes to a new cell, unless that is none or all of them. */
static Overlap cut(Partition *partition, Bitset *cell, Bitset nodes)
{
    if (!partition->spare.words)
        partition->spare = bitset_take(partition->arena, nodes.n_words);
    Bitset inside = partition->spare;
    Overlap overlap = bitset_cut(*cell, nodes, inside);
    if (overlap == OVERLAP_ALL) {
        partition->spare = *cell;
        *cell = inside;
    } else if (overlap == OVERLAP_PART && partition->n == MOST_CELLS) {
        partition->is_too_fine = true;
    } else if (overlap == OVERLAP_PART) {
        *span_next(*partition) = inside;
        partition->spare.words = NULL;
    }
    return overlap;
}

/* settled has a bit for each cell to leave alone. */
static void cut_all_but(Partition *partition, uint64_t settled, Bitset nodes)
{
    for (size_t i = partition->n; i-- > 0 && !partition->is_too_fine;) {
        if (!(settled >> i & 1) && bitset_overlap(partition->items[i], nodes) == OVERLAP_PART)
            cut(partition, &partition->items[i], nodes);
    }
}

void partition_by_set(Partition *partition, Bitset nodes)
{
    cut_all_but(partition, 0, nodes);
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
static void cut_by_digits(Partition *partition, uint64_t settled, const Planes *planes, uint32_t digits)
{
    for (size_t digit = planes->n; digit-- > 0;) {
        if (digits >> digit & 1)
            cut_all_but(partition, settled, planes_at(planes, digit));
    }
}

void partition_by_planes(Partition *partition, const Planes *planes)
{
    cut_by_digits(partition, 0, planes, UINT32_MAX);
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
    uint64_t at_mark = 0;
    uint32_t digits = 0;
    for (size_t i = partition->n; i-- > 0 && !partition->is_too_fine;) {
        Overlap overlap = planes->at_mark.words ? cut(partition, &partition->items[i], planes->at_mark) : OVERLAP_NONE;
        if (overlap != OVERLAP_NONE)
            at_mark |= UINT64_C(1) << (overlap == OVERLAP_ALL ? i : partition->n - 1);
        if (overlap != OVERLAP_ALL && digits != UINT32_MAX)
            digits |= planes_varying_digits(planes, partition->items[i]);
    }
    cut_by_digits(partition, at_mark, planes, digits);
}

/* The nodes whose domains have one count. */
typedef struct {
    int32_t count;
    Bitset nodes;
    bool is_borrowed; /* From the only domain so far. */
} Level;

typedef SPAN(Level) Levels;

static void add_domain(Partition *partition, Levels *levels, const Topology *topology, const DomainCount *item)
{
    Level *level = levels->items;
    while (level < levels->items + levels->n && level->count != item->count)
        level++;
    if (level == levels->items + levels->n) {
        const Group *group =
            topology->only_slots.items[item->domain] == MANY_SLOTS ? topology->domains.items[item->domain] : NULL;
        bool borrows = group && group->bits.words;
        *span_next(*levels) =
            (Level){item->count, borrows ? group->bits : bitset_new(partition->arena, width_of(partition)), borrows};
        if (borrows)
            return;
    } else if (level->is_borrowed) {
        *level = (Level){item->count, bitset_clone(partition->arena, level->nodes)};
    }
    topology_put_domain(topology, item->domain, level->nodes, true);
}

void partition_by_tally(Partition *partition, Tally *tally)
{
    if (partition->is_too_fine)
        return;
    if (tally_is_widespread(tally)) {
        cut_by_counts(partition, tally_planes(tally));
        return;
    }
    Levels levels = {arena_take(partition->arena, tally->n_occupied * sizeof(Level))};
    TALLY_EACH (item, tally)
        add_domain(partition, &levels, tally->topology, item);
    /* Where every node is on some level, the last has just those that the others leave. */
    if (levels.n > 0 && tally->n_occupied == tally->topology->groups.n &&
        topology_labels_all(tally->topology, tally->cluster))
        levels.n--;
    /* No two levels share a node, so what one cuts off need not be shown to the others. */
    for (size_t i = partition->n; i-- > 0;) {
        SPAN_EACH (level, levels) {
            if (partition->is_too_fine || cut(partition, &partition->items[i], level->nodes) == OVERLAP_ALL)
                break;
        }
    }
}
