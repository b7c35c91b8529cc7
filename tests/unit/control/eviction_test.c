#include "support/rig.h"

static void add_pod(Rig *rig, const char *name, const char *tolerations)
{
    rig_apply(rig, "{kind: Pod, metadata: {name: %s}, spec: {nodeName: n1, tolerations: [%s]}}", name, tolerations);
}

static void set_taints(Rig *rig, const char *taints)
{
    rig_apply(rig, "{kind: Node, metadata: {name: n1}, spec: {taints: [%s]}}", taints);
}

static const char *after(Rig *rig, int seconds)
{
    rig->now += seconds * INSTANT_SECOND;
    return rig_run(rig);
}

TEST(each_pod_goes_when_its_toleration_ends)
{
    g_autoptr(Rig) rig = rig_new();
    set_taints(rig, "{key: k, effect: NoSchedule}");
    add_pod(rig, "none", "{key: k, operator: Exists, effect: NoSchedule}");
    add_pod(rig, "five", "{key: k, operator: Exists, tolerationSeconds: 5}");
    add_pod(rig, "always", "{operator: Exists}, {key: k, operator: Exists, tolerationSeconds: 1}");
    assert_string_equal(after(rig, 100), "");
    set_taints(rig, "{key: k, effect: NoExecute}");
    assert_string_equal(after(rig, 0), "-none");
    assert_string_equal(after(rig, 4), "");
    assert_string_equal(after(rig, 1), "-five");
    assert_int_equal(control_wake_time(rig->control, LANE_MAIN), INSTANT_NEVER);
}

TEST(the_count_starts_again_after_the_taint_is_lifted)
{
    g_autoptr(Rig) rig = rig_new();
    set_taints(rig, "{key: k, effect: NoExecute}");
    add_pod(rig, "p", "{key: k, operator: Exists, tolerationSeconds: 5}");
    after(rig, 0);
    set_taints(rig, "");
    assert_string_equal(after(rig, 4), "");
    set_taints(rig, "{key: k, effect: NoExecute}");
    after(rig, 0);
    assert_string_equal(after(rig, 4), "");
    assert_string_equal(after(rig, 1), "-p");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_pod_goes_when_its_toleration_ends),
        cmocka_unit_test(the_count_starts_again_after_the_taint_is_lifted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
