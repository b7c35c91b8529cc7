#include "control/workloads/deployment.h"
#include "support/rig.h"

static Rig *running(int replicas, const char *more)
{
    Rig *rig = rig_new();
    rig_apply(rig, "{kind: Node, metadata: {name: n1}}");
    rig_apply(rig, "{kind: Deployment, metadata: {name: a}, spec: {replicas: %d, " PODS_OF("v1") ", %s}}", replicas,
              more);
    rig_settle(rig);
    return rig;
}

static void change(Rig *rig, const char *spec)
{
    rig_apply(rig, "{kind: Deployment, metadata: {name: a}, spec: {%s}}", spec);
}

TEST(surge_rounds_up_and_unavailable_down)
{
    g_autoptr(Rig) rig = running(10, "");
    change(rig, PODS_OF("v2"));
    rig_run(rig);
    assert_int_equal(rig_count_pods(rig, "v1"), 8);
    assert_int_equal(rig_count_pods(rig, "v2"), 5);
    rig_settle(rig);
    assert_int_equal(rig_count_pods(rig, "v2"), 10);
    assert_int_equal(rig_count_pods(rig, NULL), 10);
}

TEST(limits_that_both_round_to_nothing_allow_one_unavailable)
{
    g_autoptr(Rig) rig = running(2, "strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 10%}}");
    change(rig, PODS_OF("v2"));
    assert_string_equal(rig_settle(rig), "-v1 +v2 | -v1 +v2");
}

TEST(recreate_waits_for_the_old_pods_to_be_gone)
{
    g_autoptr(Rig) rig = running(1, "strategy: {type: Recreate}");
    const char *old = catalog_first(catalog_all(rig->server, KIND_POD))->name;
    rig_apply(rig, "{kind: Pod, metadata: {name: %s, deletionTimestamp: '2030-01-01T00:00:00Z'}}", old);
    assert_string_equal(rig_settle(rig), "+v1");
    change(rig, PODS_OF("v2"));
    assert_string_equal(rig_run(rig), "-v1");
    rig_remove(rig, KIND_POD, old);
    assert_string_equal(rig_run(rig), "+v2");
}

TEST(scaling_in_a_rollout_keeps_each_share)
{
    g_autoptr(Rig) rig = running(10, "strategy: {rollingUpdate: {maxSurge: 3, maxUnavailable: 2}}");
    change(rig, PODS_OF("v2"));
    rig_run(rig);
    change(rig, "replicas: 15");
    rig_run(rig);
    assert_int_equal(rig_count_pods(rig, "v1"), 11);
    assert_int_equal(rig_count_pods(rig, "v2"), 7);
    change(rig, "replicas: 0");
    rig_run(rig);
    assert_int_equal(rig_count_pods(rig, NULL), 0);
}

TEST(a_paused_one_scales_and_does_not_roll)
{
    g_autoptr(Rig) rig = running(1, "");
    change(rig, "paused: true, replicas: 2, " PODS_OF("v2"));
    assert_string_equal(rig_settle(rig), "+v1");
    change(rig, "paused: false");
    assert_string_equal(rig_settle(rig), "+v2 | -v1 +v2 | -v1");
}

TEST(a_new_pod_counts_after_min_ready_seconds)
{
    g_autoptr(Rig) rig = running(1, "minReadySeconds: 30");
    rig->now += 30 * INSTANT_SECOND;
    change(rig, PODS_OF("v2"));
    assert_string_equal(rig_settle(rig), "+v2");
    assert_int_equal(control_wake_time(rig->control, LANE_MAIN), rig->now + 30 * INSTANT_SECOND);
    rig->now += 30 * INSTANT_SECOND;
    assert_string_equal(rig_run(rig), "-v1");
}

TEST(going_back_reuses_the_old_set_and_drops_unready_pods_first)
{
    g_autoptr(Rig) rig = running(2, "");
    change(rig, PODS_OF("v2"));
    assert_string_equal(rig_run(rig), "+v2");
    change(rig, PODS_OF("v1"));
    assert_string_equal(rig_run(rig), "-v2");
    assert_int_equal(catalog_all(rig->server, KIND_REPLICA_SET)->n, 2);
}

TEST(adopts_a_set_that_differs_only_in_its_hash)
{
    g_autoptr(Rig) rig = rig_new();
    rig_apply(
        rig, "{kind: ReplicaSet, metadata: {name: theirs, labels: {app: a}}, spec: {selector: {matchLabels: {app: a}}, "
             "template: {spec: {containers: [{image: v1, name: c}], tolerations: []}, "
             "metadata: {labels: {pod-template-hash: x, app: a}}}}}");
    rig_apply(rig, "{kind: Deployment, metadata: {name: a}, spec: {" PODS_OF("v1") "}}");
    assert_string_equal(rig_run(rig), "+v1");
    assert_string_equal(deployment_current_set(rig->server, rig_get(rig, KIND_DEPLOYMENT, "a"))->meta.name, "theirs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(surge_rounds_up_and_unavailable_down),
        cmocka_unit_test(limits_that_both_round_to_nothing_allow_one_unavailable),
        cmocka_unit_test(recreate_waits_for_the_old_pods_to_be_gone),
        cmocka_unit_test(scaling_in_a_rollout_keeps_each_share),
        cmocka_unit_test(a_paused_one_scales_and_does_not_roll),
        cmocka_unit_test(a_new_pod_counts_after_min_ready_seconds),
        cmocka_unit_test(going_back_reuses_the_old_set_and_drops_unready_pods_first),
        cmocka_unit_test(adopts_a_set_that_differs_only_in_its_hash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
