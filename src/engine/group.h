/* Nodes that have something in common: a label's value, a taint, an image. A small group is only a list, or memory
 * would grow with the square of the nodes; a large one is a bitset too. */
#pragma once
#include "base/span.h"
#include "base/symbol.h"
#include "base/table.h"
#include "engine/kernels.h"

/* Its symbols are borrowed from the group's nodes. */
typedef struct {
    Symbol name, value;
    uintptr_t variety;
} GroupKey;

typedef struct {
    GroupKey key;
    int64_t datum; /* For the owner of the groups. */
    SPAN(uint32_t) slots;
    uint32_t first_slot; /* Where slots points until a second node joins, since most groups never get one. */
    uint32_t first_word,
        end_word; /* Of bits; no member lies outside. The nodes of a rack tend to have slots in a row. */
    Bitset bits;  /* No words while the group is small. */
} Group;

/* A zeroed Table is an empty set of groups. NULL when no node has key. */
Group *groups_find(const Table *groups, GroupKey key);

/* Makes the group if need be. Joining twice in a row counts once. */
Group *groups_join(Table *groups, GroupKey key, size_t slot, size_t width);

/* The last to leave frees the group. Does nothing for a node that is no member. */
void groups_leave(Table *groups, GroupKey key, size_t slot);

void groups_clear(Table *groups);

/* Each accepts NULL for an empty group. */
void group_add_to(const Group *group, Bitset nodes);
void group_remove_from(const Group *group, Bitset nodes);
bool group_meets(const Group *group, Bitset nodes);
void group_raise(const Group *group, const Kernels *kernels, int32_t *column, int32_t amount);
