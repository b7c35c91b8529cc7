#include "registry/fields/fieldset.h"

#include "base/span.h"
#include "doc/reader.h"
#include "doc/writer.h"

static const Value only_root = {.type = VALUE_MAP};

static size_t count_digits(const char *text)
{
    return strspn(text, "0123456789");
}

int fieldset_order(const char *a, const char *b)
{
    if (*a != *b || *a == 'f')
        return strcmp(a, b);
    bool is_quoted = false, is_escaped = false;
    for (; *a && *a == *b; a++, b++) {
        is_quoted ^= *a == '"' && !is_escaped;
        is_escaped = *a == '\\' && !is_escaped;
    }
    if (!is_quoted && count_digits(a) != count_digits(b))
        return count_digits(a) < count_digits(b) ? -1 : 1;
    if (is_quoted && !is_escaped && (*a == '"' || *b == '"'))
        return *a == '"' ? -1 : 1;
    return (guchar)*a - (guchar)*b;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(const Value *const *)a)->key, (*(const Value *const *)b)->key);
}

static int compare_steps(const void *a, const void *b)
{
    return fieldset_order((*(const Value *const *)a)->key, (*(const Value *const *)b)->key);
}

static void sort_members(Arena *arena, Value *map, int (*compare)(const void *, const void *))
{
    SPAN(Value *) members;
    span_reserve(arena, members, value_count(map));
    VALUE_EACH (member, map)
        *span_next(members) = member;
    qsort(members.items, members.n, sizeof *members.items, compare);
    map->first = map->last = NULL;
    SPAN_EACH (member, members)
        value_add(map, (*member)->key, *member);
}

static Value *sort_deeply(Arena *arena, Value *value)
{
    if (value->type == VALUE_MAP && value->first != value->last)
        sort_members(arena, value, compare_names);
    VALUE_EACH (child, value)
        sort_deeply(arena, child);
    return value;
}

static const char *json_after(Arena *arena, const char *prefix, const Value *value)
{
    g_autoptr(GString) text = g_string_new(prefix);
    writer_json(text, sort_deeply(arena, value_copy(arena, value)), JSON_COMPACT);
    if (strpbrk(text->str, "<>&")) {
        g_autoptr(GString) plain = g_steal_pointer(&text);
        text = g_string_sized_new(plain->len);
        for (const char *c = plain->str; *c; c++) {
            if (strchr("<>&", *c))
                g_string_append_printf(text, "\\u%04x", *c);
            else
                g_string_append_c(text, *c);
        }
    }
    return arena_strndup(arena, text->str, text->len);
}

const char *fieldset_json(Arena *arena, const Value *value)
{
    return json_after(arena, "", value);
}

const char *fieldset_step(Arena *arena, char prefix, const Value *identity)
{
    return json_after(arena, (char[]){prefix, ':', '\0'}, identity);
}

void fieldset_add(Arena *arena, Value **open, const char *step, FieldSet *below)
{
    if (!below)
        return;
    if (!*open)
        *open = value_new(arena, VALUE_MAP);
    value_add(*open, step, value_alias(arena, below));
}

FieldSet *fieldset_close(Arena *arena, Value *open, bool has_root)
{
    if (!open)
        return has_root ? &only_root : NULL;
    if (has_root) {
        Value *dot = value_new(arena, VALUE_MAP);
        value_rename(open, dot, ".");
        dot->next = open->first;
        open->first = dot;
    }
    return open;
}

bool fieldset_has_root(FieldSet *set)
{
    return set && (!set->first || *set->first->key == '.');
}

Value *fieldset_first(FieldSet *set)
{
    Value *first = value_first(set);
    return first && *first->key == '.' ? first->next : first;
}

FieldSet *fieldset_seek(FieldSet **cursor, const char *step)
{
    for (; *cursor; *cursor = (*cursor)->next) {
        int order = fieldset_order((*cursor)->key, step);
        if (order >= 0)
            return order == 0 ? *cursor : NULL;
    }
    return NULL;
}

enum { ONLY_A = 1 << 1, ONLY_B = 1 << 2, BOTH = 1 << 3 };

