#include "control/nodes/node_lifecycle.h"
#include "support/rig.h"

#define PREFIX "node.kubernetes.io/"

static void set_condition(Rig *rig, const char *node, const char *type, const char *status)
{
    rig_apply(rig, "{kind: Node, metadata: {name: %s}, status: {conditions: [{type: %s, status: '%s'}]}}", node, type,
              status);
}

/* They are called a0, a1 and so on in zone a. */
static void add_zone(Rig *rig, const char *zone, int size)
{
    for (int i = 0; i < size; i++)
        rig_apply(rig, "{kind: Node, metadata: {name: %s%d, labels: {" LABEL_ZONE ": %s}}}", zone, i, zone);
}

static void silence(Rig *rig, const char *zone, int count)
{
    for (int i = 0; i < count; i++)
        control_hear_from(rig->control, rig_get(rig, KIND_NODE, arena_printf(&rig->arena, "%s%d", zone, i)), rig->now);
}

static const char *taints_of(Rig *rig, const char *name)
{
    rig_run(rig);
    const char *text = "";
    SPAN_EACH (taint, ((const Node *)rig_get(rig, KIND_NODE, name))->taints) {
        const char *whole = taint_format(&rig->arena, taint);
        text = arena_printf(&rig->arena, "%s%s%s", text, *text ? " " : "",
                            g_str_has_prefix(whole, PREFIX) ? whole + strlen(PREFIX) : whole);
    }
    return text;
}

static int count_shedding(const Rig *rig)
{
    int count = 0;
    CATALOG_EACH (Node, node, catalog_all(rig->server, KIND_NODE))
        count += node_sheds_pods(node);
    return count;
}

static bool is_ready(const Rig *rig, const char *pod)
{
    return ((const Pod *)rig_get(rig, KIND_POD, pod))->ready;
}

static void add_pod(Rig *rig, const char *name, const char *node)
{
    rig_apply(rig,
              "{kind: Pod, metadata: {name: %s}, spec: {nodeName: %s, tolerations: [{operator: Exists, effect: "
              "NoExecute, tolerationSeconds: 300}]}, status: {phase: Running, conditions: [{type: Ready, status: "
              "'True'}]}}",
              name, node);
}

TEST(a_condition_brings_its_taint_and_takes_it_away)
{
    static const char *const pairs[][2] = {
        {"MemoryPressure", "own=x:NoExecute memory-pressure:NoSchedule"},
        {"DiskPressure", "own=x:NoExecute disk-pressure:NoSchedule"},
        {"PIDPressure", "own=x:NoExecute pid-pressure:NoSchedule"},
        {"NetworkUnavailable", "own=x:NoExecute network-unavailable:NoSchedule"},
        {"OutOfDisk", "own=x:NoExecute"},
    };
    static const char wipe[] =
        "{kind: Node, metadata: {name: n1}, spec: {taints: [{key: own, value: x, effect: NoExecute}]}}";
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        g_autoptr(Rig) rig = rig_new();
        rig_apply(rig, wipe);
        set_condition(rig, "n1", pairs[i][0], "True");
        assert_string_equal(taints_of(rig, "n1"), pairs[i][1]);
        rig_apply(rig, wipe);
        assert_string_equal(taints_of(rig, "n1"), pairs[i][1]);
        set_condition(rig, "n1", pairs[i][0], "False");
        assert_string_equal(taints_of(rig, "n1"), "own=x:NoExecute");
    }
}

TEST(a_cordon_is_a_taint_too)
{
    g_autoptr(Rig) rig = rig_new();
    rig_apply(rig, "{kind: Node, metadata: {name: n1}, spec: {unschedulable: true}}");
    assert_string_equal(taints_of(rig, "n1"), "unschedulable:NoSchedule");
    rig_apply(rig, "{kind: Node, metadata: {name: n1}, spec: {unschedulable: false}}");
    assert_string_equal(taints_of(rig, "n1"), "");
}

