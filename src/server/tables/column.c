#include "server/tables/column.h"

#include "api/condition.h"
#include "api/selector_syntax.h"

Value *cell_text(const Cell *cell, const char *text)
{
    return value_new_text(cell->arena, text);
}

Value *cell_printf(const Cell *cell, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vprintf(cell->arena, format, arguments);
    va_end(arguments);
    return cell_text(cell, text);
}

int64_t cell_int_at(const Cell *cell, const char *path)
{
    return value_int(value_at(cell->object, path), 0);
}

const char *cell_text_at(const Cell *cell, const char *path)
{
    return value_text_at(cell->object, path);
}

const Value *cell_condition(const Cell *cell, const char *type)
{
    return condition_of(cell->object, type);
}

bool cell_condition_holds(const Cell *cell, const char *type)
{
    return condition_is_true(cell_condition(cell, type));
}

bool cell_is_terminating(const Cell *cell)
{
    return value_at(cell->object, "metadata.deletionTimestamp");
}

const char *cell_duration(Arena *arena, Duration duration)
{
    enum { SECOND = 1, MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, YEAR = 365 * DAY };
    static const struct {
        int64_t below, large, small;
        const char *units;
    } ranges[] = {
        {2L * MINUTE, SECOND, 0, "s"}, {10L * MINUTE, MINUTE, SECOND, "ms"},
        {3L * HOUR, MINUTE, 0, "m"},   {8L * HOUR, HOUR, MINUTE, "hm"},
        {2L * DAY, HOUR, 0, "h"},      {8L * DAY, DAY, HOUR, "dh"},
        {2L * YEAR, DAY, 0, "d"},      {8L * YEAR, YEAR, DAY, "yd"},
        {INT64_MAX, YEAR, 0, "y"},
    };
    int64_t seconds = duration / INSTANT_SECOND;
    if (seconds < 0) /* Clocks may differ by a second. */
        return seconds < -1 ? "<invalid>" : "0s";
    size_t i = 0;
    while (seconds >= ranges[i].below)
        i++;
    int large = (int)(seconds / ranges[i].large);
    int small = ranges[i].small ? (int)(seconds % ranges[i].large / ranges[i].small) : 0;
    return small ? arena_printf(arena, "%d%c%d%c", large, ranges[i].units[0], small, ranges[i].units[1])
                 : arena_printf(arena, "%d%c", large, ranges[i].units[0]);
}

void words_add(const Cell *cell, Words *words, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *word = arena_vprintf(cell->arena, format, arguments);
    va_end(arguments);
    span_append(cell->arena, *words, word);
}

static int compare_words(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void words_sort_unique(Words *words)
{
    if (words->n < 2)
        return;
    qsort(words->items, words->n, sizeof *words->items, compare_words);
    size_t n = 1;
    for (size_t i = 1; i < words->n; i++) {
        if (!g_str_equal(words->items[i], words->items[n - 1]))
            words->items[n++] = words->items[i];
    }
    words->n = n;
}

Value *words_abridge(const Cell *cell, Words words, const char *separator, size_t most)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < MIN(words.n, most); i++)
        g_string_append(g_string_append(text, i ? separator : ""), words.items[i]);
    if (words.n > most)
        g_string_append_printf(text, " + %zu more...", words.n - most);
    return cell_text(cell, arena_strdup(cell->arena, text->str));
}

Value *words_join(const Cell *cell, Words words, const char *separator)
{
    return words_abridge(cell, words, separator, SIZE_MAX);
}

Words words_of_each(const Cell *cell, const Value *list, const char *key)
{
    Words words = {0};
    VALUE_EACH (item, list)
        span_append(cell->arena, words, value_text(key ? value_get(item, key) : item));
    return words;
}

Value *shows_age(const Cell *cell)
{
    return cell->value ? cell_text(cell, cell_duration(cell->arena, cell->now - value_instant(cell->value))) : NULL;
}

Value *shows_number(const Cell *cell)
{
    return value_new_int(cell->arena, value_int(cell->value, 0));
}

Value *shows_flag(const Cell *cell)
{
    return value_new_bool(cell->arena, value_bool(cell->value, false));
}

Value *shows_count(const Cell *cell)
{
    return value_new_int(cell->arena, (int64_t)value_count(cell->value));
}

Value *shows_as_text(const Cell *cell)
{
    return value_is(cell->value, VALUE_INT) ? cell_printf(cell, "%" G_GINT64_FORMAT, cell->value->integer)
                                            : cell_text(cell, value_text(cell->value));
}

Value *shows_words(const Cell *cell)
{
    return words_join(cell, words_of_each(cell, cell->value, NULL), ",");
}

Value *shows_labels(const Cell *cell)
{
    return cell_text(cell, selector_spell(cell->arena, cell->value, NULL));
}

Value *shows_selector(const Cell *cell)
{
    return cell_text(cell, selector_spell(cell->arena, value_get(cell->value, "matchLabels"),
                                          value_get(cell->value, "matchExpressions")));
}
