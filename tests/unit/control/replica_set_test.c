#include "support/rig.h"

#define SET(replicas) "{kind: ReplicaSet, metadata: {name: a}, spec: {replicas: " #replicas ", " PODS_OF("v1") "}}"

static void add_pod(Rig *rig, const char *name, const char *node, const char *metadata, const char *status)
{
    rig_apply(rig, "{kind: Node, metadata: {name: n1}}");
    rig_apply(rig, "{kind: Node, metadata: {name: n2}}");
    rig_apply(rig,
              "{kind: Pod, metadata: {name: %s, labels: {app: a}, %s}, "
              "spec: {nodeName: '%s', containers: [{name: c, image: v1}]}, status: {%s}}",
              name, metadata, node, status);
}

#define READY "phase: Running, conditions: [{type: Ready, status: 'True'}]"

TEST(replaces_what_is_lost_and_not_what_runs)
{
    g_autoptr(Rig) rig = rig_new();
    add_pod(rig, "runs", "n1", "", READY);
    add_pod(rig, "failed", "n1", "", "phase: Failed");
    add_pod(rig, "going", "n1", "deletionTimestamp: '2030-01-01T00:00:00Z'", READY);
    rig_apply(rig, SET(3));
    assert_string_equal(rig_run(rig), "+v1 +v1");
    rig_remove(rig, KIND_POD, "runs");
    assert_string_equal(rig_run(rig), "+v1");
}

TEST(releases_a_relabelled_pod_and_adopts_it_again)
{
    g_autoptr(Rig) rig = rig_new();
    add_pod(rig, "p", "n1", "", READY);
    rig_apply(rig, SET(1));
    assert_string_equal(rig_run(rig), "");
    rig_apply(rig, "{kind: Pod, metadata: {name: p, labels: {app: debug}}}");
    assert_string_equal(rig_run(rig), "+v1");
    assert_string_equal(((const Object *)rig_get(rig, KIND_POD, "p"))->owner.name, "");
    rig_apply(rig, "{kind: Pod, metadata: {name: p, labels: {app: a}}}");
    assert_string_equal(rig_run(rig), "-v1");
}

TEST(scales_down_the_least_valuable_first)
{
    g_autoptr(Rig) rig = rig_new();
    add_pod(rig, "kept", "n1", "", READY);
    add_pod(rig, "restarted", "n1", "", READY ", containerStatuses: [{restartCount: 2}]");
    add_pod(rig, "cheap", "n1", "annotations: {controller.kubernetes.io/pod-deletion-cost: '-1'}", READY);
    add_pod(rig, "unready", "n1", "", "phase: Running");
    add_pod(rig, "starting", "n1", "", "phase: Pending");
    add_pod(rig, "unbound", "", "", "");
    rig_apply(rig, SET(1));
    assert_string_equal(rig_run(rig), "-unbound -starting -unready -cheap -restarted");
}

TEST(a_deployed_set_thins_the_most_crowded_node)
{
    g_autoptr(Rig) rig = rig_new();
    add_pod(rig, "lone", "n1", "", READY);
    add_pod(rig, "first", "n2", "", READY);
    add_pod(rig, "second", "n2", "", READY);
    rig_apply(rig, SET(2));
    rig_apply(rig, "{kind: ReplicaSet, metadata: {name: a, ownerReferences: "
                   "[{apiVersion: apps/v1, kind: Deployment, name: d, controller: true}]}}");
    assert_string_equal(rig_run(rig), "-first");
}

TEST(a_replication_controller_selects_by_a_plain_map)
{
    g_autoptr(Rig) rig = rig_new();
    add_pod(rig, "p", "n1", "", READY);
    rig_apply(rig, "{kind: ReplicationController, metadata: {name: a}, spec: {replicas: 2, selector: {app: a}, "
                   "template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: v1}]}}}}");
    assert_string_equal(rig_run(rig), "+v1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replaces_what_is_lost_and_not_what_runs),
        cmocka_unit_test(releases_a_relabelled_pod_and_adopts_it_again),
        cmocka_unit_test(scales_down_the_least_valuable_first),
        cmocka_unit_test(a_deployed_set_thins_the_most_crowded_node),
        cmocka_unit_test(a_replication_controller_selects_by_a_plain_map),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