static FieldSet *combine(Arena *arena, FieldSet *a, FieldSet *b, unsigned kept)
{
    if (!b)
        return kept & ONLY_A ? a : NULL;
    if (!a)
        return kept & ONLY_B ? b : NULL;
    Value *open = NULL;
    for (FieldSet *x = fieldset_first(a), *y = fieldset_first(b); x || y;) {
        int order = x && y ? fieldset_order(x->key, y->key) : x ? -1 : 1;
        FieldSet *left = order <= 0 ? x : NULL, *right = order >= 0 ? y : NULL;
        fieldset_add(arena, &open, (left ? left : right)->key, combine(arena, left, right, kept));
        x = left ? x->next : x;
        y = right ? y->next : y;
    }
    return fieldset_close(arena, open, kept >> (fieldset_has_root(a) + 2 * fieldset_has_root(b)) & 1);
}

FieldSet *fieldset_union(Arena *arena, FieldSet *a, FieldSet *b)
{
    return combine(arena, a, b, ONLY_A | ONLY_B | BOTH);
}

FieldSet *fieldset_common(Arena *arena, FieldSet *a, FieldSet *b)
{
    return combine(arena, a, b, BOTH);
}

FieldSet *fieldset_minus(Arena *arena, FieldSet *a, FieldSet *b)
{
    return combine(arena, a, b, ONLY_A);
}

FieldSet *fieldset_within(Arena *arena, FieldSet *set, const char *path)
{
    if (!*path)
        return set;
    size_t length = strcspn(path, ".");
    const char *rest = path + length + (path[length] != '\0');
    Value *open = NULL;
    for (FieldSet *step = fieldset_first(set); step; step = step->next) {
        const char *name = step->key + strlen("f:");
        if (*path == '*' || (*step->key == 'f' && strncmp(name, path, length) == 0 && !name[length]))
            fieldset_add(arena, &open, step->key, fieldset_within(arena, step, rest));
    }
    return open;
}

static bool is_step(const char *key)
{
    return *key && key[1] == ':';
}

static bool is_in_order(const Value *fields)
{
    if (fields->type != VALUE_MAP)
        return false;
    VALUE_EACH (child, fields) {
        bool is_dot = child == fields->first && g_str_equal(child->key, ".") && child->next;
        if (!(is_dot || is_step(child->key)) || !is_in_order(child) ||
            (child->next && fieldset_order(child->key, child->next->key) >= 0))
            return false;
    }
    return true;
}

/* NULL for what is no step. */
static const char *respell(Arena *arena, const char *step)
{
    if (!is_step(step))
        return NULL;
    if (*step != 'k' && *step != 'v')
        return step;
    const Value *identity = reader_parse(arena, step + strlen("k:"), NULL);
    return identity && (*step == 'v' || identity->type == VALUE_MAP) ? fieldset_step(arena, *step, identity) : NULL;
}

static bool rebuild(Arena *arena, const Value *fields, FieldSet **set)
{
    Value *steps = NULL, *open = NULL;
    VALUE_EACH (child, fields) {
        if (g_str_equal(child->key ? child->key : "", "."))
            continue;
        const char *step = child->key ? respell(arena, child->key) : NULL;
        FieldSet *below;
        if (!step || !rebuild(arena, child, &below))
            return false;
        fieldset_add(arena, &steps, step, below);
    }
    if (steps)
        sort_members(arena, steps, compare_steps);
    VALUE_EACH (step, steps) {
        if (!step->next || !g_str_equal(step->key, step->next->key))
            fieldset_add(arena, &open, step->key, step);
    }
    *set = fieldset_close(arena, open, !open || value_member(fields, "."));
    return fields->type == VALUE_MAP;
}

bool fieldset_read(Arena *arena, const Value *fields, bool is_foreign, FieldSet **set)
{
    *set = value_first(fields) ? fields : NULL;
    return !*set || (!is_foreign && is_in_order(fields)) || rebuild(arena, fields, set);
}

const char *fieldset_step_text(Arena *arena, const char *step)
{
    const char *rest = step + strlen("f:");
    if (*step != 'k')
        return arena_printf(arena, *step == 'f' ? ".%s" : *step == 'v' ? "[=%s]" : "[%s]", rest);
    g_autoptr(GString) text = g_string_new(NULL);
    VALUE_EACH (part, reader_parse(arena, rest, NULL)) {
        g_string_append_printf(text, "%s%s=", text->len ? "," : "", part->key);
        writer_json(text, part, JSON_COMPACT);
    }
    return arena_printf(arena, "[%s]", text->str);
}
