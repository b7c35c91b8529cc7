#include "support/rig.h"

static Rig *with_job(const char *spec, const char *status)
{
    Rig *rig = rig_new();
    rig_apply(rig, "{kind: Node, metadata: {name: n1}}");
    rig_apply(rig, "{kind: Job, metadata: {name: a}, spec: {" PODS_OF("v1") ", %s}, status: {%s}}", spec, status);
    return rig;
}

static const char *first_active(const Rig *rig)
{
    CATALOG_EACH (Pod, pod, catalog_all(rig->server, KIND_POD)) {
        if (pod_is_active(pod))
            return pod->meta.name;
    }
    return "";
}

static void succeed(Rig *rig)
{
    rig_apply(rig, "{kind: Pod, metadata: {name: %s}, status: {phase: Succeeded}}", first_active(rig));
}

static const Workload *job_of(const Rig *rig)
{
    return rig_get(rig, KIND_JOB, "a");
}

TEST(runs_no_more_than_it_still_needs)
{
    g_autoptr(Rig) rig = with_job("parallelism: 2, completions: 3", "");
    assert_string_equal(rig_settle(rig), "+v1 +v1");
    succeed(rig);
    assert_string_equal(rig_settle(rig), "+v1");
    succeed(rig);
    succeed(rig);
    assert_string_equal(rig_settle(rig), "");
    assert_true(job_of(rig)->job.is_finished);
}

TEST(with_no_completions_one_success_starts_and_stops_nothing)
{
    g_autoptr(Rig) rig = with_job("parallelism: 2", "");
    rig_settle(rig);
    succeed(rig);
    assert_string_equal(rig_settle(rig), "");
    assert_false(job_of(rig)->job.is_finished);
}

TEST(a_finished_one_stays_so_without_its_pods)
{
    g_autoptr(Rig) rig = with_job("", "conditions: [{type: Failed, status: 'True'}]");
    assert_string_equal(rig_settle(rig), "");
}

TEST(indexed_takes_the_lowest_free_indexes)
{
    g_autoptr(Rig) rig =
        with_job("completionMode: Indexed, parallelism: 3, completions: 8", "succeeded: 3, completedIndexes: '0,2-3'");
    assert_string_equal(rig_settle(rig), "+1 +4 +5");
    succeed(rig);
    assert_string_equal(rig_settle(rig), "+6");
}

TEST(suspending_deletes_pods_and_counts_no_failure)
{
    g_autoptr(Rig) rig = with_job("parallelism: 2, backoffLimit: 0", "");
    rig_settle(rig);
    rig_apply(rig, "{kind: Job, metadata: {name: a}, spec: {suspend: true}}");
    assert_string_equal(rig_settle(rig), "-v1 -v1");
    rig_apply(rig, "{kind: Job, metadata: {name: a}, spec: {suspend: false}}");
    assert_string_equal(rig_settle(rig), "+v1 +v1");
}

TEST(a_deleted_pod_counts_against_the_backoff_limit)
{
    g_autoptr(Rig) rig = with_job("parallelism: 2, backoffLimit: 1", "");
    rig_settle(rig);
    rig_remove(rig, KIND_POD, first_active(rig));
    assert_string_equal(rig_settle(rig), "");
    rig->now += 10 * INSTANT_SECOND;
    assert_string_equal(rig_settle(rig), "+v1");
    rig_remove(rig, KIND_POD, first_active(rig));
    assert_string_equal(rig_settle(rig), "-v1");
    assert_true(job_of(rig)->job.is_finished);
}

TEST(a_failure_policy_may_ignore_disruptions)
{
    g_autoptr(Rig) rig = with_job(
        "backoffLimit: 0, podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}",
        "");
    rig_settle(rig);
    rig_remove(rig, KIND_POD, first_active(rig));
    assert_string_equal(rig_settle(rig), "+v1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_no_more_than_it_still_needs),
        cmocka_unit_test(with_no_completions_one_success_starts_and_stops_nothing),
        cmocka_unit_test(a_finished_one_stays_so_without_its_pods),
        cmocka_unit_test(indexed_takes_the_lowest_free_indexes),
        cmocka_unit_test(suspending_deletes_pods_and_counts_no_failure),
        cmocka_unit_test(a_deleted_pod_counts_against_the_backoff_limit),
        cmocka_unit_test(a_failure_policy_may_ignore_disruptions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
