#include "api/schedule.h"
#include "support/test.h"

/* As POSIX rules, which need no database. */
#define NEW_YORK "EST5EDT,M3.2.0,M11.1.0"
#define KATHMANDU "<+0545>-5:45"

static Instant at(const char *text)
{
    Instant instant;
    assert_true(instant_parse(text, &instant));
    return instant;
}

TEST(the_next_start_follows_the_fields_and_the_zones_clock)
{
    static const struct {
        const char *text, *zone, *after, *next;
    } rows[] = {
        {"* * * * *", "UTC", "2025-01-01T00:00:00Z", "2025-01-01T00:01:00Z"},
        {"*/20 9-17 * * mon-FRI", "UTC", "2025-01-03T17:40:00Z", "2025-01-06T09:00:00Z"},
        {"5/25,7 * * * *", "UTC", "2025-01-01T00:30:00Z", "2025-01-01T00:55:00Z"},
        {"@weekly", "UTC", "2025-01-01T00:00:00Z", "2025-01-05T00:00:00Z"},
        {"@every 1h30m", "UTC", "2025-01-01T00:00:07Z", "2025-01-01T01:30:07Z"},
        {"0 0 31 * *", "UTC", "2025-01-31T00:00:00Z", "2025-03-31T00:00:00Z"},
        {"0 0 29 feb *", "UTC", "2025-01-01T00:00:00Z", "2028-02-29T00:00:00Z"},
        /* With both kinds of day, either will do. */
        {"0 0 13 * fri", "UTC", "2025-01-10T00:00:00Z", "2025-01-13T00:00:00Z"},
        {"0 0 ? * fri", "UTC", "2025-01-10T00:00:00Z", "2025-01-17T00:00:00Z"},
        {"10 6 * * *", KATHMANDU, "2025-01-01T00:00:00Z", "2025-01-01T06:10:00+05:45"},
        /* An hour that is skipped, and one that is repeated. */
        {"30 2 * * *", NEW_YORK, "2025-03-08T02:30:00-05:00", "2025-03-10T02:30:00-04:00"},
        {"30 1 * * *", NEW_YORK, "2025-11-02T01:30:00-04:00", "2025-11-02T01:30:00-05:00"},
    };
    g_auto(Arena) arena = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        Schedule schedule;
        assert_null(schedule_parse(rows[i].text, &schedule));
        g_autoptr(GTimeZone) zone = g_time_zone_new_identifier(rows[i].zone);
        assert_non_null(zone);
        schedule.zone = zone;
        assert_string_equal(schedule_format(&arena, &schedule, schedule_next(&schedule, at(rows[i].after))),
                            rows[i].next);
    }
}

TEST(a_day_that_never_comes_has_no_start)
{
    Schedule schedule;
    assert_null(schedule_parse("0 0 30 2 *", &schedule));
    assert_true(schedule_next(&schedule, at("2025-01-01T00:00:00Z")) == INSTANT_NEVER);
    assert_true(schedule_latest(&schedule, at("2001-01-01T00:00:00Z"), at("2025-01-01T00:00:00Z")) == INSTANT_UNSET);
}

TEST(the_latest_start_is_the_one_that_stepping_reaches)
{
    static const char *const texts[] = {"* 3 * * *", "17 */5 * * 2", "0 0 1 1 *", "@every 7h", "0 12 1,2 * *"};
    Instant since = at("2024-12-20T10:11:12Z");
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        Schedule schedule;
        assert_null(schedule_parse(texts[i], &schedule));
        Instant stepped = INSTANT_UNSET;
        for (Instant now = since; now < instant_after(since, 5000000); now = instant_after(now, 50021)) {
            for (Instant next; (next = schedule_next(&schedule, stepped ? stepped : since)) <= now;)
                stepped = next;
            assert_int_equal(schedule_latest(&schedule, since, now), stepped);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_next_start_follows_the_fields_and_the_zones_clock),
        cmocka_unit_test(a_day_that_never_comes_has_no_start),
        cmocka_unit_test(the_latest_start_is_the_one_that_stepping_reaches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
