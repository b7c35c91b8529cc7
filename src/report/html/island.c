#include "report/html/island.h"

#include "doc/writer.h"

static const char *const tone_names[] = {[TONE_GOOD] = "good", [TONE_WARNING] = "warning", [TONE_BAD] = "bad"};

Island island_new(const Story *story, const char *kind, Tone tone, const char *headline)
{
    Island island = {.places = g_hash_table_new(g_str_hash, g_str_equal), .scratch = g_string_new(NULL)};
    Value *root = island.root = value_new(&island.arena, VALUE_MAP);
    island_add_text(&island, root, "kind", kind);
    island_add_text(&island, root, "version", BERTH_VERSION);
    island_add_text(&island, root, "command", arena_printf(&island.arena, "berth %s%s", kind, story->input_flags));
    Value *verdict = island_add(&island, root, "verdict", VALUE_MAP);
    island_add_text(&island, verdict, "tone", tone_names[tone]);
    island_add_text(&island, verdict, "headline", headline);
    island.shared = island_add(&island, root, "shared", VALUE_LIST);
    return island;
}

void island_clear(Island *island)
{
    g_hash_table_unref(island->places);
    g_string_free(island->scratch, true);
    arena_clear(&island->arena);
}

Value *island_text(Island *island, const char *text)
{
    if (!text)
        return value_new(&island->arena, VALUE_NULL);
    text_append_harmless(g_string_truncate(island->scratch, 0), text, false);
    return value_new_text(&island->arena, arena_strdup(&island->arena, island->scratch->str));
}

Value *island_share(Island *island, Value *value)
{
    writer_json(g_string_truncate(island->scratch, 0), value, JSON_COMPACT);
    size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(island->places, island->scratch->str));
    if (number == 0) {
        value_append(island->shared, value);
        number = g_hash_table_size(island->places) + 1;
        g_hash_table_insert(island->places, arena_strdup(&island->arena, island->scratch->str),
                            GSIZE_TO_POINTER(number));
    }
    return value_new_int(&island->arena, (int64_t)number - 1);
}

Value *island_share_text(Island *island, const char *text)
{
    return island_share(island, island_text(island, text));
}

static Value *attach(Value *parent, const char *key, Value *child)
{
    return key ? value_add(parent, key, child) : value_append(parent, child);
}

Value *island_add(Island *island, Value *parent, const char *key, ValueType type)
{
    return attach(parent, key, value_new(&island->arena, type));
}

void island_add_text(Island *island, Value *parent, const char *key, const char *text)
{
    attach(parent, key, island_text(island, text));
}

void island_add_notes(Island *island, const Note *notes, size_t n)
{
    Value *list = island_add(island, island->root, "notes", VALUE_LIST);
    for (size_t i = 0; i < n; i++) {
        Value *entry = island_add(island, list, NULL, VALUE_MAP);
        island_add_text(island, entry, "subject", notes[i].subject);
        island_add_text(island, entry, "message", notes[i].message);
        value_set_bool(&island->arena, entry, "badNews", notes[i].is_bad_news);
    }
}
