#include "base/instant.h"

#include <time.h>

static inline bool has_form(const char *text, const char *form)
{
    for (; *form; text++, form++) {
        if (*form == '9' ? *text < '0' || *text > '9' : *text != *form)
            return false;
    }
    return true;
}

static int two_digits(const char *text)
{
    return (text[0] - '0') * 10 + text[1] - '0';
}

static bool parse_zone(const char *text, int *offset_seconds)
{
    *offset_seconds = 0;
    if (g_str_equal(text, "Z"))
        return true;
    if ((*text != '+' && *text != '-') || !has_form(text + 1, "99:99") || text[6])
        return false;
    *offset_seconds = (*text == '-' ? -60 : 60) * (two_digits(text + 1) * 60 + two_digits(text + 4));
    return true;
}

/* Years run from March here, so that the leap day comes last. */
enum { DAYS_BEFORE_1970 = 719468 };

static int days_before_year(int year)
{
    return year * 365 + year / 4 - year / 100 + year / 400;
}

static int days_before_month(int from_march)
{
    return (153 * from_march + 2) / 5;
}

/* By hand, because a dump has a million of these and GDateTime allocates for each. */
bool instant_parse(const char *text, Instant *instant)
{
    static const char form[] = "9999-99-99T99:99:99";
    if (!has_form(text, form))
        return false;
    int year = two_digits(text) * 100 + two_digits(text + 2), month = two_digits(text + 5), day = two_digits(text + 8);
    int hour = two_digits(text + 11), minute = two_digits(text + 14), second = two_digits(text + 17);
    if (!g_date_valid_dmy(day, month, year) || hour > 23 || minute > 59 || second > 59)
        return false;

    text += strlen(form);
    Instant fraction = 0;
    if (has_form(text, ".9")) {
        for (Instant unit = INSTANT_SECOND / 10; g_ascii_isdigit(*++text); unit /= 10)
            fraction += (*text - '0') * unit;
    }
    int offset;
    if (!parse_zone(text, &offset))
        return false;

    int64_t days =
        days_before_year(year - (month < 3)) + days_before_month((month + 9) % 12) + day - 1 - DAYS_BEFORE_1970;
    *instant = (((days * 24 + hour) * 60 + minute) * 60 + second - offset) * INSTANT_SECOND + fraction;
    return true;
}

static void put_two_digits(char *text, int number)
{
    text[0] = (char)('0' + number / 10 % 10);
    text[1] = (char)('0' + number % 10);
}

/* Not by printf, which would take a tenth of the time that admitting a pod does. */
const char *instant_format(Arena *arena, Instant instant)
{
    time_t seconds = instant / INSTANT_SECOND;
    struct tm utc;
    gmtime_r(&seconds, &utc);
    int year = CLAMP(utc.tm_year + 1900, 0, 9999);
    const int parts[] = {year % 100, utc.tm_mon + 1, utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec};
    char *text = arena_strdup(arena, "CCYY-MM-DDThh:mm:ssZ");
    put_two_digits(text, year / 100);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        put_two_digits(text + 2 + 3 * i, parts[i]);
    return text;
}

Instant instant_after(Instant start, int64_t seconds)
{
    Instant delay, end;
    if (__builtin_mul_overflow(MAX(seconds, 0), INSTANT_SECOND, &delay) || __builtin_add_overflow(start, delay, &end))
        return INSTANT_NEVER;
    return end;
}

const char *instant_format_micro(Arena *arena, Instant instant)
{
    Instant fraction = (instant % INSTANT_SECOND + INSTANT_SECOND) % INSTANT_SECOND;
    return arena_printf(arena, "%.19s.%06dZ", instant_format(arena, instant - fraction), (int)fraction);
}

/* Reads one number and its unit. Returns what follows, or NULL. */
static const char *parse_duration_part(const char *text, double *microseconds)
{
    static const struct {
        const char *name;
        double microseconds;
    } units[] = {{"ns", 1e-3}, {"us", 1},  {"\u00b5s", 1}, {"\u03bcs", 1},
                 {"ms", 1e3},  {"s", 1e6}, {"m", 6e7},     {"h", 36e8}};
    char *unit;
    double count = g_ascii_strtod(text, &unit);
    if (unit == text || unit != text + strspn(text, G_CSET_DIGITS "."))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (g_str_has_prefix(unit, units[i].name)) {
            *microseconds += count * units[i].microseconds;
            return unit + strlen(units[i].name);
        }
    }
    return NULL;
}

bool duration_parse(const char *text, Duration *duration)
{
    int sign = *text == '-' ? -1 : 1;
    text += *text == '-' || *text == '+';
    double microseconds = 0;
    if (!g_str_equal(text, "0")) {
        do
            text = parse_duration_part(text, &microseconds);
        while (text && *text);
    }
    if (!text || microseconds > (double)INT64_MAX / 1000) /* Go counts in nanoseconds. */
        return false;
    *duration = sign * (Duration)(microseconds + 0.5);
    return true;
}

const char *duration_format(Arena *arena, Duration duration)
{
    long long millis = duration / 1000, minutes = millis / 60000;
    if (millis > 0 && millis < 1000)
        return arena_printf(arena, "%lldms", millis);
    const char *seconds = arena_printf(arena, "%gs", (double)(millis % 60000) / 1000);
    if (minutes >= 60)
        return arena_printf(arena, "%lldh%lldm%s", minutes / 60, minutes % 60, seconds);
    return minutes > 0 ? arena_printf(arena, "%lldm%s", minutes, seconds) : seconds;
}
