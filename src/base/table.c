#include "base/table.h"

#include <glib.h>

static void place(Table *table, TableSlot slot)
{
    size_t mask = table->capacity - 1, i = slot.hash & mask;
    while (table->slots[i].entry)
        i = (i + 1) & mask;
    table->slots[i] = slot;
}

static void grow(Table *table)
{
    Table old = *table;
    table->capacity = old.capacity ? MAX(8, 2 * old.capacity) : 2; /* Most buckets of an index hold one thing. */
    table->slots = g_new0(TableSlot, table->capacity);
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.slots[i].entry)
            place(table, old.slots[i]);
    }
    g_free(old.slots);
}

void table_add(Table *table, uint64_t hash, void *entry)
{
    if (3 * ++table->n > 2 * table->capacity)
        grow(table);
    place(table, (TableSlot){hash, entry});
}

void table_remove(Table *table, uint64_t hash, const void *entry)
{
    size_t mask = table->capacity - 1, hole = hash & mask;
    while (table->slots[hole].entry != entry)
        hole = (hole + 1) & mask;
    /* Pull back each later entry whose search would otherwise stop at the hole. */
    for (size_t i = (hole + 1) & mask; table->slots[i].entry; i = (i + 1) & mask) {
        if (((i - table->slots[i].hash) & mask) >= ((i - hole) & mask)) {
            table->slots[hole] = table->slots[i];
            hole = i;
        }
    }
    table->slots[hole].entry = NULL;
    if (--table->n == 0)
        table_clear(table, NULL);
}

void table_clear(Table *table, void (*release)(void *entry))
{
    for (size_t i = 0; release && i < table->capacity; i++) {
        if (table->slots[i].entry)
            release(table->slots[i].entry);
    }
    g_free(table->slots);
    *table = (Table){0};
}
