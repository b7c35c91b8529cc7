/* Nodes on a live cluster: heartbeats, the brake, eviction and the pods that are left behind. */
#include "support/rig.h"

static const char *name_in(Rig *rig, const char *zone, int i)
{
    return arena_printf(&rig->arena, "%s%d", zone, i);
}

static void report(Rig *rig, const char *node, const char *truth)
{
    rig_apply(rig, "{kind: Node, metadata: {name: %s}, status: {conditions: [{type: Ready, status: '%s'}]}}", node,
              truth);
}

/* They are called a0, a1 and so on in zone a. */
static void add_zone(Rig *rig, const char *zone, int size)
{
    for (int i = 0; i < size; i++) {
        rig_apply(rig, "{kind: Node, metadata: {name: %s%d, labels: {" LABEL_ZONE ": %s}}}", zone, i, zone);
        report(rig, name_in(rig, zone, i), "True");
    }
}

static void fail_nodes(Rig *rig, const char *zone, int count)
{
    for (int i = 0; i < count; i++)
        report(rig, name_in(rig, zone, i), "False");
}

/* By a clock that is years behind, which must not matter. */
static void renew(Rig *rig, const char *node)
{
    rig_apply(rig, "{kind: Lease, metadata: {name: %s}, spec: {renewTime: '%s'}}", node,
              instant_format(&rig->arena, rig->now - 100000000 * INSTANT_SECOND));
}

static const char *wait_while_beating(Rig *rig, const char *node, int seconds)
{
    const char *log = "";
    for (; seconds > 0; seconds--) {
        renew(rig, node);
        log = arena_printf(&rig->arena, "%s%s", log, rig_wait(rig, 1));
    }
    return log;
}

static void add_pod(Rig *rig, const char *name, const char *node, int patience)
{
    rig_apply(rig,
              "{kind: Pod, metadata: {name: %s}, spec: {nodeName: %s, tolerations: [{operator: Exists, effect: "
              "NoExecute, tolerationSeconds: %d}]}, status: {phase: Running, conditions: [{type: Ready, status: "
              "'True'}]}}",
              name, node, patience);
}

static bool is_lost(const Rig *rig, const char *node)
{
    return node_is_lost(rig_get(rig, KIND_NODE, node));
}

static int count_shedding(const Rig *rig)
{
    int count = 0;
    CATALOG_EACH (Node, node, catalog_all(rig->server, KIND_NODE))
        count += node_sheds_pods(node);
    return count;
}

static Rig *with_no_heartbeats_needed(Timings timings)
{
    timings.node_monitor_grace_period = 100000 * INSTANT_SECOND;
    timings.node_monitor_period = 5 * INSTANT_SECOND;
    return rig_new_live(timings);
}

TEST(a_silent_node_is_lost_at_50_tainted_at_55_and_emptied_at_355)
{
    g_autoptr(Rig) rig = rig_new_live((Timings){0});
    add_zone(rig, "a", 2);
    add_pod(rig, "p", "a1", 300);
    wait_while_beating(rig, "a0", 49);
    assert_false(is_lost(rig, "a1"));
    wait_while_beating(rig, "a0", 1);
    assert_true(is_lost(rig, "a1"));
    assert_false(((const Pod *)rig_get(rig, KIND_POD, "p"))->ready);
    wait_while_beating(rig, "a0", 4);
    assert_int_equal(count_shedding(rig), 0);
    assert_string_equal(wait_while_beating(rig, "a0", 300), "");
    assert_string_equal(wait_while_beating(rig, "a0", 1), "-p");
    assert_false(is_lost(rig, "a0"));
}

TEST(a_node_that_never_reported_has_a_minute)
{
    g_autoptr(Rig) rig = rig_new_live((Timings){0});
    rig_apply(rig, "{kind: Node, metadata: {name: new}}");
    rig_wait(rig, 59);
    assert_false(is_lost(rig, "new"));
    rig_wait(rig, 1);
    assert_true(is_lost(rig, "new"));
}

TEST(a_heartbeat_costs_no_request)
{
    g_autoptr(Rig) rig = rig_new_live((Timings){0});
    add_zone(rig, "a", 1);
    rig_run(rig);
    for (int i = 0; i < 20; i++, rig->now += 10 * INSTANT_SECOND) {
        renew(rig, "a0");
        assert_null(rig_next(rig));
    }
}

TEST(a_restart_gives_nodes_and_pods_their_whole_time_again)
{
    g_autoptr(Rig) rig = rig_new_live((Timings){0});
    add_zone(rig, "a", 2);
    add_pod(rig, "p", "a1", 300);
    rig_wait(rig, 40);
    rig->now += 3600 * INSTANT_SECOND;
    rig_restart(rig);
    wait_while_beating(rig, "a0", 49);
    assert_false(is_lost(rig, "a1"));
    assert_string_equal(wait_while_beating(rig, "a0", 200), "");
    assert_int_equal(count_shedding(rig), 1);
    rig_restart(rig);
    assert_string_equal(wait_while_beating(rig, "a0", 299), "");
    assert_string_equal(wait_while_beating(rig, "a0", 1), "-p");
}

TEST(controllers_that_were_frozen_blame_no_node)
{
    g_autoptr(Rig) rig = rig_new_live((Timings){0});
    add_zone(rig, "a", 1);
    rig_run(rig);
    rig->now += 3600 * INSTANT_SECOND;
    rig_wait(rig, 49);
    assert_false(is_lost(rig, "a0"));
    rig_wait(rig, 1);
    assert_true(is_lost(rig, "a0"));
}

