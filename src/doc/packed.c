/* Each value is a tag byte, then its line (where the tag says so), its key (in a map) and its content.
 * Children end with the tag END. Numbers are base-128 varints. A key or a text is its place in the vocabulary, or else
 * its length past the vocabulary's size, its bytes and a NUL. */
#include "doc/packed.h"

#include "base/hash.h"
#include "doc/vocabulary.h"

enum { END = 7, TYPE_MASK = 7, NEW_LINE = 8, LONGEST_HEAD = 32 };

/* The place to write or read next is passed along, which keeps it in a register. */
typedef struct {
    Arena *arena;
    uint8_t *start, *end;
    bool with_lines;
    uint32_t line;
} Packer;

static uint8_t *grow(Packer *packer, const uint8_t *out, size_t size)
{
    size_t used = out - packer->start, capacity = 2 * (used + size);
    packer->start = memcpy(arena_take(packer->arena, capacity), packer->start, used);
    packer->end = packer->start + capacity;
    return packer->start + used;
}

/* Where to write the next size bytes. */
static inline uint8_t *make_room(Packer *packer, uint8_t *out, size_t size)
{
    return size <= (size_t)(packer->end - out) ? out : grow(packer, out, size);
}

/* Each returns the end of what it wrote. */
static inline uint8_t *put_number(uint8_t *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (uint8_t)(number | 0x80);
    *out = (uint8_t)number;
    return out + 1;
}

/* Leaves room for the rest of a head after it. */
static uint8_t *put_any_text(Packer *packer, uint8_t *out, const char *text, size_t length)
{
    out = make_room(packer, out, LONGEST_HEAD + length);
    size_t word = vocabulary_find(text, length);
    if (word < VOCABULARY_SIZE)
        return put_number(out, word);
    return mempcpy(put_number(out, VOCABULARY_SIZE + length), text, length + 1);
}

static inline uint8_t *put_key(Packer *packer, uint8_t *out, const char *key)
{
    size_t word = vocabulary_find_literal(key);
    return word < VOCABULARY_SIZE ? put_number(out, word) : put_any_text(packer, out, key, strlen(key));
}

static inline uint8_t *put_string(Packer *packer, uint8_t *out, const Value *string)
{
    size_t word = vocabulary_find_literal(string->text);
    return word < VOCABULARY_SIZE ? put_number(out, word) : put_any_text(packer, out, string->text, string->length);
}

static uint8_t *put_children(Packer *packer, uint8_t *out, const Value *parent);

G_ALWAYS_INLINE static inline uint8_t *put_value(Packer *packer, uint8_t *out, const Value *value, bool with_key)
{
    ValueType type = value->type;
    out = make_room(packer, out, LONGEST_HEAD);
    if (packer->with_lines && value->line && value->line != packer->line) {
        *out++ = type | NEW_LINE;
        out = put_number(out, (uint32_t)(value->line - packer->line));
        packer->line = value->line;
    } else {
        *out++ = type;
    }
    if (with_key)
        out = put_key(packer, out, value->key);
    if (type == VALUE_STRING)
        return put_string(packer, out, value);
    if (type == VALUE_LIST || type == VALUE_MAP)
        return put_children(packer, out, value);
    if (type == VALUE_BOOL)
        return put_number(out, value->boolean);
    return type == VALUE_NULL ? out : put_number(out, (uint64_t)value->integer); /* A float by its bits. */
}

static uint8_t *put_children(Packer *packer, uint8_t *out, const Value *parent)
{
    bool is_map = parent->type == VALUE_MAP;
    for (const Value *child = parent->first; child; child = child->next)
        out = put_value(packer, out, child, is_map);
    out = make_room(packer, out, 1);
    *out = END;
    return out + 1;
}

static Packed pack_root(Arena *arena, const Value *value, bool with_lines)
{
    if (!value)
        return (Packed){0};
    g_auto(Arena) overflow = {0};
    uint8_t start[8192];
    Packer packer = {&overflow, start, start + sizeof start, with_lines, value->line};
    const uint8_t *end = put_value(&packer, start, value, false);
    return packed_copy(arena, (Packed){packer.start, end - packer.start});
}

Packed packed_new(Arena *arena, const Value *value)
{
    return pack_root(arena, value, false);
}

Packed packed_with_lines(Arena *arena, const Value *value)
{
    return pack_root(arena, value, true);
}

typedef struct {
    Arena *arena;
    uint32_t line;
} Opener;

static inline uint64_t take_number(const uint8_t **next)
{
    uint64_t number = *(*next)++;
    if (G_LIKELY(number < 0x80))
        return number;
    number &= 0x7f;
    for (unsigned shift = 7;; shift += 7) {
        uint8_t byte = *(*next)++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
}

static inline Word take_text(const uint8_t **next)
{
    size_t number = take_number(next);
    if (number < VOCABULARY_SIZE)
        return vocabulary[number];
    Word word = {(const char *)*next, number - VOCABULARY_SIZE};
    *next += word.length + 1;
    return word;
}

static const uint8_t *open_children(Opener *opener, const uint8_t *next, Value *parent);

G_ALWAYS_INLINE static inline Value *open_value(Opener *opener, const uint8_t **next, bool with_key)
{
    uint8_t tag = *(*next)++;
    ValueType type = tag & TYPE_MASK;
    if (tag & NEW_LINE)
        opener->line += (uint32_t)take_number(next);
    Value *value = arena_take(opener->arena, sizeof *value);
    *value = (Value){type, opener->line, with_key ? take_text(next).text : NULL, .first = NULL, .last = NULL};
    if (type == VALUE_STRING) {
        Word word = take_text(next);
        value->text = word.text;
        value->length = word.length;
    } else if (type == VALUE_LIST || type == VALUE_MAP) {
        *next = open_children(opener, *next, value);
    } else if (type == VALUE_BOOL) {
        value->boolean = take_number(next);
    } else if (type != VALUE_NULL) {
        value->integer = (int64_t)take_number(next);
    }
    return value;
}

/* Returns what follows them. */
static const uint8_t *open_children(Opener *opener, const uint8_t *next, Value *parent)
{
    bool is_map = parent->type == VALUE_MAP;
    uint64_t keys = 0;
    for (Value **link = &parent->first; *next != END; link = &parent->last->next) {
        Value *child = open_value(opener, &next, is_map);
        keys |= is_map ? value_key_bit(child->key) : 0;
        parent->last = *link = child;
    }
    parent->lacks = is_map ? ~keys : 0;
    return next + 1;
}

Value *packed_open_at(Arena *arena, Packed packed, uint32_t line)
{
    return packed.bytes ? open_value(&(Opener){arena, line}, &packed.bytes, false) : NULL;
}

Value *packed_open(Arena *arena, Packed packed)
{
    return packed_open_at(arena, packed, 0);
}

Packed packed_copy(Arena *arena, Packed packed)
{
    return packed.bytes ? (Packed){arena_copy(arena, packed.bytes, packed.size), packed.size} : packed;
}

bool packed_equal(Packed a, Packed b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.bytes, b.bytes, a.size) == 0);
}

uint64_t packed_hash(Packed packed)
{
    return hash_bytes(packed.bytes, packed.size);
}
