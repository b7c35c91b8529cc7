#include "control/workloads/slots.h"

#include "base/hash.h"

struct Slots {
    SlotOfPod *slot_of;
    Table by_name;
    GPtrArray *stale;
    GTree *marked[SLOT_MARK_COUNT];
};

static int compare_ranks(const void *a, const void *b)
{
    const Slot *x = a, *y = b;
    if (x->rank != y->rank)
        return x->rank < y->rank ? -1 : 1;
    return strcmp(x->name, y->name);
}

static bool has_name(const void *slot, const void *name)
{
    return ((const Slot *)slot)->name == name;
}

static void free_slot(void *entry)
{
    Slot *slot = entry;
    symbol_unref(slot->name);
    g_slist_free(slot->pods);
    g_free(slot);
}

Slots *slots_new(SlotOfPod *slot_of)
{
    Slots *slots = g_new0(Slots, 1);
    slots->slot_of = slot_of;
    slots->stale = g_ptr_array_new();
    for (SlotMark mark = 0; mark < SLOT_MARK_COUNT; mark++)
        slots->marked[mark] = g_tree_new(compare_ranks);
    return slots;
}

void slots_free(Slots *slots)
{
    if (!slots)
        return;
    for (SlotMark mark = 0; mark < SLOT_MARK_COUNT; mark++)
        g_tree_destroy(slots->marked[mark]);
    g_ptr_array_unref(slots->stale);
    table_clear(&slots->by_name, free_slot);
    g_free(slots);
}

static Slot *touch(Slots *slots, Symbol name)
{
    Slot *slot = table_find(&slots->by_name, hash_pointer(0, name), has_name, name);
    if (!slot) {
        slot = g_new0(Slot, 1);
        slot->name = symbol_ref(name);
        table_add(&slots->by_name, hash_pointer(0, name), slot);
    }
    if (!slot->is_stale)
        g_ptr_array_add(slots->stale, slot);
    slot->is_stale = true;
    return slot;
}

void slots_touch(Slots *slots, Symbol name)
{
    touch(slots, name);
}

void slots_add_pod(Slots *slots, const Pod *pod)
{
    Symbol name = slots->slot_of(pod);
    Slot *slot = name ? touch(slots, name) : NULL;
    if (slot)
        slot->pods = g_slist_prepend(slot->pods, (Pod *)pod);
}

void slots_remove_pod(Slots *slots, const Pod *pod)
{
    Symbol name = slots->slot_of(pod);
    Slot *slot = name ? touch(slots, name) : NULL;
    if (slot)
        slot->pods = g_slist_remove(slot->pods, pod);
}

/* Files a slot under the marks and the rank that judged, a copy of it, has. */
static void refile(Slots *slots, Slot *slot, const Slot *judged)
{
    unsigned kept = slot->rank == judged->rank ? slot->marks & judged->marks : 0;
    for (SlotMark mark = 0; mark < SLOT_MARK_COUNT; mark++) {
        if (slot->marks & ~kept & MARK(mark))
            g_tree_remove(slots->marked[mark], slot);
    }
    *slot = *judged;
    for (SlotMark mark = 0; mark < SLOT_MARK_COUNT; mark++) {
        if (slot->marks & ~kept & MARK(mark))
            g_tree_insert(slots->marked[mark], slot, slot);
    }
}

void slots_refresh(Slots *slots, SlotJudge *judge, void *context)
{
    size_t still_stale = 0;
    for (size_t i = 0; i < slots->stale->len; i++) {
        Slot *slot = slots->stale->pdata[i], judged = *slot;
        judged.marks = 0;
        judged.is_stale = !judge(context, &judged);
        refile(slots, slot, &judged);
        if (slot->is_stale) {
            slots->stale->pdata[still_stale++] = slot;
        } else if (!slot->pods && !slot->marks) {
            table_remove(&slots->by_name, hash_pointer(0, slot->name), slot);
            free_slot(slot);
        }
    }
    g_ptr_array_set_size(slots->stale, (int)still_stale);
}

Backoff *slots_backoff(Slots *slots, const Slot *slot)
{
    return &((Slot *)table_find(&slots->by_name, hash_pointer(0, slot->name), has_name, slot->name))->backoff;
}

size_t slots_count(const Slots *slots, SlotMark mark)
{
    return g_tree_nnodes(slots->marked[mark]);
}

static const Slot *slot_at(GTreeNode *node)
{
    return node ? g_tree_node_key(node) : NULL;
}

const Slot *slots_first(const Slots *slots, SlotMark mark)
{
    return slot_at(g_tree_node_first(slots->marked[mark]));
}

const Slot *slots_last(const Slots *slots, SlotMark mark)
{
    return slot_at(g_tree_node_last(slots->marked[mark]));
}

const Slot *slots_next(const Slots *slots, SlotMark mark, const Slot *slot)
{
    return slot_at(g_tree_upper_bound(slots->marked[mark], slot));
}
