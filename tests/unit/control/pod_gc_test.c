#include "support/rig.h"

static void add_pod(Rig *rig, const char *name, const char *metadata)
{
    rig_apply(rig, "{kind: Pod, metadata: {name: %s, %s}, spec: {nodeName: n1, tolerations: [{operator: Exists}]}}",
              name, metadata);
}

static void set_node(Rig *rig, const char *ready, const char *taints)
{
    rig_apply(rig,
              "{kind: Node, metadata: {name: n1}, spec: {taints: [%s]}, "
              "status: {conditions: [{type: Ready, status: '%s'}]}}",
              taints, ready);
}

static const char *after(Rig *rig, int seconds)
{
    assert_string_equal(rig_run(rig), "");
    rig->now += seconds * INSTANT_SECOND;
    return rig_run(rig);
}

#define TERMINATING "deletionTimestamp: '2025-01-01T00:00:00Z'"
#define OUT_OF_SERVICE "{key: " TAINT_OUT_OF_SERVICE ", effect: NoSchedule}"

TEST(a_pod_on_a_missing_node_goes_after_a_minute_unless_the_node_comes)
{
    g_autoptr(Rig) rig = rig_new();
    add_pod(rig, "early", "");
    assert_string_equal(after(rig, 59), "");
    assert_string_equal(after(rig, 1), "-early");
    add_pod(rig, "late", "");
    after(rig, 0);
    set_node(rig, "True", "");
    assert_string_equal(after(rig, 60), "");
}

TEST(a_deleted_node_takes_its_pods_with_it_terminating_or_not)
{
    g_autoptr(Rig) rig = rig_new();
    set_node(rig, "Unknown", "");
    add_pod(rig, "running", "");
    add_pod(rig, "terminating", TERMINATING);
    assert_string_equal(after(rig, 1000), "");
    rig_remove(rig, KIND_NODE, "n1");
    assert_string_equal(after(rig, 60), "-running -terminating");
}

TEST(out_of_service_ends_only_terminating_pods_and_only_on_a_node_that_is_down)
{
    g_autoptr(Rig) rig = rig_new();
    set_node(rig, "True", OUT_OF_SERVICE);
    add_pod(rig, "running", "");
    add_pod(rig, "terminating", TERMINATING);
    assert_string_equal(after(rig, 1000), "");
    set_node(rig, "Unknown", OUT_OF_SERVICE);
    assert_string_equal(after(rig, 20), "-terminating");
    add_pod(rig, "running", TERMINATING);
    assert_string_equal(after(rig, 20), "-running");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pod_on_a_missing_node_goes_after_a_minute_unless_the_node_comes),
        cmocka_unit_test(a_deleted_node_takes_its_pods_with_it_terminating_or_not),
        cmocka_unit_test(out_of_service_ends_only_terminating_pods_and_only_on_a_node_that_is_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
