#include "support/rig.h"

enum { MINUTE = 60, HOUR = 3600, MIDNIGHT = 1700006400 }; /* Of 15 November 2023, in UTC. */

static Rig *with_cron_job(const char *schedule, const char *more)
{
    Rig *rig = rig_new_live((Timings){0});
    rig->now = MIDNIGHT * INSTANT_SECOND;
    rig_apply(rig,
              "{kind: CronJob, metadata: {name: c}, spec: {schedule: '%s', jobTemplate: {spec: {managedBy: a/b, "
              "template: {spec: {restartPolicy: Never, containers: [{name: c, image: x}]}}}}, %s}}",
              schedule, more);
    return rig;
}

static void edit(Rig *rig, const char *spec)
{
    rig_apply(rig, "{kind: CronJob, metadata: {name: c}, spec: {%s}}", spec);
}

/* Each by its minute from MIDNIGHT. */
static const char *jobs(Rig *rig)
{
    const char *text = "";
    Objects all = catalog_by_arrival(catalog_all(rig->server, KIND_JOB), &rig->arena);
    SPAN_EACH (job, all)
        text = arena_printf(&rig->arena, "%s%s%" G_GINT64_FORMAT, text, *text ? " " : "",
                            g_ascii_strtoll((*job)->name + strlen("c-"), NULL, 10) - MIDNIGHT / MINUTE);
    return text;
}

static const char *job_of(Rig *rig, int minute)
{
    return arena_printf(&rig->arena, "c-%d", MIDNIGHT / MINUTE + minute);
}

static void finish(Rig *rig, int minute, const char *ending)
{
    const char *now = instant_format(&rig->arena, rig->now);
    rig_apply(rig,
              "{kind: Job, metadata: {name: %s}, status: {startTime: '%s', completionTime: '%s', "
              "conditions: [{type: %s, status: 'True'}]}}",
              job_of(rig, minute), now, now, ending);
}

static size_t count_active(Rig *rig)
{
    return value_count(value_at(rig_document(rig, KIND_CRON_JOB, "c"), "status.active"));
}

static void be_down_for(Rig *rig, int seconds)
{
    rig->now = instant_after(rig->now, seconds);
    rig_restart(rig);
    rig_run(rig);
}

TEST(jobs_start_on_the_minute_and_once)
{
    g_autoptr(Rig) rig = with_cron_job("*/10 * * * *", "");
    rig_wait(rig, 10 * MINUTE - 1);
    assert_string_equal(jobs(rig), "");
    rig_wait(rig, 1);
    assert_string_equal(jobs(rig), "10");
    rig_remove(rig, KIND_JOB, job_of(rig, 10));
    be_down_for(rig, 1);
    assert_non_null(strstr(rig_told(rig), "Normal MissingJob c: Active job went missing"));
    rig_wait(rig, 20 * MINUTE);
    assert_string_equal(jobs(rig), "20 30");
    assert_int_equal(count_active(rig), 2);
}

TEST(the_time_zone_moves_the_start)
{
    g_autoptr(Rig) rig = with_cron_job("0 10 * * *", "timeZone: JST-9");
    rig_wait(rig, 24 * HOUR);
    assert_string_equal(jobs(rig), "60");
    const Value *annotations = value_at(rig_document(rig, KIND_JOB, job_of(rig, 60)), "metadata.annotations");
    assert_string_equal(value_text(value_first(annotations)), "2023-11-15T10:00:00+09:00");
}

TEST(an_unknown_zone_starts_nothing_and_says_so)
{
    g_autoptr(Rig) rig = with_cron_job("* * * * *", "timeZone: Mars/Olympus");
    rig_wait(rig, HOUR);
    assert_string_equal(jobs(rig), "");
    assert_string_equal(
        rig_told(rig), "Warning UnknownTimeZone c: invalid timeZone: \"Mars/Olympus\": unknown time zone Mars/Olympus");
}

TEST(of_many_missed_starts_only_the_last_is_made_up)
{
    g_autoptr(Rig) rig = with_cron_job("* * * * *", "");
    be_down_for(rig, 100 * MINUTE);
    assert_null(strstr(rig_told(rig), "TooManyMissedTimes"));
    be_down_for(rig, 101 * MINUTE + 30);
    assert_non_null(strstr(rig_told(rig), "Warning TooManyMissedTimes"));
    assert_string_equal(jobs(rig), "100 201");
}

