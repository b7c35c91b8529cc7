/* The schedule of a CronJob: five cron fields, or a word such as @daily. */
#include <glib.h>
#include <string.h>

#include "api/validation/syntax.h"

typedef struct {
    int least, most;
    const char *names; /* Three letters for each value, from least on. */
    const char *complaint;
} Column;

static const Column columns[] = {
    {0, 59, "", "has a bad minute: the first field takes 0 to 59"},
    {0, 23, "", "has a bad hour: the second field takes 0 to 23"},
    {1, 31, "", "has a bad day of the month: the third field takes 1 to 31"},
    {1, 12, "janfebmaraprmayjunjulaugsepoctnovdec", "has a bad month: the fourth field takes 1 to 12, or jan to dec"},
    {0, 6, "sunmontuewedthufrisat", "has a bad day of the week: the fifth field takes 0 to 6, or sun to sat"},
};

/* -1 for what is not a whole number. */
static gint64 read_number(const char *text)
{
    gint64 number;
    return g_ascii_string_to_signed(text, 10, 0, G_MAXINT64, &number, NULL) ? number : -1;
}

static gint64 read_value(const Column *column, const char *text)
{
    for (size_t i = 0; strlen(text) == 3 && column->names[3 * i]; i++) {
        if (g_ascii_strncasecmp(text, column->names + 3 * i, 3) == 0)
            return column->least + (gint64)i;
    }
    return read_number(text);
}

/* Ends text at the first mark and returns what follows, or NULL when there is no mark. */
static char *cut(char *text, char mark)
{
    char *rest = strchr(text, mark);
    if (rest)
        *rest++ = '\0';
    return rest;
}

static bool is_range(const Column *column, char *text)
{
    const char *step = cut(text, '/'), *last = cut(text, '-');
    if (step && read_number(step) <= 0)
        return false;
    if (g_str_equal(text, "*") || g_str_equal(text, "?"))
        return true;
    gint64 from = read_value(column, text), to = last ? read_value(column, last) : from;
    return column->least <= from && from <= to && to <= column->most;
}

static bool is_column(const Column *column, char *text)
{
    for (char *place, *range = strtok_r(text, ",", &place); range; range = strtok_r(NULL, ",", &place)) {
        if (!is_range(column, range))
            return false;
    }
    return true;
}

/* As Go writes one: 1h30m, 1.5h. */
static bool is_duration(const char *text)
{
    static const char *const units[] = {"ns", "us", "µs", "μs", "ms", "s", "m", "h"};
    text += *text == '+' || *text == '-';
    if (g_str_equal(text, "0"))
        return true;
    do {
        size_t whole = strspn(text, "0123456789"), point = text[whole] == '.';
        size_t fraction = strspn(text + whole + point, "0123456789");
        text += whole + point + fraction;
        size_t unit = 0;
        while (unit < G_N_ELEMENTS(units) && !g_str_has_prefix(text, units[unit]))
            unit++;
        if (whole + fraction == 0 || unit == G_N_ELEMENTS(units))
            return false;
        text += strlen(units[unit]);
    } while (*text);
    return true;
}

static const char *judge_word(const char *text)
{
    static const char *const words[] = {"@yearly", "@annually", "@monthly", "@weekly",
                                        "@daily",  "@midnight", "@hourly",  NULL};
    if (g_str_has_prefix(text, "@every "))
        return is_duration(text + strlen("@every ")) ? NULL : "needs a duration such as 1h30m after @every";
    return g_strv_contains(words, text) ? NULL : "is none of @hourly, @daily, @weekly, @monthly, @yearly and @every";
}

const char *syntax_schedule(const char *text)
{
    static const char blanks[] = " \t\n\r\v\f";
    static const char *const wrong_count =
        "must have five fields: minute, hour, day of the month, month and day of the week";
    if (strstr(text, "TZ"))
        return "must not name a time zone: set timeZone instead";
    if (*text == '@')
        return judge_word(text);
    g_autofree char *copy = g_strdup(text);
    char *fields[G_N_ELEMENTS(columns)], *place;
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        fields[i] = strtok_r(i ? NULL : copy, blanks, &place);
        if (!fields[i])
            return wrong_count;
    }
    if (strtok_r(NULL, blanks, &place))
        return wrong_count;
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        if (!is_column(&columns[i], fields[i]))
            return columns[i].complaint;
    }
    return NULL;
}
