/* The tree of a JSON or YAML document. It lives in an arena, and borrows the keys and text that it is given.
 * Every reader accepts NULL and a value of another type, and then gives the zero of what was asked for. */
#pragma once
#include "base/arena.h"
#include "base/instant.h"

typedef enum { VALUE_NULL, VALUE_BOOL, VALUE_INT, VALUE_FLOAT, VALUE_STRING, VALUE_LIST, VALUE_MAP } ValueType;

typedef struct Value Value;
struct Value {
    ValueType type;
    uint32_t line;   /* Where it was read (for a member, its key); 0 for a value that berth made. */
    const char *key; /* Set in a member of a map. */
    Value *next;     /* The next item or member. */
    union {
        bool boolean;
        int64_t integer;
        double real;
        struct {
            const char *text; /* Ends in NUL, and may hold others. */
            size_t length;
        };
        struct {
            Value *first, *last;
        };
    };
    /* In a map: the value_key_bit of keys that it is known not to have, so that most searches for an absent member end
     * at once. 0 is always true. Whoever links or renames a member by hand must keep it so. */
    uint64_t lacks;
};

/* From its first four bytes, so that a literal's is a constant. */
static inline uint64_t value_key_bit(const char *key)
{
    const uint8_t *bytes = (const uint8_t *)key;
    if (!bytes[0] || !bytes[1] || !bytes[2])
        return 1;
    uint32_t start = bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
    return (uint64_t)1 << (start * 0x9e3779b1U >> 26);
}

static inline bool value_is(const Value *value, ValueType type)
{
    return value && value->type == type;
}

static inline Value *value_first(const Value *value)
{
    return value && (value->type == VALUE_LIST || value->type == VALUE_MAP) ? value->first : NULL;
}

/* Each item of a list, or member of a map. */
#define VALUE_EACH(child, parent) for (Value *child = value_first(parent); child; (child) = (child)->next)

/* For the functions below: the searches that are not worth making inline. */
Value *value_search(const Value *map, const char *key);
Value *value_search_path(const Value *map, const char *dotted_path);

/* Finds a null too. */
static inline Value *value_member(const Value *map, const char *key)
{
    return map && map->type == VALUE_MAP && !(map->lacks & value_key_bit(key)) ? value_search(map, key) : NULL;
}

/* A member that is null counts as absent, as it does for the API server. */
static inline Value *value_get(const Value *map, const char *key)
{
    Value *member = value_member(map, key);
    return value_is(member, VALUE_NULL) ? NULL : member;
}

static inline Value *value_at(const Value *map, const char *dotted_path)
{
    return strchr(dotted_path, '.') ? value_search_path(map, dotted_path) : value_get(map, dotted_path);
}

static inline const char *value_text(const Value *value)
{
    return value_is(value, VALUE_STRING) ? value->text : "";
}

static inline const char *value_text_at(const Value *map, const char *dotted_path)
{
    return value_text(value_at(map, dotted_path));
}

size_t value_count(const Value *value);
int64_t value_int(const Value *value, int64_t fallback);
bool value_bool(const Value *value, bool fallback);
Instant value_instant(const Value *value);
bool value_text_is(const Value *value, const char *text);

/* The first item of a list of maps whose key holds text. */
Value *value_find(const Value *list, const char *key, const char *text);

/* The order of members and the lines do not count. */
bool value_equal(const Value *a, const Value *b);

/* Making. */
Value *value_new(Arena *arena, ValueType type);
Value *value_new_bool(Arena *arena, bool boolean);
Value *value_new_int(Arena *arena, int64_t integer);
Value *value_new_text(Arena *arena, const char *text);

/* A deep copy that owns its text. NULL for NULL. */
Value *value_copy(Arena *arena, const Value *value);

/* A second handle on the same children and text, so that a value can stand in another tree too. Read-only. */
Value *value_alias(Arena *arena, const Value *value);

/* Changing. A child must not be in another tree. Each returns the child. */
Value *value_append(Value *list, Value *item);
Value *value_add(Value *map, const char *key, Value *member); /* The key must be new. */
Value *value_set(Value *map, const char *key, Value *member);
Value *value_remove(Value *map, const char *key); /* NULL when it was not there. */
void value_unlink(Value *parent, Value *child);   /* child->next stays, so this is safe within VALUE_EACH. */

/* Gives a member of map another key, which must be new. */
void value_rename(Value *map, Value *member, const char *key);

/* The map or list under key, made if it is absent. */
Value *value_ensure(Arena *arena, Value *map, const char *key, ValueType type);

static inline Value *value_set_text(Arena *arena, Value *map, const char *key, const char *text)
{
    return value_set(map, key, value_new_text(arena, text));
}

static inline Value *value_set_int(Arena *arena, Value *map, const char *key, int64_t integer)
{
    return value_set(map, key, value_new_int(arena, integer));
}

static inline Value *value_set_bool(Arena *arena, Value *map, const char *key, bool boolean)
{
    return value_set(map, key, value_new_bool(arena, boolean));
}
