#include "doc/builder.h"

#include "base/hash.h"

enum { LARGE_MAP = 24, ITEMS_DEPTH = 2 };

static void close_level(Builder *builder)
{
    Level *level = &builder->levels[builder->depth--];
    if (level->members.n)
        table_clear(&level->members, NULL);
    if (level->merged.n)
        table_clear(&level->merged, NULL);
}

void builder_begin(Builder *builder, Arena *arena)
{
    while (builder->depth > 0)
        close_level(builder);
    arena_reset(&builder->item_arena);
    g_free(builder->failure.message);
    builder->failure = (Failure){0};
    builder->tree = (Tree){.arena = arena};
    builder->in_items = false;
}

void builder_clear(Builder *builder)
{
    builder_begin(builder, NULL);
    arena_clear(&builder->item_arena);
}

bool builder_fail(Builder *builder, uint32_t line, const char *format, ...)
{
    if (builder->failure.message)
        return false;
    va_list arguments;
    va_start(arguments, format);
    builder->failure.message = g_strdup_vprintf(format, arguments);
    builder->failure.line = line;
    va_end(arguments);
    return false;
}

bool builder_fail_size(Builder *builder)
{
    size_t object_depth = builder->in_items ? ITEMS_DEPTH + 1 : 1;
    uint32_t line = builder->depth >= object_depth ? builder->levels[object_depth].value->line : builder->line;
    builder->failure.fatal = true;
    return builder_fail(builder, line,
                        "this object is too large: the limit is %d MiB, where each value counts %d bytes",
                        MAX_OBJECT_SIZE / MEBIBYTE, VALUE_WEIGHT);
}

bool builder_stop(Builder *builder)
{
    builder->failure.fatal = true;
    return builder_fail(builder, builder->line, "the reading was stopped");
}

bool builder_awaits_item(const Builder *builder)
{
    return builder->in_items && builder->depth == ITEMS_DEPTH;
}

static inline bool grow(Builder *builder, size_t size)
{
    builder->tree.size += size;
    return builder->tree.size <= MAX_OBJECT_SIZE || builder_fail_size(builder);
}

static inline bool may_nest(Builder *builder, size_t nesting)
{
    if (builder->depth + nesting <= MAX_NESTING)
        return true;
    builder->failure.fatal = true;
    return builder_fail(builder, builder->line, "nested too deeply: the limit is %d levels", MAX_NESTING);
}

bool builder_make_room(Builder *builder, size_t size, size_t nesting)
{
    return grow(builder, size) && may_nest(builder, nesting);
}

static inline Value *new_value(Builder *builder, ValueType type)
{
    Value *value = arena_take(builder->tree.arena, sizeof *value);
    *value = (Value){
        .type = type, .line = builder->line, .first = NULL, .last = NULL, .lacks = type == VALUE_MAP ? UINT64_MAX : 0};
    return value;
}

static inline const char *copy_text(Builder *builder, const char *text, size_t length)
{
    char *copy = arena_take(builder->tree.arena, length + 1);
    copy[length] = '\0';
    return memcpy(copy, text, length);
}

Value *builder_scalar(Builder *builder, ValueType type)
{
    return grow(builder, VALUE_WEIGHT) ? new_value(builder, type) : NULL;
}

Value *builder_string(Builder *builder, const char *text, size_t length)
{
    if (!grow(builder, VALUE_WEIGHT + length))
        return NULL;
    Value *value = new_value(builder, VALUE_STRING);
    value->text = copy_text(builder, text, length);
    value->length = length;
    return value;
}

static bool opened_items(const Builder *builder)
{
    const char *key = builder->levels[ITEMS_DEPTH - 1].key;
    return builder->depth == ITEMS_DEPTH && builder->item_sink && key && g_str_equal(key, "items");
}

bool builder_open(Builder *builder, ValueType type, bool needed_whole)
{
    if (!builder_make_room(builder, VALUE_WEIGHT, 1))
        return false;
    Level *level = &builder->levels[++builder->depth];
    level->value = new_value(builder, type);
    level->key = NULL;
    level->n_members = 0;
    level->key_bits = 0;
    if (type == VALUE_LIST && !needed_whole && opened_items(builder)) {
        builder->in_items = true;
        builder->document = builder->tree;
        builder->tree = (Tree){.arena = &builder->item_arena};
    }
    return true;
}