TEST(nodes_that_fall_and_return_one_by_one_lose_no_pod)
{
    g_autoptr(Rig) rig = rig_new_live((Timings){0});
    add_zone(rig, "a", 3);
    for (int i = 0; i < 3; i++) {
        add_pod(rig, name_in(rig, "p", i), name_in(rig, "a", i), 0);
        renew(rig, name_in(rig, "a", i));
        rig_wait(rig, 2);
    }
    assert_string_equal(rig_wait(rig, 1000), "");
    for (int i = 0; i < 3; i++) {
        assert_true(is_lost(rig, name_in(rig, "a", i)));
        report(rig, name_in(rig, "a", i), "True");
        assert_string_equal(rig_wait(rig, 2), "");
    }
    assert_string_equal(rig_wait(rig, 30), "");
}

TEST(each_zone_has_its_own_brake)
{
    static const struct {
        int size, failed, shedding;
    } rows[] = {
        {10, 5, 5},   /* Healthy. */
        {10, 6, 0},   /* Unhealthy and small. */
        {60, 40, 2},  /* Unhealthy and large: one in 100 s. */
        {20, 20, 11}, /* Wholly down: one in 10 s. */
        {3, 2, 2},    /* Too few to count as unhealthy. */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(Rig) rig = with_no_heartbeats_needed((Timings){0});
        add_zone(rig, "a", rows[i].size);
        add_zone(rig, "b", 2);
        fail_nodes(rig, "a", rows[i].failed);
        fail_nodes(rig, "b", 1);
        rig_wait(rig, 105);
        assert_int_equal(count_shedding(rig), rows[i].shedding + 1);
    }
}

TEST(a_rate_of_zero_stops_eviction)
{
    g_autoptr(Rig) rig = with_no_heartbeats_needed((Timings){.node_eviction_rate = -1});
    add_zone(rig, "a", 2);
    fail_nodes(rig, "a", 1);
    rig_wait(rig, 1000);
    assert_int_equal(count_shedding(rig), 0);
}

TEST(a_restart_does_not_release_the_brake)
{
    g_autoptr(Rig) rig = with_no_heartbeats_needed((Timings){0});
    add_zone(rig, "a", 4);
    fail_nodes(rig, "a", 3);
    rig_wait(rig, 100);
    rig_restart(rig);
    rig_wait(rig, 100);
    assert_int_equal(count_shedding(rig), 0);
    report(rig, "a0", "True");
    rig_wait(rig, 15);
    assert_int_equal(count_shedding(rig), 2);
}

TEST(late_news_and_failed_requests_only_delay_eviction)
{
    g_autoptr(Rig) rig = with_no_heartbeats_needed((Timings){0});
    add_zone(rig, "a", 5);
    add_pod(rig, "p", "a0", 10);
    add_pod(rig, "q", "a1", 10);
    add_pod(rig, "safe", "a2", 0);
    rig->lags = true;
    fail_nodes(rig, "a", 2);
    for (size_t second = 0, batches = 0; second < 200; second++, rig->now += INSTANT_SECOND) {
        for (const Batch *batch; (batch = rig_next(rig));)
            rig_carry_out(rig, batch, batches++ % 3 ? SIZE_MAX : 0);
        rig_deliver(rig);
    }
    assert_int_equal(count_shedding(rig), 2);
    assert_int_equal(rig_count_pods(rig, NULL), 1);
    assert_non_null(rig_get(rig, KIND_POD, "safe"));
}

TEST(a_node_that_only_the_cache_lacks_keeps_its_pods)
{
    g_autoptr(Rig) rig = with_no_heartbeats_needed((Timings){0});
    add_pod(rig, "p", "a0", 0);
    rig->lags = true;
    add_zone(rig, "a", 1);
    assert_string_equal(rig_wait(rig, 1000), "");
    rig_remove(rig, KIND_NODE, "a0");
    assert_string_equal(rig_wait(rig, 256), "-p");
}

TEST(too_many_finished_pods_go_the_evicted_and_the_oldest_first)
{
    g_autoptr(Rig) rig = with_no_heartbeats_needed((Timings){.terminated_pod_gc_threshold = 2});
    for (int i = 0; i < 4; i++, rig->now += INSTANT_SECOND)
        rig_apply(rig, "{kind: Pod, metadata: {name: p%d}, status: {phase: Failed, reason: %s}}", i,
                  i == 2 ? "Evicted" : "Other");
    rig_apply(rig, "{kind: Pod, metadata: {name: pending}}");
    assert_string_equal(rig_wait(rig, 100), "-p2 -p0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_silent_node_is_lost_at_50_tainted_at_55_and_emptied_at_355),
        cmocka_unit_test(a_node_that_never_reported_has_a_minute),
        cmocka_unit_test(a_heartbeat_costs_no_request),
        cmocka_unit_test(a_restart_gives_nodes_and_pods_their_whole_time_again),
        cmocka_unit_test(controllers_that_were_frozen_blame_no_node),
        cmocka_unit_test(nodes_that_fall_and_return_one_by_one_lose_no_pod),
        cmocka_unit_test(each_zone_has_its_own_brake),
        cmocka_unit_test(a_rate_of_zero_stops_eviction),
        cmocka_unit_test(a_restart_does_not_release_the_brake),
        cmocka_unit_test(late_news_and_failed_requests_only_delay_eviction),
        cmocka_unit_test(a_node_that_only_the_cache_lacks_keeps_its_pods),
        cmocka_unit_test(too_many_finished_pods_go_the_evicted_and_the_oldest_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
