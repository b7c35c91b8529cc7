#include "support/scene.h"

#define TOLERATES_FOR(seconds) \
    "tolerations: [{key: k, operator: Exists, effect: NoExecute, tolerationSeconds: " seconds "}], "
#define QUOTA(hard) "\n---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {" hard "}}}"
#define FULL_NODES POD("name: p1", "nodeName: n1, " ASKS("3"), "") POD("name: p2", "nodeName: n2, " ASKS("3"), "")
#define URGENT_POD HIGH_CLASS POD("name: urgent", "priorityClassName: high, " ASKS("3"), "")
#define CLASS(mode) \
    "\n---\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: s}, provisioner: d.example.com, " \
    "volumeBindingMode: " mode "}"
#define CLAIMS \
    "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: s, accessModes: [ReadWriteOnce], " \
    "resources: {requests: {storage: 1Gi}}}}]"

static const char *reason_of(const Outcome *outcome)
{
    assert_int_equal(outcome->workloads.n, 1);
    return outcome->workloads.items[0].reason;
}

TEST(a_node_refuses_a_new_pod_and_keeps_a_running_one)
{
    g_autoptr(Scene) scene =
        scene_new(POD("name: new", "nodeName: n1, " ASKS("1"), "")
                      POD("name: runs", "nodeName: n1, nodeSelector: {a: b}, " ASKS("5"), "phase: Running"),
                  false);
    const Outcome *outcome = scene_settle(scene);
    assert_string_equal(scene_removals(scene, outcome), "NodeAdmission@0!");
    assert_string_equal(outcome->removed.items[0].detail, "OutOfcpu: requested 1, with 5 of 4 in use");
    assert_int_equal(outcome->scheduled, 1);
    assert_true(outcome_is_bad_news(outcome));
}

TEST(a_node_refuses_another_os_that_the_scheduler_let_through)
{
    g_autoptr(Scene) scene = scene_new(POD("name: p", "os: {name: windows}, " ASKS("1"), ""), false);
    const Outcome *outcome = scene_settle(scene);
    assert_string_equal(scene_removals(scene, outcome), "NodeAdmission@0!");
    assert_int_equal(outcome->pods.n, 0);
}

TEST(a_pod_on_a_missing_node_is_never_fine)
{
    const char *input = POD("name: p", "nodeName: gone, " ASKS("1"), "");
    g_autoptr(Scene) whole = scene_new(input, false), alone = scene_new(input, true);
    assert_string_equal(scene_removals(whole, scene_settle(whole)), "MissingNode@60!");
    assert_noted(scene_settle(alone), "node gone, which does not exist", true);
}

TEST(a_terminating_pod_makes_room_unless_only_the_scheduler_runs)
{
    const char *input = POD("name: old, deletionTimestamp: '2030-01-01T00:00:00Z'", "nodeName: n1, " ASKS("4"), "")
        POD("name: new", "nodeSelector: {kubernetes.io/hostname: n1}, " ASKS("4"), "");
    g_autoptr(Scene) whole = scene_new(input, false), alone = scene_new(input, true);
    assert_false(outcome_is_bad_news(scene_settle(whole)));
    assert_int_equal(scene_settle(alone)->pending, 1);
}

TEST(preemption_spares_the_pod_whose_budget_is_spent)
{
    g_autoptr(Scene) scene =
        scene_new(POD("name: p1, labels: {app: x}", "nodeName: n1, " ASKS("3"), "")
                      POD("name: p2, labels: {app: y1}", "nodeName: n2, " ASKS("3"), "") URGENT_POD
                  "\n---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: x}, "
                  "spec: {minAvailable: 0, selector: {matchLabels: {app: x}}}}"
                  "\n---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: y1}, "
                  "spec: {minAvailable: 1, selector: {matchLabels: {app: y1}}}, status: {disruptionsAllowed: 1}}",
                  false);
    const Outcome *outcome = scene_settle(scene);
    assert_string_equal(scene_removals(scene, outcome), "Preemption@0!");
    assert_string_equal(outcome->removed.items[0].detail, "by default/urgent");
    assert_string_equal(outcome->pods.items[0].pod->node, "n1");
}

TEST(the_scheduler_alone_removes_nothing)
{
    g_autoptr(Scene) scene = scene_new(FULL_NODES URGENT_POD WORKLOAD("Deployment", "", ASKS("1")), true);
    const Outcome *outcome = scene_settle(scene);
    assert_int_equal(outcome->removed.n, 0);
    assert_int_equal(outcome->pods.n, 1);
    assert_int_equal(outcome->pods.items[0].decision, DECISION_PREEMPT);
}

