/* Server-side apply checks its body before the decoder sees it, and has its own words for what is wrong. */
#include "registry/fields/merge.h"

enum { MOST_LISTED = 100 };

typedef struct {
    Arena *arena;
    SPAN(const char *) lines;
} Misfits;

static void check(Misfits *misfits, PartType type, const Value *value, const char *path);

G_GNUC_PRINTF(3, 4) static void report(Misfits *misfits, const char *path, const char *format, ...)
{
    if (misfits->lines.n == MOST_LISTED)
        return;
    va_list arguments;
    va_start(arguments, format);
    const char *problem = arena_vprintf(misfits->arena, format, arguments);
    va_end(arguments);
    span_append(misfits->arena, misfits->lines, arena_printf(misfits->arena, "%s: %s", path, problem));
}

static const char *shown(Arena *arena, const Value *value)
{
    return value->type == VALUE_MAP ? "a map" : value->type == VALUE_LIST ? "a list" : fieldset_json(arena, value);
}

/* What the value should have been, or NULL. */
static const char *expected(PartType type, ValueType found)
{
    if (type.holds == HOLDS_LIST)
        return found == VALUE_LIST ? NULL : "list";
    if (type.holds == HOLDS_MAP || type.field->message)
        return found == VALUE_MAP ? NULL : "map";
    switch (type.field->type) {
    case TYPE_STRING:
    case TYPE_BYTES:
        return found == VALUE_STRING ? NULL : "string";
    case TYPE_BOOL:
        return found == VALUE_BOOL ? NULL : "boolean";
    case TYPE_INT32:
    case TYPE_INT64:
    case TYPE_DOUBLE:
        return found == VALUE_INT || found == VALUE_FLOAT ? NULL : "numeric (int or float)";
    default:
        return NULL;
    }
}

static void check_members(Misfits *misfits, PartType type, const Value *map, const char *path)
{
    VALUE_EACH (member, map) {
        const char *below = arena_printf(misfits->arena, "%s.%s", path, member->key);
        const SchemaField *field = part_is_message(type) ? schema_member(type.field->message, member->key) : type.field;
        if (field)
            check(misfits, (PartType){field, part_is_message(type) ? field->holds : HOLDS_ONE}, member, below);
        else
            report(misfits, below, "field not declared in schema");
    }
}

static void check_items(Misfits *misfits, PartType type, const Value *list, const char *path)
{
    Arena *arena = misfits->arena;
    if (part_is_atomic(type)) {
        size_t index = 0;
        VALUE_EACH (item, list)
            check(misfits, (PartType){type.field, HOLDS_ONE}, item, arena_printf(arena, "%s[%zu]", path, index++));
        return;
    }
    Parts parts = parts_of(arena, type, list, false);
    SPAN_EACH (part, parts) {
        const char *step = fieldset_step_text(arena, part->step);
        if (part->value->type == VALUE_NULL)
            report(misfits, path, "element %zu: associative list may not have a null element", part->position);
        else if (part->n_repeats)
            report(misfits, path, "duplicate entries for key %s", step);
        check(misfits, part->type, part->value, arena_printf(arena, "%s%s", path, step));
    }
}

static void check(Misfits *misfits, PartType type, const Value *value, const char *path)
{
    if (value->type == VALUE_NULL)
        return;
    const char *wanted = expected(type, value->type);
    if (wanted)
        report(misfits, path, "expected %s, got %s", wanted, shown(misfits->arena, value));
    else if (type.holds == HOLDS_LIST)
        check_items(misfits, type, value, path);
    else if (type.holds == HOLDS_MAP || type.field->message)
        check_members(misfits, type, value, path);
}

const char *merge_misfit(Arena *arena, PartType type, const Value *applied)
{
    Misfits misfits = {arena};
    check(&misfits, type, applied, "");
    if (misfits.lines.n <= 1)
        return misfits.lines.n ? misfits.lines.items[0] : NULL;
    g_autoptr(GString) text = g_string_new("errors:");
    SPAN_EACH (line, misfits.lines)
        g_string_append_printf(text, "\n  %s", *line);
    return arena_strdup(arena, text->str);
}
