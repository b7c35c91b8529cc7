#include "doc/value.h"

#include "base/text.h"

Value *value_search(const Value *map, const char *key)
{
    /* Decoding and unpacking give members the literals of the schema as keys, and the linker merges equal literals. */
    for (Value *member = map->first; member; member = member->next) {
        if (member->key == key)
            return member;
    }
    for (Value *member = map->first; member; member = member->next) {
        if (text_equal(member->key, key))
            return member;
    }
    return NULL;
}

static bool is_step(const char *key, const char *step, size_t length)
{
    return (length == 0 || *key == *step) && strncmp(key, step, length) == 0 && !key[length];
}

Value *value_search_path(const Value *map, const char *dotted_path)
{
    for (const char *dot; value_is(map, VALUE_MAP) && (dot = strchr(dotted_path, '.')); dotted_path = dot + 1) {
        map = map->first;
        while (map && !is_step(map->key, dotted_path, dot - dotted_path))
            map = map->next;
    }
    return value_get(map, dotted_path);
}

size_t value_count(const Value *value)
{
    size_t count = 0;
    VALUE_EACH (child, value)
        count++;
    return count;
}

int64_t value_int(const Value *value, int64_t fallback)
{
    return value_is(value, VALUE_INT) ? value->integer : fallback;
}

bool value_bool(const Value *value, bool fallback)
{
    return value_is(value, VALUE_BOOL) ? value->boolean : fallback;
}

Instant value_instant(const Value *value)
{
    Instant instant = INSTANT_UNSET;
    instant_parse(value_text(value), &instant);
    return instant;
}

bool value_text_is(const Value *value, const char *text)
{
    return text_equal(value_text(value), text);
}

Value *value_find(const Value *list, const char *key, const char *text)
{
    VALUE_EACH (item, list) {
        if (value_text_is(value_get(item, key), text))
            return item;
    }
    return NULL;
}

static bool children_equal(const Value *a, const Value *b)
{
    if (value_count(a) != value_count(b))
        return false;
    const Value *beside = b->first;
    VALUE_EACH (child, a) {
        bool in_step = a->type == VALUE_LIST || strcmp(child->key, beside->key) == 0;
        if (!value_equal(child, in_step ? beside : value_member(b, child->key)))
            return false;
        beside = beside->next;
    }
    return true;
}

bool value_equal(const Value *a, const Value *b)
{
    if (!a || !b || a->type != b->type)
        return a == b;
    switch (a->type) {
    case VALUE_NULL:
        return true;
    case VALUE_BOOL:
        return a->boolean == b->boolean;
    case VALUE_INT:
        return a->integer == b->integer;
    case VALUE_FLOAT:
        return a->real == b->real;
    case VALUE_STRING:
        return a->length == b->length && memcmp(a->text, b->text, a->length) == 0;
    default:
        return children_equal(a, b);
    }
}

Value *value_new(Arena *arena, ValueType type)
{
    Value *value = arena_take(arena, sizeof *value);
    *value = (Value){.type = type, .first = NULL, .last = NULL, .lacks = type == VALUE_MAP ? UINT64_MAX : 0};
    return value;
}

Value *value_new_bool(Arena *arena, bool boolean)
{
    Value *value = value_new(arena, VALUE_BOOL);
    value->boolean = boolean;
    return value;
}

Value *value_new_int(Arena *arena, int64_t integer)
{
    Value *value = value_new(arena, VALUE_INT);
    value->integer = integer;
    return value;
}

Value *value_new_text(Arena *arena, const char *text)
{
    Value *value = value_new(arena, VALUE_STRING);
    value->text = text;
    value->length = strlen(text);
    return value;
}

Value *value_alias(Arena *arena, const Value *value)
{
    Value *alias = arena_take(arena, sizeof *alias);
    *alias = *value;
    alias->key = NULL;
    alias->next = NULL;
    alias->lacks = 0; /* The original may gain members. */
    return alias;
}

Value *value_copy(Arena *arena, const Value *value)
{
    if (!value)
        return NULL;
    Value *copy = value_alias(arena, value);
    if (value->type == VALUE_STRING)
        copy->text = arena_strndup(arena, value->text, value->length);
    if (value_first(value)) {
        copy->first = copy->last = NULL;
        copy->lacks = UINT64_MAX;
    }
    VALUE_EACH (child, value)
        value_add(copy, value->type == VALUE_MAP ? arena_strdup(arena, child->key) : NULL, value_copy(arena, child));
    return copy;
}

Value *value_add(Value *map, const char *key, Value *member)
{
    if (key)
        map->lacks &= ~value_key_bit(key);
    member->key = key;
    member->next = NULL;
    *(map->last ? &map->last->next : &map->first) = member;
    return map->last = member;
}

Value *value_append(Value *list, Value *item)
{
    return value_add(list, NULL, item);
}

static Value *child_before(const Value *parent, const Value *child)
{
    Value *before = NULL;
    for (Value *other = parent->first; other && other != child; other = other->next)
        before = other;
    return before;
}

Value *value_set(Value *map, const char *key, Value *member)
{
    const Value *old = value_member(map, key);
    if (!old)
        return value_add(map, key, member);
    Value *before = child_before(map, old);
    member->key = key;
    member->next = old->next;
    *(before ? &before->next : &map->first) = member;
    if (map->last == old)
        map->last = member;
    return member;
}

void value_unlink(Value *parent, Value *child)
{
    Value *before = child_before(parent, child);
    *(before ? &before->next : &parent->first) = child->next;
    if (parent->last == child)
        parent->last = before;
}

Value *value_remove(Value *map, const char *key)
{
    Value *member = value_member(map, key);
    if (member)
        value_unlink(map, member);
    return member;
}

void value_rename(Value *map, Value *member, const char *key)
{
    map->lacks &= ~value_key_bit(key);
    member->key = key;
}

Value *value_ensure(Arena *arena, Value *map, const char *key, ValueType type)
{
    Value *member = value_get(map, key);
    return value_is(member, type) ? member : value_set(map, key, value_new(arena, type));
}
