#include "api/schedule.h"

#include <stdlib.h>

/* In a field that is * with no step. If neither kind of day has it, a day need only be one of the two. */
#define STAR (UINT64_C(1) << 63)
#define MINUTE (60 * INSTANT_SECOND)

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

static bool read_range(const Column *column, char *text, uint64_t *bits)
{
    const char *step_text = cut(text, '/'), *last = cut(text, '-');
    gint64 step = step_text ? read_number(step_text) : 1, from = column->least, to = column->most;
    bool is_star = g_str_equal(text, "*") || g_str_equal(text, "?");
    if (!is_star) {
        from = read_value(column, text);
        to = last ? read_value(column, last) : step_text ? to : from;
    }
    if (step <= 0 || from < column->least || from > to || to > column->most)
        return false;
    g_assert(from >= 0);
    for (gint64 value = from; value <= to; value += MIN(step, 64))
        *bits |= UINT64_C(1) << value;
    *bits |= is_star && step == 1 ? STAR : 0;
    return true;
}

static bool read_column(const Column *column, char *text, uint64_t *bits)
{
    for (char *place, *range = strtok_r(text, ",", &place); range; range = strtok_r(NULL, ",", &place)) {
        if (!read_range(column, range, bits))
            return false;
    }
    return true;
}

/* The five fields that a word stands for, or NULL. */
static const char *spell_out(const char *word)
{
    static const char *const words[][2] = {
        {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"}, {"@weekly", "0 0 * * 0"},
        {"@daily", "0 0 * * *"},  {"@midnight", "0 0 * * *"}, {"@hourly", "0 * * * *"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (g_str_equal(word, words[i][0]))
            return words[i][1];
    }
    return NULL;
}

static const char *read_interval(const char *text, Schedule *schedule)
{
    Duration every;
    if (!duration_parse(text, &every))
        return "needs a duration such as 1h30m after @every";
    schedule->every = MAX(every - every % INSTANT_SECOND, INSTANT_SECOND);
    return NULL;
}

const char *schedule_parse(const char *text, Schedule *schedule)
{
    static const char blanks[] = " \t\n\r\v\f";
    static const char *const wrong_count =
        "must have five fields: minute, hour, day of the month, month and day of the week";
    *schedule = (Schedule){0};
    if (strstr(text, "TZ"))
        return "must not name a time zone: set timeZone instead";
    if (g_str_has_prefix(text, "@every "))
        return read_interval(text + strlen("@every "), schedule);
    text = *text == '@' ? spell_out(text) : text;
    if (!text)
        return "is none of @hourly, @daily, @weekly, @monthly, @yearly and @every";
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
        if (!read_column(&columns[i], fields[i], &schedule->fields[i]))
            return columns[i].complaint;
    }
    return NULL;
}

/* Seconds east of UTC. */
static int32_t offset_at(const Schedule *schedule, Instant instant)
{
    GTimeZone *zone = schedule->zone;
    return zone ? g_time_zone_get_offset(
                      zone, g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, instant / INSTANT_SECOND))
                : 0;
}

static bool allows(const Schedule *schedule, CronField field, int64_t value)
{
    return schedule->fields[field] >> value & 1;
}

static bool allows_day(const Schedule *schedule, int64_t days_since_1970)
{
    enum { DAY_NUMBER_OF_1970 = 719163 };
    GDate date = {0};
    g_date_set_julian(&date, (guint32)(DAY_NUMBER_OF_1970 + days_since_1970));
    bool by_day = allows(schedule, CRON_DAY, g_date_get_day(&date));
    bool by_weekday = allows(schedule, CRON_WEEKDAY, g_date_get_weekday(&date) % 7);
    bool needs_both = (schedule->fields[CRON_DAY] | schedule->fields[CRON_WEEKDAY]) & STAR;
    return allows(schedule, CRON_MONTH, g_date_get_month(&date)) &&
           (needs_both ? by_day && by_weekday : by_day || by_weekday);
}

/* It walks in UTC and reads the zone's clock at each step, so a change of that clock needs no case of its own. */
Instant schedule_next(const Schedule *schedule, Instant after)
{
    enum { LONGEST_GAP_DAYS = 8 * 366 }; /* From one 29 February to the next. */
    after = MAX(after, 0);
    if (schedule->every)
        return instant_after(after - after % INSTANT_SECOND, schedule->every / INSTANT_SECOND);
    Instant end = after + MINUTE * 60 * 24 * LONGEST_GAP_DAYS;
    for (Instant moment = after - after % MINUTE + MINUTE; moment < end;) {
        int64_t minutes = MAX(moment / MINUTE + offset_at(schedule, moment) / 60, 0), hours = minutes / 60;
        bool is_the_hour = allows(schedule, CRON_HOUR, hours % 24) && allows_day(schedule, hours / 24);
        if (is_the_hour && allows(schedule, CRON_MINUTE, minutes % 60))
            return moment;
        moment += (is_the_hour ? 1 : 60 - minutes % 60) * MINUTE;
    }
    return INSTANT_NEVER;
}

/* Looks back twice as far each time, so that years of missed starts are not gone through one by one. */
Instant schedule_latest(const Schedule *schedule, Instant since, Instant now)
{
    Instant latest = schedule_next(schedule, since);
    if (latest > now)
        return INSTANT_UNSET;
    if (schedule->every)
        return now - (now - latest) % schedule->every;
    for (Duration reach = MINUTE; now - reach > latest; reach *= 2) {
        Instant later = schedule_next(schedule, now - reach);
        latest = later <= now ? later : latest;
    }
    for (Instant later; (later = schedule_next(schedule, latest)) <= now;)
        latest = later;
    return latest;
}

const char *schedule_format(Arena *arena, const Schedule *schedule, Instant instant)
{
    int32_t offset = offset_at(schedule, instant);
    const char *text = instant_format(arena, instant + offset * INSTANT_SECOND);
    if (offset == 0)
        return text;
    return arena_printf(arena, "%.*s%c%02d:%02d", (int)strlen(text) - 1, text, offset < 0 ? '-' : '+',
                        abs(offset) / 3600, abs(offset) / 60 % 60);
}
