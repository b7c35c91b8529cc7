#include "support/rig.h"

static void change(Rig *rig, const char *spec)
{
    rig_apply(rig, "{kind: DaemonSet, metadata: {name: a}, spec: {%s}}", spec);
}

static void taint(Rig *rig, const char *node, const char *key, const char *effect)
{
    rig_apply(rig, "{kind: Node, metadata: {name: %s}, spec: {taints: [{key: %s, effect: %s}]}}", node, key, effect);
}

static Rig *running(const char *strategy)
{
    Rig *rig = rig_new();
    for (int i = 1; i <= 3; i++)
        rig_apply(rig, "{kind: Node, metadata: {name: n%d}}", i);
    change(rig, arena_printf(&rig->arena, PODS_OF("v1") ", updateStrategy: {%s}", strategy));
    assert_string_equal(rig_settle(rig), "+n1 +n2 +n3");
    return rig;
}

TEST(follows_nodes_and_their_taints)
{
    g_autoptr(Rig) rig = running("");
    taint(rig, "n1", "k", "NoSchedule");
    taint(rig, "n2", "k", "NoExecute");
    rig_remove(rig, KIND_NODE, "n3");
    taint(rig, "n4", "k", "NoSchedule");
    taint(rig, "n5", "node.kubernetes.io/unschedulable", "NoSchedule");
    taint(rig, "n6", "node.kubernetes.io/network-unavailable", "NoSchedule");
    assert_string_equal(rig_settle(rig), "-n3 -n2 +n5");
    assert_int_equal(control_wake_time(rig->control, LANE_MAIN), INSTANT_NEVER);
}

TEST(leaves_nodes_that_it_no_longer_selects)
{
    g_autoptr(Rig) rig = running("type: OnDelete");
    rig_apply(rig, "{kind: Node, metadata: {name: n2, labels: {disk: ssd}}}");
    change(rig, "template: {spec: {nodeSelector: {disk: ssd}}}");
    assert_string_equal(rig_settle(rig), "-n1 -n3");
}

TEST(max_unavailable_rounds_up)
{
    g_autoptr(Rig) rig = running("rollingUpdate: {maxUnavailable: 34%}");
    change(rig, PODS_OF("v2"));
    assert_string_equal(rig_settle(rig), "-n1 -n2 +n1 +n2 | -n3 +n3");
}

TEST(a_surge_starts_the_new_pod_before_the_old_one_goes)
{
    g_autoptr(Rig) rig = running("rollingUpdate: {maxUnavailable: 0, maxSurge: 2}");
    change(rig, PODS_OF("v2"));
    assert_string_equal(rig_settle(rig), "+n1 +n2 | -n1 -n2 +n3 | -n3");
}

TEST(an_unready_old_pod_is_replaced_beyond_the_limit)
{
    g_autoptr(Rig) rig = running("");
    change(rig, PODS_OF("v2"));
    assert_string_equal(rig_run(rig), "-n1 +n1");
    change(rig, PODS_OF("v3"));
    assert_string_equal(rig_run(rig), "-n1 +n1");
}

TEST(keeps_the_oldest_of_two_pods_on_a_node)
{
    g_autoptr(Rig) rig = running("");
    rig_apply(rig,
              "{kind: Pod, metadata: {name: extra, labels: {app: a}}, spec: {nodeName: n2, containers: [{image: x}]}}");
    assert_string_equal(rig_run(rig), "-n2");
    assert_null(rig_get(rig, KIND_POD, "extra"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_nodes_and_their_taints),
        cmocka_unit_test(leaves_nodes_that_it_no_longer_selects),
        cmocka_unit_test(max_unavailable_rounds_up),
        cmocka_unit_test(a_surge_starts_the_new_pod_before_the_old_one_goes),
        cmocka_unit_test(an_unready_old_pod_is_replaced_beyond_the_limit),
        cmocka_unit_test(keeps_the_oldest_of_two_pods_on_a_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
