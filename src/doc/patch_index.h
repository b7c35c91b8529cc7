/* The children of a map or a list, found by identity, so that a patch takes linear time. It lives in an arena. */
#pragma once
#include "base/span.h"
#include "doc/value.h"

typedef struct {
    const char *identity;
    const Value *value;
} PatchEntry;

typedef struct {
    PatchEntry *items; /* In the document's order. */
    size_t n;
    GHashTable *firsts; /* The first entry of each identity. NULL where there are few. */
} PatchIndex;

/* By key. Empty for anything but a map. */
PatchIndex patch_index_members(Arena *arena, const Value *map);

/* By the member merge_key, or by the item itself if that is NULL. With counts_repeats, the second item of an identity
 * gets one of its own, which it shares with the second in any other list. */
PatchIndex patch_index_items(Arena *arena, const Value *list, const char *merge_key, bool counts_repeats);

/* The position of the first with that identity, or SIZE_MAX. */
size_t patch_index_find(const PatchIndex *index, const char *identity);

/* Its value, or NULL. */
const Value *patch_index_get(const PatchIndex *index, const char *identity);
