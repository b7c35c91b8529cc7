/* The names met so far in a list, to find repeats and references. The first few cost no allocation, and a long list
 * stays linear. A zeroed Seen is empty. It borrows its names. */
#pragma once
#include "doc/value.h"

enum { SEEN_INLINE = 8 };

typedef struct {
    size_t n;
    const char *names[SEEN_INLINE];
    const Value *values[SEEN_INLINE];
    GHashTable *rest;
} Seen;

/* NULL for a name that was not added. */
const Value *seen_find(const Seen *seen, const char *name);

/* value is not NULL. Returns false, and keeps the first value, for a repeat. */
bool seen_add(Seen *seen, const char *name, const Value *value);

/* Adds each item of a list of maps under the text of its member key or, for "", each text of a list. */
void seen_add_all(Seen *seen, const Value *list, const char *key);

void seen_clear(Seen *seen);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Seen, seen_clear)
