#include "registry/fields/parts.h"

bool part_is_atomic(PartType type)
{
    const SchemaField *field = type.field;
    if (type.holds == HOLDS_LIST)
        return !(field->flags & (FLAG_LIST_SET | FLAG_LIST_MAP));
    if (type.holds == HOLDS_MAP)
        return field->flags & FLAG_MAP_ATOMIC;
    if (!field->message)
        return true;
    bool field_decides = field->holds == HOLDS_ONE && field->flags & (FLAG_MAP_ATOMIC | FLAG_MAP_GRANULAR);
    return field_decides ? field->flags & FLAG_MAP_ATOMIC : field->message->is_atomic;
}

static const Value *zero_of(const SchemaField *field)
{
    static const Value null = {.type = VALUE_NULL}, map = {.type = VALUE_MAP}, no = {.type = VALUE_BOOL};
    static const Value text = {.type = VALUE_STRING, .text = ""}, number = {.type = VALUE_INT};
    static const Value quantity = {.type = VALUE_STRING, .text = "0", .length = 1};
    if (field->holds != HOLDS_ONE || field->flags & FLAG_POINTER)
        return &null;
    switch (field->type) {
    case TYPE_MESSAGE:
        return &map;
    case TYPE_STRING:
        return &text;
    case TYPE_BOOL:
        return &no;
    case TYPE_QUANTITY:
        return &quantity;
    case TYPE_INT32:
    case TYPE_INT64:
    case TYPE_INT_OR_STRING:
        return &number;
    default:
        return &null;
    }
}

const char *part_item_step(Arena *arena, const SchemaField *list, const Value *item)
{
    if (!list->list_keys)
        return fieldset_step(arena, 'v', item);
    Value key = {.type = VALUE_MAP};
    for (const char *const *name = list->list_keys; *name; name++) {
        const SchemaField *field = schema_member(list->message, *name);
        const Value *value = value_member(item, *name);
        if (!value && field->default_text)
            value = value_new_text(arena, field->default_text);
        if (value || !(field->flags & FLAG_POINTER))
            value_add(&key, *name, value_alias(arena, value ? value : zero_of(field)));
    }
    return fieldset_step(arena, 'k', &key);
}

static const char *member_step(Arena *arena, const char *name)
{
    char *step = arena_take(arena, sizeof "f:" + strlen(name));
    stpcpy(stpcpy(step, "f:"), name);
    return step;
}

static void add_member(Arena *arena, Parts *parts, const SchemaField *field, const Value *value)
{
    *span_next(*parts) = (Part){member_step(arena, field->name), value, {field, field->holds}};
}

static void add_members(Arena *arena, Parts *parts, const Message *message, const Value *map, uint64_t zeros)
{
    VALUE_EACH (member, map) {
        int index = schema_member_index(message, member->key);
        if (index < 0)
            continue;
        add_member(arena, parts, message->members[index], member);
        zeros &= ~((uint64_t)1 << index);
    }
    for (; zeros; zeros &= zeros - 1) {
        const SchemaField *field = message->members[__builtin_ctzll(zeros)];
        add_member(arena, parts, field, zero_of(field));
    }
}

static int compare_parts(const void *a, const void *b)
{
    const Part *x = a, *y = b;
    int order = fieldset_order(x->step, y->step);
    return order ? order : (x->position > y->position) - (x->position < y->position);
}

Parts parts_of(Arena *arena, PartType type, const Value *value, bool with_zeros)
{
    Parts parts = {0};
    if (!value_is(value, type.holds == HOLDS_LIST ? VALUE_LIST : VALUE_MAP))
        return parts;
    uint64_t zeros = with_zeros && part_is_message(type) ? type.field->message->always_printed : 0;
    span_reserve(arena, parts, value_count(value) + __builtin_popcountll(zeros));
    if (part_is_message(type)) {
        add_members(arena, &parts, type.field->message, value, zeros);
    } else {
        VALUE_EACH (child, value) {
            const char *step =
                type.holds == HOLDS_LIST ? part_item_step(arena, type.field, child) : member_step(arena, child->key);
            parts.items[parts.n] = (Part){step, child, {type.field, HOLDS_ONE}, parts.n};
            parts.n++;
        }
    }
    qsort(parts.items, parts.n, sizeof *parts.items, compare_parts);
    for (size_t i = parts.n; type.holds == HOLDS_LIST && i-- > 1;) {
        if (g_str_equal(parts.items[i - 1].step, parts.items[i].step))
            parts.items[i - 1].n_repeats = parts.items[i].n_repeats + 1;
    }
    return parts;
}

const Part *parts_find(Parts parts, const char *step)
{
    size_t low = 0, high = parts.n;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (fieldset_order(parts.items[middle].step, step) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < parts.n && g_str_equal(parts.items[low].step, step) ? &parts.items[low] : NULL;
}
