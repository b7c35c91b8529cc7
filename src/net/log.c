#include "net/log.h"

#include <inttypes.h>
#include <stdio.h>

#include "net/loop.h"

static const char *const level_names[] = {"error", "warning", "info", "debug"};

static LogLevel wanted_level = LOG_INFO;
static LogFormat wanted_format = LOG_TEXT;

void log_configure(LogLevel most_detailed, LogFormat format)
{
    wanted_level = most_detailed;
    wanted_format = format;
}

bool log_wants(LogLevel level)
{
    return level <= wanted_level;
}

const char *log_format_number(char text[static 21], int64_t number)
{
    snprintf(text, 21, "%" PRId64, number);
    return text;
}

/* JSON's escapes serve both formats. */
static void append_quoted(GString *line, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_string_append_c(line, '"');
    for (const char *next = valid; *next; next = g_utf8_next_char(next)) {
        gunichar character = g_utf8_get_char(next);
        if (character == '"' || character == '\\')
            g_string_append_c(line, '\\');
        if (g_unichar_iscntrl(character))
            g_string_append_printf(line, "\\u%04x", character);
        else
            g_string_append_unichar(line, character);
    }
    g_string_append_c(line, '"');
}

static void append_pair(GString *line, const char *key, const char *text)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_./:@+,";
    if (wanted_format == LOG_JSON)
        g_string_append_printf(line, "%c\"%s\":", line->len ? ',' : '{', key);
    else
        g_string_append_printf(line, "%s%s=", line->len ? " " : "", key);
    if (wanted_format == LOG_TEXT && *text && !text[strspn(text, plain)])
        g_string_append(line, text);
    else
        append_quoted(line, text);
}

void log_write(LogLevel level, const char *const *words)
{
    g_auto(Arena) arena = {0};
    g_autoptr(GString) line = g_string_sized_new(256);
    append_pair(line, "ts", instant_format_micro(&arena, loop_now()));
    append_pair(line, "level", level_names[level]);
    append_pair(line, "msg", *words++);
    for (; words[0]; words += 2) {
        if (words[1])
            append_pair(line, words[0], words[1]);
    }
    g_string_append(line, wanted_format == LOG_JSON ? "}\n" : "\n");
    fwrite(line->str, 1, line->len, stderr);
}
