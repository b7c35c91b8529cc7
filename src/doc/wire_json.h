/* Parses the JSON that an API server sends: whole in memory, and written by a program. It keeps no lines, gives no
 * hints and does not look for repeated keys, which makes it several times faster than the reader of files. */
#pragma once
#include "base/bytes.h"
#include "doc/value.h"

typedef enum { WIRE_WHOLE, WIRE_SKIP_MANAGED_FIELDS } WireMode;

/* The tree owns its text. */
Value *wire_json_read(Arena *arena, Bytes text, WireMode mode, GError **error);

/* item, and whatever is taken from arena, are gone once it returns. */
typedef void WireItemSink(void *context, Value *item, Arena *arena);

/* Hands over the `items` of a list one at a time, without their managedFields, and returns the rest of the list.
 * It overwrites text, which the tree borrows. */
Value *wire_json_read_list(Arena *arena, GString *text, WireItemSink *sink, void *context, GError **error);