TEST(a_pod_whose_owner_is_absent_is_replaced_from_its_own_spec)
{
    g_autoptr(Scene) scene = scene_new(
        NODE("n3", "c", EVICTING) POD("name: r" OWNED("ReplicaSet", "rs"), "nodeName: n3, " ASKS("1"), "phase: Running")
            POD("name: s-0" OWNED("StatefulSet", "s"), "nodeName: n3, " ASKS("1"),
                "phase: Running") POD("name: d" OWNED("DaemonSet", "ds"), "nodeName: n3, " ASKS("1"), "phase: Running")
                POD("name: w" OWNED("Widget", "w"), "nodeName: n3, " TOLERATES_FOR("7") ASKS("1"), "phase: Running"),
        false);
    const Outcome *outcome = scene_settle(scene);
    assert_string_equal(scene_removals(scene, outcome),
                        "TaintEviction@0 TaintEviction@0 TaintEviction@0! TaintEviction@7!");
    assert_int_equal(outcome->scheduled, 2);
    assert_string_equal(outcome->pods.items[1].pod->meta.name, "s-0");
    assert_noted(outcome, "does not run its controller", false);
}

TEST(a_pinned_deployment_that_its_node_refuses_is_stopped_and_named)
{
    g_autoptr(Scene) full = scene_new(WORKLOAD("Deployment", "replicas: 2", "nodeName: n1, " ASKS("3")), false);
    const Outcome *outcome = scene_settle(full);
    assert_noted(outcome, "refused by node n1 (OutOfcpu", true);
    assert_string_equal(outcome->notes.items[0].subject, "default/Deployment/a");
    assert_string_equal(scene_removals(full, outcome), "NodeAdmission@0 NodeAdmission@0 NodeAdmission@0!");

    g_autoptr(Scene) tainted =
        scene_new(NODE("n3", "c", EVICTING) WORKLOAD("StatefulSet", "", "nodeName: n3, " ASKS("1")), false);
    assert_noted(scene_settle(tainted), "evicted by a taint from node n3 (k:NoExecute)", true);
    g_autoptr(Scene) missing = scene_new(WORKLOAD("ReplicaSet", "", "nodeName: n9, " ASKS("1")), false);
    assert_noted(scene_settle(missing), "deleted for naming node n9", true);
}

TEST(a_toleration_that_runs_out_again_and_again_is_a_loop)
{
    g_autoptr(Scene) scene =
        scene_new(NODE("n3", "c", EVICTING) WORKLOAD("DaemonSet", "", TOLERATES_FOR("60") ASKS("1")), false);
    assert_noted(scene_settle(scene), "never settles", true);
    g_autoptr(Scene) ownerless = scene_new(FULL_NODES NODE("n3", "c", EVICTING) POD("name: r" OWNED("ReplicaSet", "rs"),
                                                                                    TOLERATES_FOR("60") ASKS("3"), ""),
                                           false);
    assert_noted(scene_settle(ownerless), "never settles", true);
}

TEST(refusals_that_end_when_room_is_made_are_no_loop)
{
    g_autoptr(Scene) scene =
        scene_new(NODE("n3", "c", EVICTING) POD("name: p", "nodeName: n3, " TOLERATES_FOR("600") ASKS("3"), "")
                      WORKLOAD("Deployment", "", "nodeName: n3, tolerations: [{operator: Exists}], " ASKS("3")),
                  false);
    const Outcome *outcome = scene_settle(scene);
    assert_int_equal(outcome->notes.n, 0);
    assert_int_equal(outcome->workloads.items[0].ready, 1);
}

TEST(controllers_that_undo_each_other_are_stopped)
{
    /* Only a stored object can have a template that its own selector does not match. */
    g_autoptr(Scene) scene =
        scene_new("\n---\n{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: a, uid: u}, spec: {selector: "
                  "{matchLabels: {app: a}}, template: {metadata: {labels: {app: b}}, spec: {" ASKS("1m") "}}}}",
                  false);
    assert_noted(scene_settle(scene), "never settles", true);
}

TEST(a_refusal_is_the_reason_and_bad_news)
{
    g_autoptr(Scene) quota = scene_new(QUOTA("pods: '2'") WORKLOAD("Deployment", "replicas: 3", ASKS("1")), false);
    const Outcome *outcome = scene_settle(quota);
    assert_int_equal(outcome->scheduled, 2);
    assert_true(outcome_is_bad_news(outcome));
    assert_non_null(strstr(reason_of(outcome), "cannot create a pod: exceeded quota: q"));

    g_autoptr(Scene) class = scene_new(WORKLOAD("DaemonSet", "", "priorityClassName: absent, " ASKS("1")), false);
    assert_non_null(strstr(reason_of(scene_settle(class)), "absent"));
    g_autoptr(Scene) claim =
        scene_new(QUOTA("persistentvolumeclaims: '0'") WORKLOAD("StatefulSet", CLAIMS, ASKS("1")), false);
    assert_non_null(strstr(reason_of(scene_settle(claim)), "cannot create a claim"));
}

