#include "doc/wire_json.h"

#include "base/error.h"
#include "doc/input_limits.h"
#include "doc/number.h"

/* Strings are unescaped and ended where they lie. The NUL after the text stops every scan. */
typedef struct {
    char *at;
    Arena *arena;
    WireMode mode;
    WireItemSink *sink;
    void *context;
} Parser;

enum {
    REPLACEMENT_CHARACTER = 0xfffd,
    DEEPEST = MAX_NESTING + 2, /* A list or a watch event may hold an object that is at the limit. */
};

static const bool is_plain[256] = {[' ' ... '!'] = true, ['#' ... '['] = true, [']' ... 0x7f] = true};

static inline char peek(Parser *parser)
{
    while (*parser->at <= ' ' && *parser->at && strchr(" \n\r\t", *parser->at))
        parser->at++;
    return *parser->at;
}

static inline bool take(Parser *parser, char c)
{
    if (*parser->at != c && peek(parser) != c)
        return false;
    parser->at++;
    return true;
}

/* The code unit of a \uXXXX, or -1. */
static int code_unit_at(const char *text)
{
    if (text[0] != '\\' || text[1] != 'u')
        return -1;
    int unit = 0;
    for (int i = 2; i < 6; i++) {
        if (!g_ascii_isxdigit(text[i]))
            return -1;
        unit = 16 * unit + g_ascii_xdigit_value(text[i]);
    }
    return unit;
}

static bool unescape(Parser *parser, char **out)
{
    static const char names[] = "\"\\/bfnrt", named[] = "\"\\/\b\f\n\r\t";
    const char *name = memchr(names, parser->at[1], sizeof names - 1);
    if (name) {
        *(*out)++ = named[name - names];
        parser->at += 2;
        return true;
    }
    int c = code_unit_at(parser->at);
    if (c < 0)
        return false;
    parser->at += 6;
    int low = (c & 0xfc00) == 0xd800 ? code_unit_at(parser->at) : -1;
    if ((low & 0xfc00) == 0xdc00) {
        c = 0x10000 + ((c & 0x3ff) << 10) + (low & 0x3ff);
        parser->at += 6;
    }
    *out += g_unichar_to_utf8(g_unichar_validate(c) ? c : REPLACEMENT_CHARACTER, *out);
    return true;
}

/* The rest of a string that has escapes, or more than ASCII. */
static const char *parse_unusual_string(Parser *parser, char *start, size_t *length)
{
    char *out = parser->at;
    bool is_ascii = true;
    while (*parser->at != '"') {
        guchar c = *parser->at;
        if (c < ' ' || (c == '\\' && !unescape(parser, &out)))
            return NULL;
        if (c != '\\')
            *out++ = *parser->at++;
        is_ascii &= c < 0x80;
    }
    parser->at++;
    *out = '\0';
    *length = out - start;
    if (is_ascii || g_utf8_validate(start, -1, NULL))
        return start;
    g_autofree char *valid = g_utf8_make_valid(start, (gssize)*length);
    *length = strlen(valid);
    return arena_strdup(parser->arena, valid);
}

/* From after its opening quote. */
static inline const char *parse_string(Parser *parser, size_t *length)
{
    char *start = parser->at, *end = start;
    while (is_plain[(guchar)*end])
        end++;
    parser->at = end;
    if (*end != '"')
        return parse_unusual_string(parser, start, length);
    *parser->at++ = '\0';
    *length = end - start;
    return start;
}

static bool parse_number(Parser *parser, Value *value)
{
    char *start = parser->at, *end = start + (*start == '-');
    if (!g_ascii_isdigit(*end))
        return false;
    while (g_ascii_isdigit(*end))
        end++;
    if (*end == '.' || *end == 'e' || *end == 'E')
        g_ascii_strtod(start, &end);
    parser->at = end;
    return number_set_json(value, start, end - start);
}

static bool take_word(Parser *parser, const char *word)
{
    if (strncmp(parser->at, word, strlen(word)) != 0)
        return false;
    parser->at += strlen(word);
    return true;
}

