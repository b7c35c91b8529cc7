#include "net/http.h"

const char *headers_get(Headers headers, const char *name)
{
    SPAN_EACH (header, headers) {
        if (g_ascii_strcasecmp(header->name, name) == 0)
            return header->value;
    }
    return NULL;
}

void headers_add(Arena *arena, Headers *headers, const char *name, const char *value)
{
    char *clean = arena_strdup(arena, value);
    for (char *next = clean; *next; next++) {
        if (g_ascii_iscntrl(*next))
            *next = ' ';
    }
    span_append(arena, *headers, (Header){arena_strdup(arena, name), clean});
}

void http_append_escaped(GString *target, const char *text)
{
    /* A proxy would take these two for steps through the path. */
    bool is_dots = g_str_equal(text, ".") || g_str_equal(text, "..");
    for (const char *next = text; *next; next++) {
        if (!is_dots && (g_ascii_isalnum(*next) || strchr("-._~", *next)))
            g_string_append_c(target, *next);
        else
            g_string_append_printf(target, "%%%02X", (unsigned char)*next);
    }
}

/* NULL for a bad escape or a NUL. plus is what a "+" stands for. */
static const char *unescape(Arena *arena, const char *text, size_t length, char plus)
{
    char *plain = arena_take(arena, length + 1), *out = plain;
    for (size_t i = 0; i < length; i++) {
        if (text[i] != '%') {
            *out++ = text[i] == '+' ? plus : text[i];
            continue;
        }
        if (length - i < 3)
            return NULL;
        int high = g_ascii_xdigit_value(text[++i]), low = g_ascii_xdigit_value(text[++i]);
        if (high < 0 || low < 0 || high + low == 0)
            return NULL;
        *out++ = (char)(16 * high + low);
    }
    *out = '\0';
    return plain;
}

static bool parse_query(Arena *arena, const char *query, Headers *parameters)
{
    while (*(query += strspn(query, "&"))) {
        size_t length = strcspn(query, "&"), name_length = strcspn(query, "&=");
        size_t value_start = MIN(name_length + 1, length);
        const char *name = unescape(arena, query, name_length, ' ');
        const char *value = unescape(arena, query + value_start, length - value_start, ' ');
        if (!name || !value)
            return false;
        span_append(arena, *parameters, (Header){name, value});
        query += length;
    }
    return true;
}

bool target_parse(Arena *arena, const char *text, Target *target)
{
    *target = (Target){0};
    while (*(text += strspn(text, "/")) && *text != '?') {
        size_t length = strcspn(text, "/?");
        const char *segment = unescape(arena, text, length, '+');
        if (!segment)
            return false;
        span_append(arena, target->segments, segment);
        text += length;
    }
    return !*text || parse_query(arena, text + 1, &target->parameters);
}

const char *target_parameter(const Target *target, const char *name)
{
    SPAN_EACH (parameter, target->parameters) {
        if (g_str_equal(parameter->name, name))
            return parameter->value;
    }
    return NULL;
}

bool target_flag(const Target *target, const char *name)
{
    const char *text = target_parameter(target, name);
    return text && !g_str_equal(text, "0") && g_ascii_strcasecmp(text, "false") != 0;
}
