/* A hash set of entries that hold their own keys. The caller hashes once and compares inline, which GHashTable does
 * not allow; use that one away from hot paths. A zeroed Table is empty. Its order must never reach a decision. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/prefetch.h"

typedef struct {
    uint64_t hash;
    void *entry;
} TableSlot;

typedef struct {
    TableSlot *slots;
    size_t capacity, n;
} Table;

/* After the slots comes a byte for each: 0 if it is free, else its table_mark. These stay in the cache when the slots
 * do not, and a search for a new key seldom reads more. */
static inline uint8_t *table_marks(const Table *table)
{
    return (uint8_t *)(table->slots + table->capacity);
}

static inline uint8_t table_mark(uint64_t hash)
{
    return (uint8_t)(hash >> 24 | 1);
}

typedef bool TableHasKey(const void *entry, const void *key);

static inline void *table_find(const Table *table, uint64_t hash, TableHasKey *has_key, const void *key)
{
    if (table->n == 0)
        return NULL;
    size_t mask = table->capacity - 1;
    const uint8_t *marks = table_marks(table), mark = table_mark(hash);
    prefetch(&table->slots[hash & mask]); /* A new key is often added next. */
    for (size_t i = hash & mask; marks[i]; i = (i + 1) & mask) {
        if (marks[i] == mark && table->slots[i].hash == hash && has_key(table->slots[i].entry, key))
            return table->slots[i].entry;
    }
    return NULL;
}

/* For a caller that knows what it will soon look for. */
static inline void table_expect(const Table *table, uint64_t hash)
{
    if (table->n == 0)
        return;
    prefetch(&table->slots[hash & (table->capacity - 1)]);
    prefetch(&table_marks(table)[hash & (table->capacity - 1)]);
}

/* Makes room for that many more entries at once, which is quicker than growing. */
void table_reserve(Table *table, size_t more);

/* No entry with the same key may be there. */
void table_add(Table *table, uint64_t hash, void *entry);

/* entry must be there. The last one takes the table's memory with it. */
void table_remove(Table *table, uint64_t hash, const void *entry);

/* release, if not NULL, gets each entry and must not use the table. */
void table_clear(Table *table, void (*release)(void *entry));

/* The first entry at or after *slot, which moves past it. NULL at the end. */
static inline void *table_next(const Table *table, size_t *slot)
{
    while (*slot < table->capacity) {
        size_t i = (*slot)++;
        if (table_marks(table)[i])
            return table->slots[i].entry;
    }
    return NULL;
}

/* item is a `Type *` for each entry. The loop must not add or remove any. */
#define TABLE_EACH(Type, item, table) \
    for (size_t item##_slot = 0, item##_once = 1; item##_once; item##_once = 0) \
        for (Type * item; ((item) = table_next((table), &item##_slot));)