Value *builder_close(Builder *builder)
{
    if (builder_awaits_item(builder)) {
        builder->in_items = false;
        builder->tree = builder->document;
    }
    Value *value = builder->levels[builder->depth].value;
    close_level(builder);
    return value;
}

bool builder_key(Builder *builder, const char *key, size_t length)
{
    if (!grow(builder, length))
        return false;
    Level *level = &builder->levels[builder->depth];
    level->key = copy_text(builder, key, length);
    level->key_length = length;
    level->key_line = builder->line;
    return true;
}

static inline uint64_t key_bit(const char *key, size_t length)
{
    return (uint64_t)1 << ((7 * length + 3 * (guchar)key[0] + (guchar)key[length - (length > 0)]) % 64);
}

static bool has_key(const void *member, const void *key)
{
    return g_str_equal(((const Value *)member)->key, key);
}

static bool is_same(const void *member, const void *other)
{
    return member == other;
}

static void index_member(Level *level, Value *member)
{
    table_add(&level->members, hash_bytes(member->key, strlen(member->key)), member);
}

static Value *find_member(Level *level, const char *key, size_t length)
{
    if (level->n_members < LARGE_MAP)
        return value_member(level->value, key);
    if (level->members.n == 0) {
        VALUE_EACH (member, level->value)
            index_member(level, member);
    }
    return table_find(&level->members, hash_bytes(key, length), has_key, key);
}

static inline void link_child(Value *parent, Value *child)
{
    child->next = NULL;
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
}

static void replace_member(Builder *builder, Level *level, Value *old, Value *member, bool by_merge)
{
    uint64_t hash = hash_pointer(0, old);
    if (table_find(&level->merged, hash, is_same, old)) {
        table_remove(&level->merged, hash, old);
    } else {
        bool at_top = builder->depth == 1;
        span_append(builder->tree.arena, builder->tree.duplicates,
                    (Duplicate){old->key, member->line, old->line, old, .at_top = at_top, .by_merge = by_merge});
    }
    member->next = old->next;
    *old = *member;
}

/* Returns where the member is now: a later one takes the place of an earlier one. */
static inline Value *put_member(Builder *builder, Level *level, Value *member, size_t key_length, bool by_merge)
{
    uint64_t bit = key_bit(member->key, key_length);
    Value *old = level->key_bits & bit ? find_member(level, member->key, key_length) : NULL;
    if (old) {
        replace_member(builder, level, old, member, by_merge);
        return old;
    }
    link_child(level->value, member);
    level->value->lacks &= ~value_key_bit(member->key);
    level->key_bits |= bit;
    level->n_members++;
    if (level->members.n)
        index_member(level, member);
    return member;
}

static bool hand_over_item(Builder *builder, Value *item)
{
    /* Only objects make a List. Anything else is a part of the document, and counts toward its size. */
    if (item->type != VALUE_MAP && (builder->document.size += builder->tree.size) > MAX_OBJECT_SIZE)
        return builder_fail_size(builder);
    builder->tree.root = item;
    bool go_on = builder->item_sink(builder->context, builder->levels[ITEMS_DEPTH - 1].value, &builder->tree);
    arena_reset(&builder->item_arena);
    builder->tree = (Tree){.arena = &builder->item_arena};
    return go_on || builder_stop(builder);
}

bool builder_add(Builder *builder, Value *value)
{
    if (!value)
        return false;
    Level *level = &builder->levels[builder->depth];
    if (level->key) {
        value->key = level->key;
        value->line = level->key_line;
        level->key = NULL;
        put_member(builder, level, value, level->key_length, false);
    } else if (builder->depth == 0) {
        builder->tree.root = value;
    } else if (builder_awaits_item(builder)) {
        return hand_over_item(builder, value);
    } else {
        link_child(level->value, value);
    }
    return true;
}

void builder_merge(Builder *builder, Value *source)
{
    Level *level = &builder->levels[builder->depth];
    for (Value *member = source->first, *next; member; member = next) {
        next = member->next;
        Value *placed = put_member(builder, level, member, strlen(member->key), true);
        table_add(&level->merged, hash_pointer(0, placed), placed);
    }
}