TEST(a_taint_stays_as_written_until_its_condition_is_stated)
{
    g_autoptr(Rig) rig = rig_new();
    rig_apply(rig, "{kind: Node, metadata: {name: n1}, spec: {taints: [{key: " TAINT_NETWORK_UNAVAILABLE
                   ", effect: NoSchedule}, {key: " TAINT_UNREACHABLE ", effect: NoExecute}]}}");
    assert_string_equal(taints_of(rig, "n1"), "network-unavailable:NoSchedule unreachable:NoExecute");
    set_condition(rig, "n1", "Ready", "True");
    assert_string_equal(taints_of(rig, "n1"), "network-unavailable:NoSchedule");
    rig_apply(rig, "{kind: Node, metadata: {name: n1}, status: {conditions: [{type: Ready, status: 'True'}, "
                   "{type: MemoryPressure, status: 'False'}, {type: DiskPressure, status: 'False'}, "
                   "{type: PIDPressure, status: 'False'}]}}");
    assert_string_equal(taints_of(rig, "n1"), "");
}

TEST(a_silent_node_is_lost_and_then_sheds_its_pods)
{
    g_autoptr(Rig) rig = rig_new();
    add_zone(rig, "a", 2);
    set_condition(rig, "a0", "DiskPressure", "True");
    add_pod(rig, "here", "a0");
    add_pod(rig, "elsewhere", "a1");
    silence(rig, "a", 1);
    rig_wait(rig, 49);
    assert_string_equal(taints_of(rig, "a0"), "disk-pressure:NoSchedule");
    assert_true(is_ready(rig, "here"));
    rig_wait(rig, 1);
    assert_string_equal(taints_of(rig, "a0"), "unreachable:NoSchedule unreachable:NoExecute");
    assert_false(is_ready(rig, "here"));
    assert_true(is_ready(rig, "elsewhere"));
    assert_string_equal(rig_wait(rig, 299), "");
    assert_string_equal(rig_wait(rig, 1), "-here");
    assert_int_equal(control_wake_time(rig->control, LANE_MAIN), INSTANT_NEVER);
}

TEST(heartbeats_keep_a_node_and_one_that_returns_keeps_its_pods)
{
    g_autoptr(Rig) rig = rig_new();
    add_zone(rig, "a", 2);
    add_pod(rig, "p", "a0");
    for (int beat = 0; beat < 5; beat++) {
        silence(rig, "a", 1);
        rig_wait(rig, 40);
    }
    assert_string_equal(taints_of(rig, "a0"), "");
    rig_wait(rig, 200);
    assert_int_equal(count_shedding(rig), 1);
    set_condition(rig, "a0", "Ready", "True");
    assert_string_equal(rig_wait(rig, 1000), "");
    assert_string_equal(taints_of(rig, "a0"), "");
}

TEST(not_ready_becomes_unreachable_and_the_count_goes_on)
{
    g_autoptr(Rig) rig = rig_new();
    add_zone(rig, "a", 2);
    add_pod(rig, "p", "a0");
    set_condition(rig, "a0", "Ready", "False");
    assert_string_equal(taints_of(rig, "a0"), "not-ready:NoSchedule not-ready:NoExecute");
    assert_true(is_ready(rig, "p"));
    silence(rig, "a", 1);
    rig_wait(rig, 1);
    assert_true(is_ready(rig, "p"));
    assert_string_equal(rig_wait(rig, 298), "");
    assert_string_equal(taints_of(rig, "a0"), "unreachable:NoSchedule unreachable:NoExecute");
    assert_string_equal(rig_wait(rig, 1), "-p");
}

