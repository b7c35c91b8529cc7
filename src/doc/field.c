#include "doc/field.h"

static bool is_plain_word(const char *key)
{
    return *key && !key[strcspn(key, "./[] ")];
}

static void append_path(GString *path, const Field *field)
{
    if (!field || !field->parent)
        return;
    append_path(path, field->parent);
    if (!field->key)
        g_string_append_printf(path, "[%zu]", field->index);
    else if (is_plain_word(field->key))
        g_string_append_printf(path, "%s%s", path->len ? "." : "", field->key);
    else
        g_string_append_printf(path, "[%s]", field->key);
}

const char *field_path(Arena *arena, const Field *field)
{
    g_autoptr(GString) path = g_string_new(NULL);
    append_path(path, field);
    return arena_strdup(arena, path->str);
}

uint32_t field_line(const Field *field)
{
    for (; field; field = field->parent) {
        if (field->value && field->value->line)
            return field->value->line;
    }
    return 0;
}
