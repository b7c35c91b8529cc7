#include "api/policy.h"
#include "support/rig.h"

static Rig *running(const char *kind)
{
    Rig *rig = rig_new();
    rig_apply(rig, "{kind: Node, metadata: {name: n1}}");
    rig_apply(rig, "{kind: %s, metadata: {name: a}, spec: {replicas: 5, " PODS_OF("v1") "}}", kind);
    rig_apply(rig, "{kind: PodDisruptionBudget, metadata: {name: b}, spec: {selector: {matchLabels: {app: a}}}}");
    rig_settle(rig);
    return rig;
}

static int allowed(Rig *rig, const char *spec)
{
    rig_apply(rig, "{kind: PodDisruptionBudget, metadata: {name: b}, spec: {%s}}", spec);
    rig_run(rig);
    return ((const Budget *)rig_get(rig, KIND_BUDGET, "b"))->disruptions_allowed;
}

TEST(percentages_round_up)
{
    g_autoptr(Rig) rig = running("Deployment");
    assert_int_equal(allowed(rig, ""), 0);
    assert_int_equal(allowed(rig, "minAvailable: 2"), 3);
    assert_int_equal(allowed(rig, "minAvailable: 50%"), 2);
    assert_int_equal(allowed(rig, "minAvailable: null, maxUnavailable: 30%"), 2);
}

TEST(counts_the_replicas_asked_for_and_only_ready_pods)
{
    g_autoptr(Rig) rig = running("Deployment");
    assert_int_equal(allowed(rig, "maxUnavailable: 3"), 3);
    rig_apply(rig, "{kind: Deployment, metadata: {name: a}, spec: {replicas: 7}}");
    rig_run(rig);
    assert_int_equal(((const Budget *)rig_get(rig, KIND_BUDGET, "b"))->disruptions_allowed, 1);
}

TEST(a_daemon_set_has_no_scale_to_take_a_share_of)
{
    g_autoptr(Rig) rig = running("DaemonSet");
    assert_int_equal(allowed(rig, "minAvailable: 0"), 1);
    assert_int_equal(allowed(rig, "minAvailable: null, maxUnavailable: 1"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentages_round_up),
        cmocka_unit_test(counts_the_replicas_asked_for_and_only_ready_pods),
        cmocka_unit_test(a_daemon_set_has_no_scale_to_take_a_share_of),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