TEST(the_brake_depends_on_how_much_of_a_zone_is_down)
{
    static const struct {
        int size, lost, others;
        int shedding; /* 100 seconds after they are lost. */
    } cases[] = {
        {3, 2, 0, 2},   {4, 3, 0, 0},   {6, 3, 0, 3}, {20, 11, 1, 0},  {21, 11, 1, 11},
        {50, 49, 1, 0}, {51, 50, 1, 2}, {3, 3, 1, 3}, {40, 40, 1, 11}, {3, 3, 0, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = rig_new();
        add_zone(rig, "a", cases[i].size);
        add_zone(rig, "b", cases[i].others);
        silence(rig, "a", cases[i].lost);
        rig_wait(rig, 150);
        assert_int_equal(count_shedding(rig), cases[i].shedding);
        assert_int_equal(control_brakes(rig->control, &rig->arena).n, cases[i].shedding == 0);
    }
}

TEST(the_brake_lets_go_when_nodes_come_or_go)
{
    for (int adds = 0; adds < 2; adds++) {
        g_autoptr(Rig) rig = rig_new();
        add_zone(rig, "a", 4);
        silence(rig, "a", 3);
        rig_wait(rig, 1000);
        assert_string_equal(taints_of(rig, "a0"), "unreachable:NoSchedule");
        if (adds)
            add_zone(rig, "a", 6);
        else
            rig_remove(rig, KIND_NODE, "a2");
        rig_wait(rig, 20);
        assert_int_equal(count_shedding(rig), 2 + adds);
    }
}

TEST(the_loss_of_the_last_node_calls_eviction_off_until_one_returns)
{
    g_autoptr(Rig) rig = rig_new();
    add_zone(rig, "a", 1);
    add_zone(rig, "b", 1);
    add_pod(rig, "p", "a0");
    silence(rig, "a", 1);
    rig_wait(rig, 100);
    silence(rig, "b", 1);
    assert_string_equal(rig_wait(rig, 1000), "");
    assert_int_equal(count_shedding(rig), 0);
    set_condition(rig, "b0", "Ready", "True");
    assert_string_equal(rig_wait(rig, 300), "-p");
}

TEST(a_node_can_be_labelled_not_to_count)
{
    g_autoptr(Rig) rig = rig_new();
    add_zone(rig, "a", 4);
    rig_apply(rig, "{kind: Node, metadata: {name: a0, labels: {" PREFIX "exclude-disruption: ''}}}");
    silence(rig, "a", 3);
    rig_wait(rig, 100);
    assert_int_equal(count_shedding(rig), 3);
}

TEST(late_news_and_failed_requests_only_delay_it)
{
    g_autoptr(Rig) rig = rig_new();
    add_zone(rig, "a", 3);
    add_pod(rig, "p", "a0");
    silence(rig, "a", 2);
    rig->lags = true;
    size_t batches = 0;
    for (int second = 0; second < 500; second++, rig->now += INSTANT_SECOND) {
        for (const Batch *batch; (batch = rig_next(rig));)
            rig_carry_out(rig, batch, batches++ % 2 ? SIZE_MAX : 0);
        rig_deliver(rig);
    }
    assert_string_equal(taints_of(rig, "a0"), "unreachable:NoSchedule unreachable:NoExecute");
    assert_string_equal(taints_of(rig, "a1"), "unreachable:NoSchedule unreachable:NoExecute");
    assert_null(rig_get(rig, KIND_POD, "p"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_condition_brings_its_taint_and_takes_it_away),
        cmocka_unit_test(a_cordon_is_a_taint_too),
        cmocka_unit_test(a_taint_stays_as_written_until_its_condition_is_stated),
        cmocka_unit_test(a_silent_node_is_lost_and_then_sheds_its_pods),
        cmocka_unit_test(heartbeats_keep_a_node_and_one_that_returns_keeps_its_pods),
        cmocka_unit_test(not_ready_becomes_unreachable_and_the_count_goes_on),
        cmocka_unit_test(the_brake_depends_on_how_much_of_a_zone_is_down),
        cmocka_unit_test(the_brake_lets_go_when_nodes_come_or_go),
        cmocka_unit_test(the_loss_of_the_last_node_calls_eviction_off_until_one_returns),
        cmocka_unit_test(a_node_can_be_labelled_not_to_count),
        cmocka_unit_test(late_news_and_failed_requests_only_delay_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
