#include "agent/setup/keepsake.h"

#include "doc/packed.h"

GBytes *keepsake_new(const Value *object, const char *const *paths)
{
    g_auto(Arena) arena = {0};
    Value *part = value_new(&arena, VALUE_MAP);
    for (; *paths; paths++) {
        const Value *member = value_at(object, *paths);
        const char *dot = strchr(*paths, '.');
        Value *parent =
            dot ? value_ensure(&arena, part, arena_strndup(&arena, *paths, (size_t)(dot - *paths)), VALUE_MAP) : part;
        if (member)
            value_add(parent, member->key, value_alias(&arena, member));
    }
    Packed packed = packed_new(&arena, part);
    return g_bytes_new(packed.bytes, packed.size);
}

Value *keepsake_open(Arena *arena, GBytes *keepsake)
{
    arena_defer(arena, (GDestroyNotify)g_bytes_unref, g_bytes_ref(keepsake));
    return packed_open(arena, (Packed){g_bytes_get_data(keepsake, NULL), g_bytes_get_size(keepsake)});
}
