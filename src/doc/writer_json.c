/* JSON text. Bytes gather in a small buffer, because a call into GString for each token is most of the cost. */
#include "doc/writer.h"

#include <math.h>

#include "doc/number.h"

enum { BUFFER_SIZE = 4096, INDENT = 2 };

typedef struct {
    GString *out;
    bool indented, as_go;
    size_t used;
    char buffer[BUFFER_SIZE];
} Writer;

static void flush(Writer *writer)
{
    g_string_append_len(writer->out, writer->buffer, (gssize)writer->used);
    writer->used = 0;
}

static inline void put_char(Writer *writer, char c)
{
    if (writer->used == BUFFER_SIZE)
        flush(writer);
    writer->buffer[writer->used++] = c;
}

static inline void put(Writer *writer, const char *text, size_t length)
{
    if (length > BUFFER_SIZE - writer->used) {
        flush(writer);
        g_string_append_len(writer->out, text, (gssize)length);
        return;
    }
    memcpy(writer->buffer + writer->used, text, length);
    writer->used += length;
}

static inline void put_word(Writer *writer, const char *word)
{
    put(writer, word, strlen(word));
}

static void put_int(Writer *writer, int64_t integer)
{
    char text[NUMBER_TEXT_SIZE], *end = text + sizeof text, *start = end;
    uint64_t magnitude = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
    do
        *--start = (char)('0' + magnitude % 10);
    while (magnitude /= 10);
    if (integer < 0)
        *--start = '-';
    put(writer, start, end - start);
}

static inline bool is_markup(char c)
{
    return c == '<' || c == '>' || c == '&';
}

/* Writes one character that is not plain ASCII text, and returns its length. Controls never reach a terminal. */
static size_t put_special(Writer *writer, const char *text, size_t left)
{
    static const char named[] = "\"\\\n\r\t\b\f", names[] = "\"\\nrtbf";
    gunichar c = (guchar)*text < 0x80 ? (gunichar)*text : g_utf8_get_char_validated(text, (gssize)left);
    if (!g_unichar_validate(c)) {
        put_word(writer, "\\ufffd");
        return 1;
    }
    size_t length = g_utf8_next_char(text) - text;
    const char *name = memchr(named, *text, sizeof named - (writer->as_go ? 1 : 3));
    bool is_escaped = writer->as_go ? c < ' ' || is_markup(*text) : g_unichar_iscntrl(c);
    char escape[sizeof "\\u0000"];
    if (name)
        put(writer, (char[]){'\\', names[name - named]}, 2);
    else if (is_escaped || c == 0x2028 || c == 0x2029)
        put(writer, escape, g_snprintf(escape, sizeof escape, "\\u%04x", c));
    else
        put(writer, text, length);
    return length;
}

/* What stands for itself in every layout. */
static const bool is_plain[256] = {
    [' ' ... '!'] = true, ['#' ... '%'] = true, ['\'' ... ';'] = true,
    ['='] = true,         ['?' ... '['] = true, [']' ... '~'] = true,
};

static void put_string(Writer *writer, const char *text, size_t length)
{
    put_char(writer, '"');
    for (const char *end = text + length; text < end;) {
        if (writer->used == BUFFER_SIZE)
            flush(writer);
        const char *stop = text + MIN((size_t)(end - text), BUFFER_SIZE - writer->used);
        char *out = writer->buffer + writer->used;
        while (text < stop && is_plain[(guchar)*text])
            *out++ = *text++;
        writer->used = out - writer->buffer;
        if (text < stop)
            text += put_special(writer, text, end - text);
    }
    put_char(writer, '"');
}

static void put_break(Writer *writer, size_t depth)
{
    if (!writer->indented)
        return;
    put_char(writer, '\n');
    for (size_t i = 0; i < depth * INDENT; i++)
        put_char(writer, ' ');
}

static void put_value(Writer *writer, const Value *value, size_t depth);

static void put_children(Writer *writer, const Value *parent, size_t depth)
{
    bool is_map = parent->type == VALUE_MAP;
    put_char(writer, is_map ? '{' : '[');
    VALUE_EACH (child, parent) {
        put_break(writer, depth + 1);
        if (is_map) {
            put_string(writer, child->key, strlen(child->key));
            put_char(writer, ':');
            if (writer->indented)
                put_char(writer, ' ');
        }
        put_value(writer, child, depth + 1);
        if (child->next)
            put_char(writer, ',');
        else
            put_break(writer, depth);
    }
    put_char(writer, is_map ? '}' : ']');
}

static void put_value(Writer *writer, const Value *value, size_t depth)
{
    char text[NUMBER_TEXT_SIZE];
    switch (value ? value->type : VALUE_NULL) {
    case VALUE_NULL:
        put_word(writer, "null");
        break;
    case VALUE_BOOL:
        put_word(writer, value->boolean ? "true" : "false");
        break;
    case VALUE_INT:
        put_int(writer, value->integer);
        break;
    case VALUE_FLOAT:
        put_word(writer, isfinite(value->real) ? number_format(text, value->real) : "null");
        break;
    case VALUE_STRING:
        put_string(writer, value->text, value->length);
        break;
    case VALUE_LIST:
    case VALUE_MAP:
        put_children(writer, value, depth);
        break;
    }
}

void writer_json(GString *out, const Value *value, JsonLayout layout)
{
    Writer writer; /* Not zeroed: the buffer is large beside a small value. */
    writer.out = out;
    writer.indented = layout == JSON_INDENTED;
    writer.as_go = layout == JSON_AS_GO;
    writer.used = 0;
    put_value(&writer, value, 0);
    flush(&writer);
}
