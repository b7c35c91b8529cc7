/* Input that has pods and their workload, but not what stands between them. */
#include "support/scene.h"

#define RUNNING(name, kind, owner) POD("name: " name OWNED(kind, owner), "nodeName: n1, " ASKS("1"), "phase: Running")
#define DEPLOYMENT(pod_spec) WORKLOAD("Deployment", "", pod_spec)
#define STATEFUL_SET(pod_spec) WORKLOAD("StatefulSet", "", pod_spec)
#define DAEMON_SET(pod_spec) WORKLOAD("DaemonSet", "", "nodeName: n1, " pod_spec)
#define WITH_ENV "containers: [{name: c, image: v1, env: [{name: A}], resources: {requests: {cpu: 1}}}]"

static void assert_removals(const char *input, const char *removals)
{
    g_autoptr(Scene) scene = scene_new(input, false);
    const Outcome *outcome = scene_settle(scene);
    assert_string_equal(scene_removals(scene, outcome), removals);
    assert_int_equal(outcome->scheduled, 1);
    assert_false(outcome_is_bad_news(outcome));
}

TEST(pods_that_match_their_template_stay_whatever_the_owner_uid)
{
    assert_removals(RUNNING("p", "ReplicaSet", "a-123") DEPLOYMENT(ASKS("1")), "");
    assert_removals(RUNNING("p", "ReplicaSet", "a") WORKLOAD("ReplicaSet", "", ASKS("1")), "");
    assert_removals(RUNNING("a-0", "StatefulSet", "a") STATEFUL_SET(ASKS("1")), "");
    assert_removals(RUNNING("p", "DaemonSet", "a") DAEMON_SET(ASKS("1")), "");
}

TEST(pods_that_differ_from_it_are_rolled)
{
    assert_removals(RUNNING("p", "ReplicaSet", "a-123") DEPLOYMENT(ASKS("2")), "Rollout@0");
    assert_removals(RUNNING("a-0", "StatefulSet", "a") STATEFUL_SET(ASKS("2")), "Rollout@0");
    assert_removals(RUNNING("p", "DaemonSet", "a") DAEMON_SET(ASKS("2")), "Rollout@0");
}

TEST(a_change_applied_later_rolls_even_if_no_pod_could_show_it)
{
    assert_removals(RUNNING("p", "ReplicaSet", "a-123") DEPLOYMENT(ASKS("1")) DEPLOYMENT(WITH_ENV), "Rollout@0");
    assert_removals(RUNNING("a-0", "StatefulSet", "a") STATEFUL_SET(ASKS("1")) STATEFUL_SET(WITH_ENV), "Rollout@0");
    assert_removals(RUNNING("p", "DaemonSet", "a") DAEMON_SET(ASKS("1")) DAEMON_SET(WITH_ENV), "Rollout@0");
    assert_removals(RUNNING("p", "DaemonSet", "a") DAEMON_SET(WITH_ENV) DAEMON_SET(WITH_ENV), "");
}

TEST(the_status_vouches_for_pods_that_a_webhook_changed)
{
    g_autoptr(Scene) scene = scene_new(
        RUNNING("p", "ReplicaSet",
                "a-123") "\n---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: a, uid: u, generation: 3}, "
                         "spec: {selector: "
                         "{matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {" ASKS(
                             "2") "}}}, "
                                  "status: {observedGeneration: 3, conditions: [{type: Progressing, status: 'True', "
                                  "message: 'ReplicaSet \"a-123\" has successfully progressed.'}]}}",
        false);
    const Outcome *outcome = scene_settle(scene);
    assert_int_equal(outcome->removed.n, 0);
    assert_noted(outcome, "differ from its template", false);
}

TEST(a_deployment_leaves_the_pods_of_another_alone)
{
    g_autoptr(Scene) scene = scene_new(RUNNING("p", "ReplicaSet", "a-canary-123") DEPLOYMENT(ASKS("1")), false);
    assert_int_equal(scene_settle(scene)->scheduled, 2);
}

#define STORED(spec) \
    POD("name: p, uid: u" OWNED("ReplicaSet", "a-123"), "nodeName: n1, " spec ASKS("1"), "phase: Running")

TEST(a_class_that_was_not_dumped_is_known_from_its_pods)
{
    assert_removals(STORED("priorityClassName: gold, priority: 7, ") DEPLOYMENT("priorityClassName: gold, " ASKS("2")),
                    "Rollout@0");
}

TEST(a_claim_that_was_not_dumped_is_noted_once_it_matters)
{
    g_autoptr(Scene) scene =
        scene_new(STORED("volumes: [{name: v, persistentVolumeClaim: {claimName: c}}], ") DEPLOYMENT(ASKS("2")), false);
    assert_noted(scene_settle(scene), "add pvc, pv and sc", false);
}

TEST(a_stuck_rollout_says_why)
{
    g_autoptr(Scene) scene = scene_new(RUNNING("p", "ReplicaSet", "a-123") DEPLOYMENT(ASKS("5")), false);
    assert_string_equal(scene_settle(scene)->workloads.items[0].reason,
                        "the rollout is stuck: 1 pod keeps the old template while 1 pod is Pending (maxSurge is 1 and "
                        "maxUnavailable 0)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pods_that_match_their_template_stay_whatever_the_owner_uid),
        cmocka_unit_test(pods_that_differ_from_it_are_rolled),
        cmocka_unit_test(a_change_applied_later_rolls_even_if_no_pod_could_show_it),
        cmocka_unit_test(the_status_vouches_for_pods_that_a_webhook_changed),
        cmocka_unit_test(a_deployment_leaves_the_pods_of_another_alone),
        cmocka_unit_test(a_class_that_was_not_dumped_is_known_from_its_pods),
        cmocka_unit_test(a_claim_that_was_not_dumped_is_noted_once_it_matters),
        cmocka_unit_test(a_stuck_rollout_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
