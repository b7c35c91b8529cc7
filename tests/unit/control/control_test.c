/* Late and failed actions, and a catalog that lags behind them. */
#include "base/rng.h"
#include "support/rig.h"

#define THREE_REPLICAS "{kind: ReplicaSet, metadata: {name: a}, spec: {replicas: 3, " PODS_OF("v1") "}}"

TEST(a_key_rests_until_it_has_seen_all_that_it_asked_for)
{
    g_autoptr(Rig) rig = rig_new();
    rig_apply(rig, THREE_REPLICAS);
    rig->lags = true;
    const Batch *batch = rig_next(rig);
    control_mark(rig->control, batch->key);
    assert_null(rig_next(rig));
    rig_carry_out(rig, batch, SIZE_MAX);
    do
        assert_null(rig_next(rig));
    while (rig_deliver(rig));
    assert_int_equal(rig_count_pods(rig, NULL), 3);
}

TEST(a_key_does_not_wait_for_ever)
{
    g_autoptr(Rig) rig = rig_new();
    rig_apply(rig, THREE_REPLICAS);
    rig->lags = true;
    rig_run(rig);
    rig->now += 300 * INSTANT_SECOND;
    assert_string_equal(rig_run(rig), "+v1 +v1 +v1");
}

TEST(a_failure_is_retried_after_a_delay_that_doubles)
{
    g_autoptr(Rig) rig = rig_new();
    rig_apply(rig, THREE_REPLICAS);
    for (int seconds = 1; seconds <= 4; seconds *= 2) {
        rig_carry_out(rig, rig_next(rig), 0);
        assert_null(rig_next(rig));
        rig->now += seconds * INSTANT_SECOND;
        assert_int_equal(control_wake_time(rig->control, LANE_MAIN), rig->now);
    }
    assert_string_equal(rig_run(rig), "+v1 +v1 +v1");
}

TEST(a_refusal_stands_until_a_policy_changes)
{
    g_autoptr(Rig) rig = rig_new();
    rig_apply(rig, THREE_REPLICAS);
    const Batch *batch = rig_next(rig);
    control_end(rig->control, batch, BATCH_REFUSED, "no such class", rig->now);
    assert_int_equal(control_wake_time(rig->control, LANE_MAIN), INSTANT_NEVER);
    assert_string_equal(control_refusal(rig->control, batch->key), "no such class");
    rig_apply(rig, "{kind: PriorityClass, metadata: {name: high}}");
    assert_string_equal(rig_run(rig), "+v1 +v1 +v1");
    assert_null(control_refusal(rig->control, batch->key));
}

TEST(a_change_marks_no_other_workload)
{
    g_autoptr(Rig) rig = rig_new();
    rig_apply(rig, THREE_REPLICAS);
    rig_run(rig);
    rig_apply(rig, "{kind: Pod, metadata: {name: p, labels: {app: other}}, spec: {}}");
    rig_apply(rig, "{kind: Node, metadata: {name: n1}}");
    assert_int_equal(control_wake_time(rig->control, LANE_MAIN), INSTANT_NEVER);
}

enum { REPLICAS = 6 };

static size_t count_ready(const Rig *rig)
{
    size_t ready = 0;
    CATALOG_EACH (Pod, pod, catalog_all(rig->server, KIND_POD))
        ready += pod->ready;
    return ready;
}

/* Reconciles, requests, deliveries and the nodes take turns at random, and one batch in four fails part way. */
static void roll_in_disorder(const char *kind, size_t most_pods, size_t least_ready, uint64_t seed)
{
    g_autoptr(Rig) rig = rig_new();
    for (int i = 1; i <= REPLICAS; i++)
        rig_apply(rig, "{kind: Node, metadata: {name: n%d}}", i);
    rig_apply(rig, "{kind: %s, metadata: {name: a}, spec: {replicas: %d, " PODS_OF("v1") "}}", kind, REPLICAS);
    rig_settle(rig);
    rig->lags = true;
    rig_apply(rig, "{kind: %s, metadata: {name: a}, spec: {" PODS_OF("v2") "}}", kind);
    Rng rng = {seed};
    GQueue out = G_QUEUE_INIT;
    for (int step = 0; step < 3000; step++) {
        size_t turn = rng_below(&rng, 8);
        const Batch *batch = turn < 2 ? rig_next(rig) : NULL;
        if (batch)
            g_queue_push_tail(&out, (Batch *)batch);
        else if (turn == 2 && out.length > 0)
            rig_carry_out(rig, g_queue_pop_nth(&out, rng_below(&rng, out.length)),
                          rng_below(&rng, 4) ? SIZE_MAX : rng_below(&rng, 2));
        else if (turn == 3)
            rig_start_pods(rig);
        else if (turn == 4)
            rig->now += INSTANT_SECOND;
        else if (turn > 5)
            rig_deliver(rig);
        assert_in_range(rig_count_pods(rig, NULL), 0, most_pods);
        assert_in_range(count_ready(rig), least_ready, most_pods);
    }
    assert_int_equal(out.length, 0);
    assert_int_equal(rig_count_pods(rig, "v2"), REPLICAS);
    assert_int_equal(rig_count_pods(rig, NULL), REPLICAS);
}

TEST(rollouts_keep_their_limits_and_finish_in_any_order_of_events)
{
    for (uint64_t seed = 0; seed < 30; seed++) {
        /* A Deployment bounds what its ReplicaSets ask for, and an old one may be slow to shrink. */
        roll_in_disorder("Deployment", 2 * REPLICAS, REPLICAS - 1, seed);
        roll_in_disorder("StatefulSet", REPLICAS, REPLICAS - 1, seed);
        roll_in_disorder("DaemonSet", REPLICAS, REPLICAS - 1, seed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_rests_until_it_has_seen_all_that_it_asked_for),
        cmocka_unit_test(a_key_does_not_wait_for_ever),
        cmocka_unit_test(a_failure_is_retried_after_a_delay_that_doubles),
        cmocka_unit_test(a_refusal_stands_until_a_policy_changes),
        cmocka_unit_test(a_change_marks_no_other_workload),
        cmocka_unit_test(rollouts_keep_their_limits_and_finish_in_any_order_of_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