/* It only counts brackets. */
static bool skip_list(Parser *parser)
{
    char *at = parser->at;
    for (size_t depth = 0; *at; at++) {
        if (*at == '"') {
            for (at++; *at != '"'; at++) {
                if (!*at || (*at == '\\' && !*++at))
                    return false;
            }
        } else if (*at == '[') {
            depth++;
        } else if (*at == ']' && --depth == 0) {
            parser->at = at + 1;
            return true;
        }
    }
    return false;
}

static Value *parse_value(Parser *parser, size_t depth);

static bool hand_over_items(Parser *parser, size_t depth)
{
    g_auto(Arena) arena = {0};
    Parser items = {.at = parser->at + 1, .arena = &arena, .mode = parser->mode};
    bool is_whole = take(&items, ']');
    for (Value *item; !is_whole && (item = parse_value(&items, depth + 1)) && item->type == VALUE_MAP;) {
        parser->sink(parser->context, item, &arena);
        arena_reset(&arena);
        if (!take(&items, ',')) {
            is_whole = take(&items, ']');
            break;
        }
    }
    parser->at = items.at;
    return is_whole;
}

static inline bool parse_member(Parser *parser, Value *map, size_t depth)
{
    size_t length;
    const char *key = take(parser, '"') ? parse_string(parser, &length) : NULL;
    if (!key || !take(parser, ':'))
        return false;
    if (peek(parser) == '[') {
        if (parser->mode == WIRE_SKIP_MANAGED_FIELDS && g_str_equal(key, "managedFields"))
            return skip_list(parser);
        if (parser->sink && depth == 1 && g_str_equal(key, "items"))
            return hand_over_items(parser, depth);
    }
    Value *member = parse_value(parser, depth);
    return member && value_add(map, key, member);
}

static bool parse_map(Parser *parser, Value *map, size_t depth)
{
    map->type = VALUE_MAP;
    if (take(parser, '}'))
        return true;
    do {
        if (!parse_member(parser, map, depth))
            return false;
    } while (take(parser, ','));
    return take(parser, '}');
}

static bool parse_list(Parser *parser, Value *list, size_t depth)
{
    list->type = VALUE_LIST;
    if (take(parser, ']'))
        return true;
    do {
        Value *item = parse_value(parser, depth);
        if (!item)
            return false;
        value_append(list, item);
    } while (take(parser, ','));
    return take(parser, ']');
}

static inline bool parse_into(Parser *parser, Value *value, size_t depth)
{
    switch (peek(parser)) {
    case '"':
        parser->at++;
        value->type = VALUE_STRING;
        value->text = parse_string(parser, &value->length);
        return value->text;
    case '{':
        parser->at++;
        return depth < DEEPEST && parse_map(parser, value, depth + 1);
    case '[':
        parser->at++;
        return depth < DEEPEST && parse_list(parser, value, depth + 1);
    case 't':
    case 'f':
        value->type = VALUE_BOOL;
        value->boolean = *parser->at == 't';
        return take_word(parser, value->boolean ? "true" : "false");
    case 'n':
        return take_word(parser, "null");
    default:
        return parse_number(parser, value);
    }
}

static Value *parse_value(Parser *parser, size_t depth)
{
    Value *value = arena_take(parser->arena, sizeof *value);
    *value = (Value){.first = NULL, .last = NULL};
    return parse_into(parser, value, depth) ? value : NULL;
}

static Value *parse_whole(Parser parser, size_t size, GError **error)
{
    const char *start = parser.at;
    Value *value = parse_value(&parser, 0);
    if (value && !peek(&parser) && parser.at == start + size)
        return value;
    error_set(error, BERTH_ERROR_INPUT, "invalid JSON at byte %td of %zu", parser.at - start, size);
    return NULL;
}

Value *wire_json_read(Arena *arena, Bytes text, WireMode mode, GError **error)
{
    char *copy = arena_strndup(arena, text.size ? text.data : "", text.size);
    return parse_whole((Parser){.at = copy, .arena = arena, .mode = mode}, text.size, error);
}

Value *wire_json_read_list(Arena *arena, GString *text, WireItemSink *sink, void *context, GError **error)
{
    return parse_whole((Parser){text->str, arena, WIRE_SKIP_MANAGED_FIELDS, sink, context}, text->len, error);
}
