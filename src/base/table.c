#include "base/table.h"

#include <glib.h>
#include <string.h>

static void place(Table *table, TableSlot slot)
{
    size_t mask = table->capacity - 1, i = slot.hash & mask;
    uint8_t *marks = table_marks(table);
    while (marks[i])
        i = (i + 1) & mask;
    marks[i] = table_mark(slot.hash);
    table->slots[i] = slot;
}

static void resize(Table *table, size_t capacity)
{
    Table old = *table;
    table->capacity = capacity;
    table->slots = g_malloc_n(capacity, sizeof(TableSlot) + 1);
    memset(table_marks(table), 0, capacity);
    size_t n = 0;
    for (size_t i = 0; i < old.capacity; i++) { /* Gathered first, as a branch on each slot cannot be predicted. */
        old.slots[n] = old.slots[i];
        n += table_marks(&old)[i] != 0;
    }
    for (size_t i = 0; i < n; i++)
        place(table, old.slots[i]);
    g_free(old.slots);
}

static bool holds(size_t capacity, size_t n)
{
    return 3 * n <= 2 * capacity;
}

void table_reserve(Table *table, size_t more)
{
    if (holds(table->capacity, table->n + more))
        return;
    size_t capacity = table->capacity ? MAX(8, table->capacity) : 2; /* Most buckets of an index hold one thing. */
    while (!holds(capacity, table->n + more))
        capacity *= 2;
    resize(table, capacity);
}

void table_add(Table *table, uint64_t hash, void *entry)
{
    table_reserve(table, 1);
    table->n++;
    place(table, (TableSlot){hash, entry});
}

void table_remove(Table *table, uint64_t hash, const void *entry)
{
    size_t mask = table->capacity - 1, hole = hash & mask;
    uint8_t *marks = table_marks(table);
    while (table->slots[hole].entry != entry)
        hole = (hole + 1) & mask;
    /* Pull back each later entry whose search would otherwise stop at the hole. */
    for (size_t i = (hole + 1) & mask; marks[i]; i = (i + 1) & mask) {
        if (((i - table->slots[i].hash) & mask) >= ((i - hole) & mask)) {
            table->slots[hole] = table->slots[i];
            marks[hole] = marks[i];
            hole = i;
        }
    }
    marks[hole] = 0;
    if (--table->n == 0)
        table_clear(table, NULL);
}

void table_clear(Table *table, void (*release)(void *entry))
{
    for (size_t i = 0; release && i < table->capacity; i++) {
        if (table_marks(table)[i])
            release(table->slots[i].entry);
    }
    g_free(table->slots);
    *table = (Table){0};
}
