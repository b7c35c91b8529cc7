#include "doc/anchors.h"

struct Anchor {
    const Value *value; /* NULL while it is being read. */
    size_t size, nesting;
};

Anchor *anchors_declare(Anchors *anchors, const char *name)
{
    if (!anchors->by_name)
        anchors->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    Anchor *anchor = arena_new(&anchors->arena, Anchor, 1);
    g_hash_table_insert(anchors->by_name, arena_strdup(&anchors->arena, name), anchor);
    return anchor;
}

static void measure(Anchor *anchor, const Value *value, size_t depth)
{
    anchor->size += VALUE_WEIGHT + (value->key ? strlen(value->key) : 0);
    if (value->type == VALUE_STRING)
        anchor->size += value->length;
    if (value->type == VALUE_LIST || value->type == VALUE_MAP)
        anchor->nesting = MAX(anchor->nesting, depth + 1);
    VALUE_EACH (child, value)
        measure(anchor, child, depth + 1);
}

static bool may_copy(Anchors *anchors, const Anchor *anchor, size_t room, Builder *builder)
{
    anchors->copied += anchor->size;
    if (anchor->size <= room && anchors->copied <= MAX_ALIAS_SIZE + ALIAS_GROWTH * anchors->written)
        return true;
    builder->failure.fatal = true;
    return builder_fail(builder, builder->line,
                        "aliases expand too far: the limit is %d MiB in one object, and in all %d MiB more than %d "
                        "times the text",
                        MAX_OBJECT_SIZE / MEBIBYTE, MAX_ALIAS_SIZE / MEBIBYTE, ALIAS_GROWTH);
}

bool anchors_define(Anchors *anchors, Anchor *anchor, const Value *value, Builder *builder)
{
    measure(anchor, value, 0);
    if (!may_copy(anchors, anchor, SIZE_MAX, builder))
        return false;
    anchor->value = value_copy(&anchors->arena, value);
    return true;
}

Value *anchors_expand(Anchors *anchors, const char *name, Builder *builder)
{
    const Anchor *anchor = anchors->by_name ? g_hash_table_lookup(anchors->by_name, name) : NULL;
    if (!anchor)
        builder_fail(builder, builder->line,
                     "the alias *%.80s has no anchor before it in this document; quote a value that starts with *",
                     name);
    else if (!anchor->value)
        builder_fail(builder, builder->line, "the anchor &%.80s contains itself", name);
    else if (may_copy(anchors, anchor, MAX_OBJECT_SIZE - builder->tree.size, builder) &&
             builder_make_room(builder, anchor->size, anchor->nesting))
        return value_copy(builder->tree.arena, anchor->value);
    return NULL;
}

void anchors_forget(Anchors *anchors)
{
    g_clear_pointer(&anchors->by_name, g_hash_table_unref);
    arena_clear(&anchors->arena);
}
