/* YAML text, laid out as kubectl lays it out. Text goes unquoted only where every YAML reader takes it for a string. */
#include "doc/writer.h"

#include "doc/scalar.h"

enum {
    INDENT = 2,
    LONGEST_SIMPLE_KEY = 1000, /* Readers look at most 1024 characters ahead for the colon. */
};

/* Whether a character may stand in YAML as itself, without breaking the line or changing on the way in. */
static bool is_printable(gunichar c)
{
    return g_unichar_validate(c) && !g_unichar_iscntrl(c) && c != 0x2028 && c != 0x2029 && c != 0xFEFF && c != 0xFFFE &&
           c != 0xFFFF;
}

static gunichar char_at(const char *text, const char *end)
{
    return (guchar)*text < 0x80 ? (gunichar)*text : g_utf8_get_char_validated(text, end - text);
}

static bool all_printable(const char *text, size_t length, bool allow_newlines)
{
    for (const char *end = text + length; text < end; text = g_utf8_next_char(text)) {
        if ((*text < ' ' || *text > '~') && !(allow_newlines && *text == '\n') && !is_printable(char_at(text, end)))
            return false;
    }
    return true;
}

/* Other YAML 1.1 readers take 2024-01-02 for a date and 1:30 for a number. */
static bool looks_like_time(const char *text)
{
    text += *text == '+';
    size_t digits = strspn(text, "0123456789_");
    return digits > 0 && (text[digits] == ':' || (digits == 4 && text[digits] == '-'));
}

static bool can_be_plain(const char *text, size_t length)
{
    if (length == 0 || strchr("-?:,[]{}#&*!|>'\"%@` <=", text[0]) || strchr(": ", text[length - 1]))
        return false;
    if (!all_printable(text, length, false) || strstr(text, ": ") || strstr(text, " #"))
        return false;
    Value read_back = {.type = VALUE_STRING, .text = text, .length = length};
    scalar_resolve(&read_back);
    return read_back.type == VALUE_STRING && !looks_like_time(text) && !g_str_has_prefix(text, "...");
}

static bool can_be_block(const char *text, size_t length)
{
    return memchr(text, '\n', length) && text[0] != ' ' && text[0] != '\n' && all_printable(text, length, true) &&
           !g_str_has_suffix(text, "\n\n") && !g_str_has_suffix(text, " ") && !strstr(text, " \n");
}

static void put_quoted(GString *out, const char *text, size_t length)
{
    g_string_append_c(out, '"');
    for (const char *end = text + length, *next; text < end; text = next) {
        gunichar c = char_at(text, end);
        next = g_unichar_validate(c) ? g_utf8_next_char(text) : text + 1;
        if (c == '"' || c == '\\')
            g_string_append_printf(out, "\\%c", *text);
        else if (c == '\n' || c == '\t')
            g_string_append(out, c == '\n' ? "\\n" : "\\t");
        else if (is_printable(c))
            g_string_append_unichar(out, c);
        else
            g_string_append_printf(out, "\\u%04X", g_unichar_validate(c) ? c : 0xFFFD);
    }
    g_string_append_c(out, '"');
}

static void put_text(GString *out, const char *text, size_t length)
{
    if (can_be_plain(text, length))
        g_string_append_len(out, text, (gssize)length);
    else
        put_quoted(out, text, length);
}

static void put_indent(GString *out, size_t indent)
{
    for (size_t i = 0; i < indent; i++)
        g_string_append_c(out, ' ');
}

static void put_block(GString *out, const char *text, size_t indent)
{
    g_string_append(out, g_str_has_suffix(text, "\n") ? "|" : "|-");
    while (*text) {
        size_t length = strcspn(text, "\n");
        g_string_append_c(out, '\n');
        put_indent(out, length ? indent : 0);
        g_string_append_len(out, text, (gssize)length);
        text += length + (text[length] == '\n');
    }
}

static void put_key(GString *out, const char *key, size_t indent)
{
    size_t start = out->len;
    put_text(out, key, strlen(key));
    if (out->len - start > LONGEST_SIMPLE_KEY) {
        g_string_insert(out, (gssize)start, "? ");
        g_string_append_c(out, '\n');
        put_indent(out, indent);
    }
    g_string_append_c(out, ':');
}

static void put_value(GString *out, const Value *value, size_t indent);

static void put_member(GString *out, const Value *member, size_t indent)
{
    put_key(out, member->key, indent);
    size_t inner = member->type == VALUE_LIST ? indent : indent + INDENT;
    if (value_first(member)) {
        g_string_append_c(out, '\n');
        put_indent(out, inner);
    } else {
        g_string_append_c(out, ' ');
    }
    put_value(out, member, inner);
}

/* The first line is already indented. Ends the last one. */
static void put_value(GString *out, const Value *value, size_t indent)
{
    VALUE_EACH (child, value) {
        if (child != value->first)
            put_indent(out, indent);
        if (value->type == VALUE_MAP) {
            put_member(out, child, indent);
        } else {
            g_string_append(out, "- ");
            put_value(out, child, indent + INDENT);
        }
    }
    if (value_first(value))
        return;
    if (!value_is(value, VALUE_STRING))
        writer_json(out, value, JSON_COMPACT);
    else if (indent > 0 && can_be_block(value->text, value->length))
        put_block(out, value->text, indent);
    else
        put_text(out, value->text, value->length);
    g_string_append_c(out, '\n');
}

void writer_yaml(GString *out, const Value *value)
{
    put_value(out, value, 0);
}
