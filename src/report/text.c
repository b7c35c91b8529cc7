#include "report/text.h"

#include "plan/step.h"

static bool is_harmless(gunichar character)
{
    GUnicodeType type = g_unichar_type(character);
    return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT && type != G_UNICODE_LINE_SEPARATOR &&
           type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

void text_append_harmless(GString *out, const char *text, bool ascii_only)
{
    while (*text) {
        if (g_ascii_isprint(*text)) {
            g_string_append_c(out, *text++);
            continue;
        }
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (character < 0x80 || !g_unichar_validate(character)) {
            g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
            continue;
        }
        if (ascii_only || !is_harmless(character))
            g_string_append_printf(out, character > 0xffff ? "\\U%08x" : "\\u%04x", character);
        else
            g_string_append_unichar(out, character);
        text = g_utf8_next_char(text);
    }
}

static size_t character_width(const char *text)
{
    if (g_ascii_isprint(*text))
        return 1;
    gunichar character = g_utf8_get_char(text);
    return g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += character_width(text);
    return width;
}

size_t text_fit(const char *text, size_t width)
{
    const char *end = text, *end_of_word = NULL, *end_of_part = NULL;
    for (size_t used = 0; *end; end = g_utf8_next_char(end)) {
        if (*end == ' ' && end > text && end[-1] != ' ')
            end_of_word = end;
        if (end > text && strchr("-/.", end[-1]))
            end_of_part = end;
        used += character_width(end);
        if (used > width && end > text)
            return (end_of_word ? end_of_word : end_of_part ? end_of_part : end) - text;
    }
    return end - text;
}

const char *text_number(Arena *arena, int64_t number)
{
    if (number > -1000 && number < 1000)
        return arena_printf(arena, "%d", (int)number);
    return arena_printf(arena, "%s,%03d", text_number(arena, number / 1000), (int)ABS(number % 1000));
}

const char *text_count(Arena *arena, size_t count, const char *noun)
{
    return arena_printf(arena, "%s %s%s", text_number(arena, (int64_t)count), noun, count == 1 ? "" : "s");
}

const char *text_list(Arena *arena, Texts items, size_t limit)
{
    size_t shown = MIN(items.n, limit);
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < shown; i++) {
        if (i > 0)
            g_string_append(list, i + 1 == items.n ? " and " : ", ");
        g_string_append(list, items.items[i]);
    }
    if (shown < items.n)
        g_string_append_printf(list, " and %s more", text_number(arena, (int64_t)(items.n - shown)));
    return arena_strdup(arena, list->str);
}

const char *text_duration(Arena *arena, int64_t seconds)
{
    static const struct {
        int64_t seconds;
        char letter;
    } units[] = {{86400, 'd'}, {3600, 'h'}, {60, 'm'}, {1, 's'}};
    const char *text = "";
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (seconds >= units[i].seconds)
            text = arena_printf(arena, "%s%" G_GINT64_FORMAT "%c", text, seconds / units[i].seconds, units[i].letter);
        seconds %= units[i].seconds;
    }
    return *text ? text : "0s";
}

const char *text_shell_word(Arena *arena, const char *word)
{
    return step_quote(arena, word);
}

int text_compare_naturally(const char *a, const char *b)
{
    while (*a && *b) {
        size_t digits = strspn(a, G_CSET_DIGITS), other_digits = strspn(b, G_CSET_DIGITS);
        if (digits && other_digits && digits != other_digits)
            return digits < other_digits ? -1 : 1;
        size_t step = digits && other_digits ? digits : 1;
        int order = memcmp(a, b, step);
        if (order)
            return order;
        a += step;
        b += step;
    }
    return (unsigned char)*a - (unsigned char)*b;
}
