/* A value tree as one run of bytes: a fraction of the tree's size, and compared or hashed at the speed of memory.
 * The form lives in memory only; nothing stores it. */
#pragma once
#include "doc/value.h"

typedef struct {
    const uint8_t *bytes; /* NULL for no document. */
    size_t size;
} Packed;

Packed packed_new(Arena *arena, const Value *value);

/* Also keeps each line, counted from value's own, so that the same text packs alike wherever it stands in a file. */
Packed packed_with_lines(Arena *arena, const Value *value);

/* The tree borrows its text from packed. NULL for no document. */
Value *packed_open(Arena *arena, Packed packed);

/* Opens the result of packed_with_lines, for a value that stands at line. */
Value *packed_open_at(Arena *arena, Packed packed, uint32_t line);

Packed packed_copy(Arena *arena, Packed packed);
bool packed_equal(Packed a, Packed b);
uint64_t packed_hash(Packed packed);
