#include "doc/patch_index.h"

#include "doc/writer.h"

enum { MOST_SCANNED = 24 }; /* Up to here a search is quicker than making a hash table. */

static PatchIndex index_new(Arena *arena, const Value *parent)
{
    size_t count = value_count(parent);
    PatchIndex index = {arena_new(arena, PatchEntry, count)};
    if (count <= MOST_SCANNED)
        return index;
    index.firsts = g_hash_table_new(g_str_hash, g_str_equal);
    arena_defer(arena, (GDestroyNotify)g_hash_table_unref, index.firsts);
    return index;
}

static void index_add(PatchIndex *index, const char *identity, const Value *value)
{
    PatchEntry *entry = &index->items[index->n++];
    *entry = (PatchEntry){identity, value};
    if (index->firsts && !g_hash_table_contains(index->firsts, identity))
        g_hash_table_insert(index->firsts, (char *)identity, entry);
}

PatchIndex patch_index_members(Arena *arena, const Value *map)
{
    map = value_is(map, VALUE_MAP) ? map : NULL;
    PatchIndex index = index_new(arena, map);
    VALUE_EACH (member, map)
        index_add(&index, member->key, member);
    return index;
}

static const char *identity_of(Arena *arena, const Value *key)
{
    if (!key || key->type == VALUE_STRING)
        return value_text(key);
    g_autoptr(GString) text = g_string_new(NULL);
    writer_json(text, key, JSON_COMPACT);
    return arena_strdup(arena, text->str);
}

PatchIndex patch_index_items(Arena *arena, const Value *list, const char *merge_key, bool counts_repeats)
{
    PatchIndex index = index_new(arena, list);
    size_t *repeats = arena_new(arena, size_t, value_count(list));
    VALUE_EACH (item, list) {
        const char *identity = identity_of(arena, merge_key ? value_get(item, merge_key) : item);
        size_t first = counts_repeats ? patch_index_find(&index, identity) : SIZE_MAX;
        if (first != SIZE_MAX)
            identity = arena_printf(arena, "%s\n%zu", identity, ++repeats[first]);
        index_add(&index, identity, item);
    }
    return index;
}

size_t patch_index_find(const PatchIndex *index, const char *identity)
{
    if (index->firsts) {
        const PatchEntry *entry = g_hash_table_lookup(index->firsts, identity);
        return entry ? (size_t)(entry - index->items) : SIZE_MAX;
    }
    for (size_t i = 0; i < index->n; i++) {
        if (*index->items[i].identity == *identity && g_str_equal(index->items[i].identity, identity))
            return i;
    }
    return SIZE_MAX;
}

const Value *patch_index_get(const PatchIndex *index, const char *identity)
{
    size_t position = patch_index_find(index, identity);
    return position == SIZE_MAX ? NULL : index->items[position].value;
}
