/* Each value is a tag byte, then its line (where the tag says so), its key (in a map) and its content.
 * Children end with the tag END. Numbers are base-128 varints. A key or a text is its place in the vocabulary, or else
 * its length past the vocabulary's size, its bytes and a NUL. */
#include "doc/packed.h"

#include "base/hash.h"
#include "doc/vocabulary.h"

enum { END = 7, TYPE_MASK = 7, NEW_LINE = 8, LONGEST_HEAD = 32 };

typedef struct {
    Arena *arena;
    uint8_t *bytes;
    size_t size, capacity;
    bool with_lines;
    uint32_t line;
} Packer;

static void grow(Packer *packer, size_t size)
{
    packer->capacity = 2 * (packer->size + size);
    packer->bytes = memcpy(arena_take(packer->arena, packer->capacity), packer->bytes, packer->size);
}

/* Where to write the next size bytes. */
static inline uint8_t *make_room(Packer *packer, size_t size)
{
    if (packer->size + size > packer->capacity)
        grow(packer, size);
    return packer->bytes + packer->size;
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
static uint8_t *put_any_text(Packer *packer, const uint8_t *end, const char *text, size_t length)
{
    packer->size = end - packer->bytes;
    uint8_t *out = make_room(packer, LONGEST_HEAD + length);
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

static void pack(Packer *packer, const Value *value, bool with_key)
{
    uint8_t *out = make_room(packer, LONGEST_HEAD);
    bool new_line = packer->with_lines && value->line && value->line != packer->line;
    *out++ = value->type | (new_line ? NEW_LINE : 0);
    if (new_line) {
        out = put_number(out, (uint32_t)(value->line - packer->line));
        packer->line = value->line;
    }
    if (with_key)
        out = put_key(packer, out, value->key);
    if (value->type == VALUE_STRING)
        out = put_string(packer, out, value);
    else if (value->type == VALUE_BOOL)
        out = put_number(out, value->boolean);
    else if (value->type == VALUE_INT || value->type == VALUE_FLOAT) /* A float by its bits. */
        out = put_number(out, (uint64_t)value->integer);
    packer->size = out - packer->bytes;
    if (value->type != VALUE_LIST && value->type != VALUE_MAP)
        return;
    VALUE_EACH (child, value)
        pack(packer, child, value->type == VALUE_MAP);
    *make_room(packer, 1) = END;
    packer->size++;
}

static Packed pack_root(Arena *arena, const Value *value, bool with_lines)
{
    if (!value)
        return (Packed){0};
    g_auto(Arena) overflow = {0};
    uint8_t start[8192];
    Packer packer = {&overflow, start, 0, sizeof start, with_lines, value->line};
    pack(&packer, value, false);
    return packed_copy(arena, (Packed){packer.bytes, packer.size});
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
    const uint8_t *next;
    uint32_t line;
} Opener;

static inline uint64_t take_number(Opener *opener)
{
    uint64_t number = *opener->next++;
    if (G_LIKELY(number < 0x80))
        return number;
    number &= 0x7f;
    for (unsigned shift = 7;; shift += 7) {
        uint8_t byte = *opener->next++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
}

static inline Word take_text(Opener *opener)
{
    size_t number = take_number(opener);
    if (number < VOCABULARY_SIZE)
        return vocabulary[number];
    Word word = {(const char *)opener->next, number - VOCABULARY_SIZE};
    opener->next += word.length + 1;
    return word;
}

static void open_children(Opener *opener, Value *parent);

static inline Value *open_value(Opener *opener, bool with_key)
{
    uint8_t tag = *opener->next++;
    if (tag & NEW_LINE)
        opener->line += (uint32_t)take_number(opener);
    Value *value = arena_take(opener->arena, sizeof *value);
    *value =
        (Value){tag & TYPE_MASK, opener->line, with_key ? take_text(opener).text : NULL, .first = NULL, .last = NULL};
    if (value->type == VALUE_STRING) {
        Word word = take_text(opener);
        value->text = word.text;
        value->length = word.length;
    } else if (value->type == VALUE_LIST || value->type == VALUE_MAP) {
        open_children(opener, value);
    } else if (value->type == VALUE_BOOL) {
        value->boolean = take_number(opener);
    } else if (value->type != VALUE_NULL) {
        value->integer = (int64_t)take_number(opener);
    }
    return value;
}

static void open_children(Opener *opener, Value *parent)
{
    bool is_map = parent->type == VALUE_MAP;
    uint64_t keys = 0;
    for (Value **link = &parent->first; *opener->next != END; link = &(*link)->next) {
        parent->last = *link = open_value(opener, is_map);
        keys |= is_map ? value_key_bit(parent->last->key) : 0;
    }
    opener->next++;
    parent->lacks = is_map ? ~keys : 0;
}

Value *packed_open_at(Arena *arena, Packed packed, uint32_t line)
{
    return packed.bytes ? open_value(&(Opener){arena, packed.bytes, line}, false) : NULL;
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
