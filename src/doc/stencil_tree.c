#include "doc/stencil_tree.h"

#include "doc/json.h"
#include "doc/json_scan.h"

enum { MOST_ALTERNATIVES = 256 };

/* The stretch among choices, added if it is new. NULL if there are too many to search. */
static Stretch *add_stretch(StencilTree *tree, Stretch **choices, const char *text, const char *end, Hole hole)
{
    size_t length = end - text, count = 0;
    for (Stretch *other = *choices; other; other = other->alternative, count++) {
        if (other->hole == hole && other->length == length && memcmp(other->text, text, length) == 0)
            return other;
    }
    if (count >= MOST_ALTERNATIVES)
        return NULL;
    Stretch *stretch = arena_take(&tree->arena, sizeof *stretch + length);
    *stretch = (Stretch){.alternative = *choices, .length = length, .hole = hole};
    memcpy(stretch->text, text, length);
    tree->memory += sizeof *stretch + length;
    return *choices = stretch;
}

/* Goes through a form and the text that it was parsed from, side by side. */
typedef struct {
    StencilTree *tree;
    Form *form;
    const char *at, *uncut;
    Stretch **choices; /* For the next stretch. NULL once the stencil is given up. */
} Cutter;

static void cut_hole(Cutter *cutter, Hole hole, Bytes content, const Value *value)
{
    Form *form = cutter->form;
    Stretch *stretch =
        cutter->choices ? add_stretch(cutter->tree, cutter->choices, cutter->uncut, content.data, hole) : NULL;
    cutter->choices = stretch ? &stretch->next : NULL;
    cutter->uncut = content.data + content.size;
    *span_next(form->blanks) = (Blank){value - form->values.items, hole == HOLE_ITEM_KEY};
    form->has_blank_keys |= hole == HOLE_ITEM_KEY;
}

/* Each moves past the next of its kind, and returns its content. */
static Bytes pass_string(Cutter *cutter)
{
    const char *start = strchr(cutter->at, '"') + 1, *end = json_scan_string(start);
    cutter->at = end + 1;
    return (Bytes){start, end - start};
}

static Bytes pass_number(Cutter *cutter)
{
    const char *start = strpbrk(cutter->at, "-0123456789");
    cutter->at = start + strspn(start, "+-.0123456789eE");
    return (Bytes){start, cutter->at - start};
}

/* Whatever item's key comes in its place, that cannot be a duplicate. */
static const Value *only_item_key(const Value *map)
{
    const Value *only = NULL;
    VALUE_EACH (member, map) {
        if (!json_scan_is_item_key(member->key))
            continue;
        if (only)
            return NULL;
        only = member;
    }
    return only;
}

static void cut_value(Cutter *cutter, Value *value);

static void cut_members(Cutter *cutter, Value *map)
{
    const Value *with_blank_key = only_item_key(map);
    bool is_root = map == cutter->form->values.items;
    if (with_blank_key)
        map->lacks = 0;
    VALUE_EACH (member, map) {
        Bytes key = pass_string(cutter);
        if (member == with_blank_key)
            cut_hole(cutter, HOLE_ITEM_KEY, key, member);
        if (is_root && member->type == VALUE_STRING &&
            (g_str_equal(member->key, "kind") || g_str_equal(member->key, "apiVersion"))) {
            pass_string(cutter);
            member->text = arena_strndup(&cutter->tree->arena, member->text, member->length);
        } else {
            cut_value(cutter, member);
        }
    }
}

static void cut_value(Cutter *cutter, Value *value)
{
    if (value->type == VALUE_MAP) {
        cut_members(cutter, value);
    } else if (value->type == VALUE_LIST) {
        VALUE_EACH (item, value)
            cut_value(cutter, item);
    } else if (value->type == VALUE_STRING) {
        cut_hole(cutter, HOLE_STRING, pass_string(cutter), value);
    } else if (value->type == VALUE_INT || value->type == VALUE_FLOAT) {
        Bytes number = pass_number(cutter);
        if (json_scan_integer(number.data))
            cut_hole(cutter, HOLE_INTEGER, number, value);
    }
}

static void cut_stencil(StencilTree *tree, Form *form, Bytes text)
{
    Cutter cutter = {tree, form, text.data, text.data, &tree->first};
    span_reserve(&tree->arena, form->blanks, 2 * form->values.n);
    cut_value(&cutter, form->values.items);
    Stretch *last =
        cutter.choices ? add_stretch(tree, cutter.choices, cutter.uncut, text.data + text.size, HOLE_NONE) : NULL;
    if (last && !last->form)
        last->form = form;
}

void stencil_tree_add(StencilTree *tree, Bytes text)
{
    g_auto(Arena) arena = {0};
    Builder *builder = g_new0(Builder, 1);
    Bytes unread = text;
    Cursor cursor;
    cursor_init(&cursor, byte_source_of(&unread));
    builder_begin(builder, &arena);
    bool is_whole = json_read(&cursor, builder, NULL, NULL) == JSON_READ && !cursor_peek(&cursor, 1);
    const Tree *parsed = &builder->tree;
    if (is_whole && parsed->duplicates.n == 0 && !value_member(parsed->root, "items")) {
        Form *form = form_new(&tree->arena, parsed->root);
        form->n_newlines = cursor.line - 1;
        tree->memory += parsed->size + form->values.n * (sizeof(Value) + 2 * sizeof(Blank) - VALUE_WEIGHT);
        cut_stencil(tree, form, text);
    }
    builder_clear(builder);
    g_free(builder);
    cursor_clear(&cursor);
}
