#include "engine/group.h"

#include "base/hash.h"
#include "base/pool.h"

/* From these shares of the nodes on, a pass over a bitset, or one over a column, beats a walk down the list. */
enum { LARGE_GROUP_SHARE = 128, COLUMN_SHARE = 16 };

static uint64_t hash_key(GroupKey key)
{
    return hash_pointer(hash_pointer(key.variety, key.name), key.value);
}

static bool has_key(const void *group, const void *key)
{
    return memcmp(&((const Group *)group)->key, key, sizeof(GroupKey)) == 0;
}

Group *groups_find(const Table *groups, GroupKey key)
{
    return table_find(groups, hash_key(key), has_key, &key);
}

static void add_bit(Group *group, size_t slot)
{
    bitset_put(group->bits, slot, true);
    group->first_word = MIN(group->first_word, slot / BITSET_WORD);
    group->end_word = MAX(group->end_word, slot / BITSET_WORD + 1);
}

/* The words of set in which the group may have members. */
static Bitset stretch_of(const Group *group, Bitset set)
{
    return (Bitset){set.words + group->first_word, group->end_word - group->first_word};
}

Group *groups_join(Table *groups, GroupKey key, size_t slot, size_t width)
{
    Group *group = groups_find(groups, key);
    if (!group) {
        group = pool_take(sizeof *group);
        *group = (Group){.key = key, .slots = {&group->first_slot, 1}, .first_slot = (uint32_t)slot};
        table_add(groups, hash_key(key), group);
        return group;
    }
    if (group->slots.items[group->slots.n - 1] == slot)
        return group;
    if (group->slots.items == &group->first_slot) {
        group->slots.items = NULL;
        group->slots.n = 0;
        span_push(group->slots, group->first_slot);
    }
    span_push(group->slots, (uint32_t)slot);
    if (group->bits.words) {
        add_bit(group, slot);
    } else if (group->slots.n > MAX(width / LARGE_GROUP_SHARE, 4)) {
        group->bits = (Bitset){g_new0(uint64_t, width / BITSET_WORD), width / BITSET_WORD};
        group->first_word = UINT32_MAX;
        SPAN_EACH (member, group->slots)
            add_bit(group, *member);
    }
    return group;
}

static void free_group(void *entry)
{
    Group *group = entry;
    if (group->slots.items != &group->first_slot)
        g_free(group->slots.items);
    g_free(group->bits.words);
    pool_delete(group);
}

void groups_leave(Table *groups, GroupKey key, size_t slot)
{
    Group *group = groups_find(groups, key);
    if (!group)
        return;
    SPAN_EACH (member, group->slots) {
        if (*member == slot) {
            span_drop(group->slots, member);
            break;
        }
    }
    if (group->bits.words)
        bitset_put(group->bits, slot, false);
    if (group->slots.n == 0) {
        table_remove(groups, hash_key(key), group);
        free_group(group);
    }
}

void groups_clear(Table *groups)
{
    table_clear(groups, free_group);
}

/* Writes once for each run of slots that share a word, since each write to it would wait for the one before. */
static void put_listed(const Group *group, Bitset nodes, bool is_member)
{
    for (const uint32_t *slot = group->slots.items, *end = slot + group->slots.n; slot < end;) {
        size_t word = *slot / BITSET_WORD;
        uint64_t members = 0;
        for (; slot < end && *slot / BITSET_WORD == word; slot++)
            members |= UINT64_C(1) << *slot % BITSET_WORD;
        nodes.words[word] = is_member ? nodes.words[word] | members : nodes.words[word] & ~members;
    }
}

void group_add_to(const Group *group, Bitset nodes)
{
    if (group && group->bits.words) {
        bitset_unite(stretch_of(group, nodes), stretch_of(group, group->bits));
    } else if (group) {
        put_listed(group, nodes, true);
    }
}

void group_remove_from(const Group *group, Bitset nodes)
{
    if (group && group->bits.words) {
        bitset_subtract(stretch_of(group, nodes), stretch_of(group, group->bits));
    } else if (group) {
        put_listed(group, nodes, false);
    }
}

bool group_meets(const Group *group, Bitset nodes)
{
    if (!group)
        return false;
    if (group->bits.words)
        return bitset_has(nodes, group->slots.items[0]) ||
               bitset_meets(stretch_of(group, nodes), stretch_of(group, group->bits));
    SPAN_EACH (slot, group->slots) {
        if (bitset_has(nodes, *slot))
            return true;
    }
    return false;
}

void group_raise(const Group *group, const Kernels *kernels, int32_t *column, int32_t amount)
{
    if (group && group->bits.words && group->slots.n >= group->bits.n_words * BITSET_WORD / COLUMN_SHARE) {
        kernels->add_on(column, group->bits, amount);
    } else if (group) {
        SPAN_EACH (slot, group->slots)
            column[*slot] += amount;
    }
}