TEST(a_refused_pod_is_created_once_quota_frees_up)
{
    g_autoptr(Scene) scene = scene_new(QUOTA("pods: '1'") NODE("n3", "c", EVICTING)
                                           POD("name: p", "nodeName: n3, " TOLERATES_FOR("5") ASKS("1"), "")
                                               WORKLOAD("Deployment", "", ASKS("1")),
                                       false);
    assert_null(reason_of(scene_settle(scene)));
}

TEST(a_provisioned_volume_holds_its_pod_to_one_zone)
{
    g_autoptr(Scene) scene = scene_new(CLASS("WaitForFirstConsumer") WORKLOAD("StatefulSet", CLAIMS, ASKS("1")), false);
    const Outcome *outcome = scene_settle(scene);
    assert_noted(outcome, "stays in the zone", false);
    AUTO_UNREF const Object *node =
        test_object("{kind: Node, metadata: {name: %s}, spec: {" EVICTING "}}", outcome->pods.items[0].pod->node);
    world_put(scene->world, node);
    outcome = scene_settle(scene);
    assert_non_null(strstr(outcome->pods.items[0].message, "didn't match PersistentVolume's node affinity"));
}

TEST(an_immediate_class_provisions_only_with_a_sign_of_its_driver)
{
#define NEEDS_A_VOLUME CLASS("Immediate") WORKLOAD("StatefulSet", "replicas: 2, " CLAIMS, ASKS("1"))
    g_autoptr(Scene) without = scene_new(NEEDS_A_VOLUME, false);
    const Outcome *outcome = scene_settle(without);
    assert_noted(outcome, "nothing in the input shows that d.example.com runs", false);
    assert_string_equal(reason_of(outcome),
                        "1 pod is Pending, and 1 more is not created, as it starts its pods in order");
    g_autoptr(Scene) with = scene_new(
        NEEDS_A_VOLUME "\n---\n{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: d.example.com}}",
        false);
    assert_int_equal(scene_settle(with)->scheduled, 2);
}

TEST(what_is_not_run_is_noted)
{
    g_autoptr(Scene) scene = scene_new(
        POD("name: p", "schedulerName: other, " ASKS("1"),
            "") "\n---\n{apiVersion: batch/v1, kind: CronJob, metadata: {name: c}, spec: {schedule: '@daily', "
                "jobTemplate: {spec: {template: {spec: {restartPolicy: Never, " ASKS(
                    "1") "}}}}}}"
                         "\n---\n{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: h}, "
                         "spec: "
                         "{maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}}",
        false);
    const Outcome *outcome = scene_settle(scene);
    assert_noted(outcome, "cannot tell where", false);
    assert_noted(outcome, "does not run CronJobs", false);
    assert_noted(outcome, "from 1 to 9", false);
}

TEST(too_many_replicas_are_refused_before_any_is_made)
{
    g_autoptr(Scene) scene = scene_new(WORKLOAD("StatefulSet", "replicas: 2000000000", ASKS("1")), false);
    world_settle(scene->world);
    g_autoptr(GError) error = NULL;
    assert_null(outcome_new(scene->world, &scene->arena, &error));
    assert_non_null(strstr(error->message, "StatefulSet default/a asks for 2000000000"));
    assert_int_equal(catalog_all(world_catalog(scene->world), KIND_POD)->n, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_refuses_a_new_pod_and_keeps_a_running_one),
        cmocka_unit_test(a_node_refuses_another_os_that_the_scheduler_let_through),
        cmocka_unit_test(a_pod_on_a_missing_node_is_never_fine),
        cmocka_unit_test(a_terminating_pod_makes_room_unless_only_the_scheduler_runs),
        cmocka_unit_test(preemption_spares_the_pod_whose_budget_is_spent),
        cmocka_unit_test(the_scheduler_alone_removes_nothing),
        cmocka_unit_test(a_pod_whose_owner_is_absent_is_replaced_from_its_own_spec),
        cmocka_unit_test(a_pinned_deployment_that_its_node_refuses_is_stopped_and_named),
        cmocka_unit_test(a_toleration_that_runs_out_again_and_again_is_a_loop),
        cmocka_unit_test(refusals_that_end_when_room_is_made_are_no_loop),
        cmocka_unit_test(controllers_that_undo_each_other_are_stopped),
        cmocka_unit_test(a_refusal_is_the_reason_and_bad_news),
        cmocka_unit_test(a_refused_pod_is_created_once_quota_frees_up),
        cmocka_unit_test(a_provisioned_volume_holds_its_pod_to_one_zone),
        cmocka_unit_test(an_immediate_class_provisions_only_with_a_sign_of_its_driver),
        cmocka_unit_test(what_is_not_run_is_noted),
        cmocka_unit_test(too_many_replicas_are_refused_before_any_is_made),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