TEST(a_start_is_given_up_at_its_deadline)
{
    g_autoptr(Rig) rig = with_cron_job("@hourly", "startingDeadlineSeconds: 120");
    be_down_for(rig, HOUR + 121);
    assert_string_equal(jobs(rig), "");
    be_down_for(rig, HOUR - 2);
    rig_wait(rig, HOUR);
    assert_string_equal(jobs(rig), "120 180");
}

TEST(resuming_makes_up_a_start_and_a_new_schedule_does_not)
{
    g_autoptr(Rig) rig = with_cron_job("@hourly", "suspend: true");
    rig_wait(rig, 150 * MINUTE);
    assert_string_equal(jobs(rig), "");
    edit(rig, "suspend: false");
    rig_run(rig);
    edit(rig, "schedule: '*/20 * * * *'");
    rig_wait(rig, 10 * MINUTE);
    assert_string_equal(jobs(rig), "120 160");
}

TEST(forbid_waits_for_the_job_and_replace_deletes_it)
{
    g_autoptr(Rig) rig = with_cron_job("* * * * *", "concurrencyPolicy: Forbid");
    rig_wait(rig, 5 * MINUTE + 1);
    assert_string_equal(jobs(rig), "1");
    finish(rig, 1, "Complete");
    rig_run(rig);
    assert_string_equal(jobs(rig), "1 5");
    edit(rig, "concurrencyPolicy: Replace");
    rig_wait(rig, MINUTE);
    assert_string_equal(jobs(rig), "1 6");
    assert_int_equal(count_active(rig), 1);
}

TEST(history_keeps_the_latest_of_each_ending)
{
    g_autoptr(Rig) rig = with_cron_job("* * * * *", "");
    for (int minute = 1; minute <= 8; minute++) {
        rig_wait(rig, MINUTE);
        finish(rig, minute, minute % 3 ? "Complete" : "Failed");
    }
    rig_run(rig);
    assert_string_equal(jobs(rig), "5 6 7 8");
    assert_int_equal(count_active(rig), 0);
}

TEST(a_job_that_is_pruned_before_its_start_is_on_record_does_not_run_twice)
{
    g_autoptr(Rig) rig = with_cron_job("@hourly", "successfulJobsHistoryLimit: 0");
    rig_run(rig);
    rig->now = instant_after(rig->now, HOUR);
    rig_carry_out(rig, rig_next(rig), 1);
    finish(rig, 60, "Complete");
    int made = rig->made;
    be_down_for(rig, 1);
    assert_string_equal(jobs(rig), "");
    assert_int_equal(rig->made, made);
}

TEST(a_job_that_cannot_be_pruned_holds_up_no_start)
{
    g_autoptr(Rig) rig = with_cron_job("* * * * *", "failedJobsHistoryLimit: 0");
    rig_wait(rig, MINUTE);
    finish(rig, 1, "Failed");
    for (int second = 0; second <= MINUTE; second++, rig->now += INSTANT_SECOND) {
        for (const Batch *batch; (batch = rig_next(rig));)
            rig_carry_out(rig, batch, batch->actions.items->verb == VERB_DELETE ? 0 : SIZE_MAX);
    }
    assert_string_equal(jobs(rig), "1 2");
}

TEST(forbid_holds_while_the_cache_lags_and_requests_fail)
{
    g_autoptr(Rig) rig = with_cron_job("* * * * *", "concurrencyPolicy: Forbid");
    rig->lags = true;
    for (size_t second = 0, batches = 0; second < 20 * MINUTE; second++, rig->now += INSTANT_SECOND) {
        for (const Batch *batch; (batch = rig_next(rig)); batches++)
            rig_carry_out(rig, batch, batches < 2 ? batches : SIZE_MAX);
        if (second % 200 == 0)
            rig_deliver(rig);
    }
    assert_string_equal(jobs(rig), "1");
    assert_int_equal(count_active(rig), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_start_on_the_minute_and_once),
        cmocka_unit_test(the_time_zone_moves_the_start),
        cmocka_unit_test(an_unknown_zone_starts_nothing_and_says_so),
        cmocka_unit_test(of_many_missed_starts_only_the_last_is_made_up),
        cmocka_unit_test(a_start_is_given_up_at_its_deadline),
        cmocka_unit_test(resuming_makes_up_a_start_and_a_new_schedule_does_not),
        cmocka_unit_test(forbid_waits_for_the_job_and_replace_deletes_it),
        cmocka_unit_test(history_keeps_the_latest_of_each_ending),
        cmocka_unit_test(a_job_that_is_pruned_before_its_start_is_on_record_does_not_run_twice),
        cmocka_unit_test(a_job_that_cannot_be_pruned_holds_up_no_start),
        cmocka_unit_test(forbid_holds_while_the_cache_lags_and_requests_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
