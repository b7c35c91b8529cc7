#include "support/stage.h"

#define NO_CPU "0/1 nodes are available: 1 Insufficient cpu."
#define NO_ROOM NO_CPU " no new claims to deallocate, preemption: 0/1 nodes are available: "
#define NO_VICTIMS NO_ROOM "1 No preemption victims found for incoming pod."
#define TERMINATING "deletionTimestamp: '2026-01-01T00:00:00Z'"
#define DISRUPTED "conditions: [{type: DisruptionTarget, status: 'True', reason: PreemptionByScheduler}]"
#define NOT_FOUND(plural) "{\"details\": {\"kind\": \"" plural "\"}}"
#define WITH_CLAIM(name) "volumes: [{name: v, persistentVolumeClaim: {claimName: " name "}}]"

#define assert_text(value, path, text) assert_string_equal(value_text_at(value, path), text)

static void put_node(Stage *stage, const char *name, int cpus, const char *spec)
{
    stage_put(stage,
              "{kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %s}}, spec: {%s},"
              " status: {allocatable: {cpu: '%d', pods: '1000'}}}",
              name, name, spec, cpus);
}

typedef struct {
    const char *metadata, *spec, *status;
} More;

static void put_pod_with(Stage *stage, const char *name, int cpus, More more)
{
    stage_put(stage,
              "{kind: Pod, metadata: {name: %s, generation: 1, %s}, status: {%s}, spec: {schedulerName: "
              "default-scheduler, containers: [{name: c, image: i, resources: {requests: {cpu: '%d'}}}], %s}}",
              name, more.metadata ? more.metadata : "", more.status ? more.status : "", cpus,
              more.spec ? more.spec : "");
}

#define put_pod(stage, name, cpus, ...) put_pod_with(stage, name, cpus, (More){__VA_ARGS__})

/* With the node n1. */
static Stage *leading(int cpus)
{
    Stage *stage = stage_new();
    scheduler_lead(stage_scheduler(stage), NULL);
    put_node(stage, "n1", cpus, "");
    return stage;
}

static const Value *condition_in(const Asked *patch)
{
    return value_first(value_at(patch->body, "status.conditions"));
}

static int64_t version_in(const Asked *asked)
{
    return g_ascii_strtoll(value_text_at(asked->body, "metadata.resourceVersion"), NULL, 10);
}

/* Binding. */

TEST(binds_by_priority_and_only_once_it_leads)
{
    g_autoptr(Stage) stage = stage_new();
    put_node(stage, "n1", 1, "");
    put_pod(stage, "plain", 1, 0);
    put_pod(stage, "urgent", 1, .spec = "priority: 5");
    int64_t version = stage_version(stage);
    assert_int_equal(stage_count(stage, ""), 0);

    scheduler_lead(stage_scheduler(stage), NULL);
    const Asked *binding = stage_expect(stage, "POST pods/urgent/binding");
    assert_text(binding->body, "target.name", "n1");
    assert_text(binding->body, "metadata.uid", "uid-urgent");
    assert_int_equal(version_in(binding), version);
    assert_int_equal(stage_count_events(stage, "Scheduled"), 0);
    stage_answer(stage, binding, 201);
    assert_string_equal(stage_expect_event(stage, "urgent", "Scheduled"), "Successfully assigned default/urgent to n1");
    assert_string_equal(stage_expect_event(stage, "plain", "FailedScheduling"), NO_VICTIMS);
    stage_expect_metric(stage, "scheduler_cache_size{type=\"assumed_pods\"} 1");
    stage_expect_metric(stage,
                        "scheduler_unschedulable_pods{plugin=\"NodeResourcesFit\",profile=\"default-scheduler\"} 1");
    stage_expect_metric(stage, "scheduler_pod_scheduling_sli_duration_seconds_count{attempts=\"1\"} 1");
    stage_expect_metric(stage, "scheduler_framework_extension_point_duration_seconds_count{extension_point=\"Bind\","
                               "profile=\"default-scheduler\",status=\"Success\"} 1");
    put_pod(stage, "urgent", 1, .spec = "priority: 5, nodeName: n1");
    stage_expect_metric(stage, "scheduler_cache_size{type=\"assumed_pods\"} 0");
}

TEST(the_pods_of_other_schedulers_are_load_and_no_more)
{
    g_autoptr(Stage) stage = leading(1);
    for (int i = 0; i < 2; i++)
        stage_put(stage,
                  "{kind: Pod, metadata: {name: other-%d}, spec: {schedulerName: other, nodeName: '%s',"
                  " containers: [{resources: {requests: {cpu: '1'}}}]}}",
                  i, i ? "n1" : "");
    put_pod(stage, "ours", 1, 0);
    assert_text(condition_in(stage_expect(stage, "PATCH pods/ours/status")), "message", NO_VICTIMS);
    assert_int_equal(stage_count(stage, ""), 1);
}

TEST(decisions_keep_only_so_far_ahead_of_the_server)
{
    g_autoptr(Stage) stage = leading(1);
    for (int i = 0; i < 100; i++) {
        g_autofree char *name = g_strdup_printf("p%d", i);
        put_pod(stage, name, 0, 0);
    }
    stage_expect_metric(stage, "scheduler_pending_pods{queue=\"active\"} 36");
    assert_int_equal(stage_count(stage, "binding"), 64);
    stage_answer(stage, stage_expect(stage, "POST pods/p0/binding"), 201);
    stage_expect(stage, "POST pods/p64/binding");
    assert_int_equal(stage_count(stage, "binding"), 64);
}

TEST(a_refused_binding_gives_its_room_back_and_backs_off)
{
    g_autoptr(Stage) stage = leading(1);
    stage_config(stage)->first_backoff = stage_config(stage)->longest_backoff = 3600 * INSTANT_SECOND;
    put_pod(stage, "first", 1, 0);
    put_pod(stage, "second", 1, 0);
    const Asked *binding = stage_expect(stage, "POST pods/first/binding");
    stage_expect_event(stage, "second", "FailedScheduling");
    stage_answer(stage, binding, 403);
    const Value *condition = condition_in(stage_expect(stage, "PATCH pods/first/status"));
    assert_text(condition, "reason", "SchedulerError");
    assert_text(condition, "message", "running Bind plugin \"DefaultBinder\": said 403");
    stage_expect(stage, "POST pods/second/binding");
    stage_expect_metric(stage, "scheduler_pending_pods{queue=\"backoff\"} 1");
}

TEST(an_unbound_version_on_the_watch_frees_no_room_while_the_answer_is_out)
{
    g_autoptr(Stage) stage = leading(1);
    put_pod(stage, "first", 1, 0);
    const Asked *binding = stage_expect(stage, "POST pods/first/binding");
    put_pod(stage, "first", 1, .metadata = "annotations: {a: b}");
    put_pod(stage, "second", 1, 0);
    stage_expect(stage, "PATCH pods/second/status");
    stage_answer(stage, binding, 201);
    put_pod(stage, "first", 1, .metadata = "annotations: {a: c}");
    assert_int_equal(stage_count(stage, "binding"), 0);
}

TEST(a_binding_that_met_a_later_version_is_made_again_with_no_complaint)
{
    g_autoptr(Stage) stage = leading(1);
    put_pod(stage, "p", 1, 0);
    stage_answer(stage, stage_expect(stage, "POST pods/p/binding"), 409);
    put_pod(stage, "p", 1, .metadata = "labels: {a: b}");
    assert_int_equal(version_in(stage_expect(stage, "POST pods/p/binding")), stage_version(stage));
    assert_int_equal(stage_count_events(stage, "FailedScheduling"), 0);
}

TEST(a_binding_of_unknown_outcome_keeps_its_room_until_it_cannot_land)
{
    g_autoptr(Stage) stage = leading(1);
    put_pod(stage, "first", 1, 0);
    const Asked *binding = stage_expect(stage, "POST pods/first/binding");
    stage_answer(stage, binding, 0);
    put_pod(stage, "second", 1, .spec = "priority: 1, preemptionPolicy: Never");

    stage_answer(stage, stage_expect(stage, "PATCH pods/first/status"), 503);
    const Asked *fence = stage_expect(stage, "PATCH pods/first/status");
    assert_int_equal(version_in(fence), version_in(binding));
    assert_text(condition_in(fence), "reason", "SchedulerError");
    stage_answer(stage, fence, 200);
    assert_int_equal(stage_count(stage, "binding"), 0);

    put_pod(stage, "first", 1, 0);
    stage_expect(stage, "POST pods/second/binding");
}

TEST(a_binding_whose_answer_was_lost_counts_once_the_watch_shows_it)
{
    g_autoptr(Stage) stage = leading(2);
    put_pod(stage, "late", 1, 0);
    put_pod(stage, "early", 1, 0);
    const Asked *late = stage_expect(stage, "POST pods/late/binding");
    const Asked *early = stage_expect(stage, "POST pods/early/binding");
    put_pod(stage, "early", 1, .spec = "nodeName: n1");
    stage_answer(stage, early, 0);
    stage_answer(stage, late, 504);
    put_pod(stage, "late", 1, .spec = "nodeName: n1");
    assert_int_equal(stage_count_events(stage, "Scheduled"), 2);
    assert_int_equal(stage_count(stage, ""), 0);
}

TEST(a_namesake_owes_nothing_to_the_pod_that_it_replaced_mid_binding)
{
    g_autoptr(Stage) stage = leading(1);
    put_pod(stage, "p", 1, 0);
    const Asked *old = stage_expect(stage, "POST pods/p/binding");
    put_pod(stage, "p", 1, .metadata = "uid: new");
    assert_text(stage_expect(stage, "POST pods/p/binding")->body, "metadata.uid", "new");
    stage_answer(stage, old, 409);
    stage_expect_metric(stage, "scheduler_cache_size{type=\"assumed_pods\"} 1");
    stage_remove(stage, "Pod", "p");
    stage_expect_metric(stage, "scheduler_cache_size{type=\"pods\"} 0");
    assert_int_equal(stage_count(stage, "status"), 0);
}

TEST(a_pod_whose_namespace_is_gone_holds_no_room)
{
    g_autoptr(Stage) stage = leading(1);
    stage_config(stage)->first_backoff = stage_config(stage)->longest_backoff = 3600 * INSTANT_SECOND;
    put_pod(stage, "orphan", 1, 0);
    stage_answer_with(stage_expect(stage, "POST pods/orphan/binding"), 404, NOT_FOUND("namespaces"));
    stage_answer_with(stage_expect(stage, "PATCH pods/orphan/status"), 404, NOT_FOUND("namespaces"));
    put_pod(stage, "other", 1, 0);
    stage_expect(stage, "POST pods/other/binding");
}

TEST(a_pod_behind_a_broken_webhook_holds_no_room)
{
    const char *failure = "{\"message\": \"Internal error occurred: failed calling webhook\"}";
    g_autoptr(Stage) stage = leading(1);
    stage_config(stage)->first_backoff = stage_config(stage)->longest_backoff = 3600 * INSTANT_SECOND;
    put_pod(stage, "barred", 1, 0);
    stage_answer_with(stage_expect(stage, "POST pods/barred/binding"), 500, failure);
    stage_answer_with(stage_expect(stage, "PATCH pods/barred/status"), 500, failure);
    put_pod(stage, "other", 1, 0);
    stage_expect(stage, "POST pods/other/binding");
}

TEST(a_binding_to_a_node_that_goes_is_called_off)
{
    g_autoptr(Stage) stage = leading(1);
    put_pod(stage, "p", 1, 0);
    stage_expect(stage, "POST pods/p/binding");
    stage_remove(stage, "Node", "n1");
    put_node(stage, "n2", 1, "");
    assert_int_equal(stage_count(stage, "binding"), 0);
    stage_answer(stage, stage_expect(stage, "PATCH pods/p/status"), 200);
    put_pod(stage, "p", 1, 0);
    assert_text(stage_expect(stage, "POST pods/p/binding")->body, "target.name", "n2");
}

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

TEST(a_stop_waits_for_the_calls_under_way_and_starts_no_other)
{
    g_autoptr(Stage) stage = leading(2);
    put_pod(stage, "first", 1, 0);
    const Asked *binding = stage_expect(stage, "POST pods/first/binding");
    bool has_stopped = false;
    scheduler_stop(stage_scheduler(stage), set_flag, &has_stopped);
    put_pod(stage, "second", 1, 0);
    assert_int_equal(stage_count(stage, ""), 1);
    assert_false(has_stopped);
    stage_answer(stage, binding, 201);
    assert_int_equal(stage_count(stage, ""), 0);
    assert_true(has_stopped);
}

/* Waiting. */

#define ATTEMPTS "scheduler_schedule_attempts_total{profile=\"default-scheduler\",result=\"unschedulable\"} "
#define UNSCHEDULABLE \
    "conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, observedGeneration: 1," \
    " message: '" NO_VICTIMS "'}]"

TEST(only_a_change_that_can_help_wakes_a_pod_and_only_news_is_written)
{
    g_autoptr(Stage) stage = leading(1);
    put_pod(stage, "full", 1, .spec = "nodeName: n1");
    put_pod(stage, "small", 0, .spec = "nodeName: n1");
    put_pod(stage, "p", 1, 0);
    const Asked *patch = stage_expect(stage, "PATCH pods/p/status");
    assert_text(condition_in(patch), "reason", "Unschedulable");
    assert_int_equal(value_int(value_get(condition_in(patch), "observedGeneration"), 0), 1);
    assert_non_null(value_get(condition_in(patch), "lastTransitionTime"));
    stage_answer(stage, patch, 200);
    put_pod(stage, "p", 1, .status = UNSCHEDULABLE);

    put_node(stage, "n1", 1, "podCIDR: 10.0.0.0/24");
    put_pod(stage, "full", 1, .spec = "nodeName: n1", .status = "phase: Running");
    put_pod(stage, "more", 0, .spec = "nodeName: n1");
    stage_put(stage, "{kind: PersistentVolume, metadata: {name: v}}");
    stage_expect_metric(stage, ATTEMPTS "1");

    stage_remove(stage, "Pod", "small");
    stage_expect_metric(stage, ATTEMPTS "2");
    assert_int_equal(stage_count(stage, ""), 0);
    assert_int_equal(stage_count_events(stage, "FailedScheduling"), 1);

    put_node(stage, "n1", 1, "unschedulable: true");
    assert_null(value_get(condition_in(stage_expect(stage, "PATCH pods/p/status")), "lastTransitionTime"));
    stage_remove(stage, "Pod", "full");
    stage_expect_metric(stage, ATTEMPTS "3");
    put_node(stage, "n1", 1, "");
    stage_expect(stage, "POST pods/p/binding");
}

TEST(a_condition_that_met_a_later_version_is_written_on_that_one)
{
    g_autoptr(Stage) stage = leading(1);
    put_pod(stage, "p", 2, 0);
    stage_answer(stage, stage_expect(stage, "PATCH pods/p/status"), 409);
    assert_int_equal(stage_count(stage, ""), 0);
    put_pod(stage, "p", 2, .metadata = "annotations: {a: b}");
    assert_int_equal(version_in(stage_expect(stage, "PATCH pods/p/status")), stage_version(stage));
}

TEST(a_condition_that_failed_is_written_again_after_a_pause)
{
    g_autoptr(Stage) stage = leading(1);
    put_pod(stage, "p", 2, 0);
    const Asked *patch = stage_expect(stage, "PATCH pods/p/status");
    Duration failed = loop_uptime();
    stage_answer(stage, patch, 500);
    stage_expect(stage, "PATCH pods/p/status");
    assert_true(loop_uptime() - failed > INSTANT_SECOND / 2);
}

TEST(conditions_leave_the_server_to_the_bindings)
{
    g_autoptr(Stage) stage = leading(1);
    put_pod(stage, "fits", 1, 0);
    for (int i = 0; i < 10; i++) {
        g_autofree char *name = g_strdup_printf("p%d", i);
        put_pod(stage, name, 1, 0);
    }
    stage_expect_metric(stage, ATTEMPTS "10");
    assert_int_equal(stage_count(stage, "status"), 4);
    stage_answer(stage, stage_expect(stage, "POST pods/fits/binding"), 201);
    assert_int_equal(stage_count(stage, "status"), 10);
}

TEST(a_gated_pod_is_left_alone_and_one_with_resource_claims_is_told_why)
{
    g_autoptr(Stage) stage = leading(1);
    put_pod(stage, "gated", 1, .spec = "schedulingGates: [{name: wait}]");
    put_pod(stage, "claims", 1, .spec = "resourceClaims: [{name: gpu}]");
    assert_text(condition_in(stage_expect(stage, "PATCH pods/claims/status")), "message",
                "berth does not model dynamic resource allocation, and this pod has resourceClaims");
    stage_expect_metric(stage, "scheduler_pending_pods{queue=\"gated\"} 1");
    assert_int_equal(stage_count(stage, "gated"), 0);
    put_pod(stage, "gated", 1, 0);
    stage_expect(stage, "POST pods/gated/binding");
}

TEST(replicas_are_explained_once)
{
    g_autoptr(Stage) stage = leading(1);
    put_node(stage, "n1", 1, "taints: [{key: gpu, effect: NoSchedule}]");
    put_pod(stage, "a", 1, 0);
    put_pod(stage, "b", 1, 0);
    const char *note = stage_expect_event(stage, "a", "SchedulingExplained");
    assert_true(
        g_str_has_prefix(note, "One of 2 pods that wait alike. n1: taint gpu:NoSchedule is not tolerated. Fix: "));
    assert_int_equal(stage_count_events(stage, "SchedulingExplained"), 1);
    assert_int_equal(stage_count(stage, "binding"), 0);
}

/* Preemption. */

static void put_victim(Stage *stage, const char *name, const char *metadata, const char *status)
{
    put_pod(stage, name, 1, metadata, "nodeName: n1", status);
}

TEST(victims_are_marked_then_deleted_and_not_chosen_again_while_they_leave)
{
    g_autoptr(Stage) stage = leading(1);
    put_node(stage, "n1", 1, "");
    put_victim(stage, "low", NULL, NULL);
    put_pod(stage, "high", 1, .spec = "priority: 9");
    const Asked *nomination = stage_expect(stage, "PATCH pods/high/status");
    assert_text(nomination->body, "status.nominatedNodeName", "n1");
    assert_text(condition_in(nomination), "message", NO_CPU);
    const Asked *mark = stage_expect(stage, "PATCH pods/low/status");
    assert_text(condition_in(mark), "message", "default-scheduler: preempting to accommodate a higher priority pod");
    assert_int_equal(value_count(value_get(value_get(mark->body, "status"), "$setElementOrder/conditions")), 2);
    assert_int_equal(stage_count(stage, "DELETE"), 0);
    stage_answer(stage, nomination, 200);
    stage_answer(stage, mark, 200);
    const Asked *deletion = stage_expect(stage, "DELETE pods/low");
    assert_text(deletion->body, "preconditions.uid", "uid-low");
    assert_null(value_get(deletion->body, "gracePeriodSeconds"));
    stage_answer(stage, deletion, 200);
    assert_string_equal(stage_expect_event(stage, "low", "Preempted"), "Preempted by pod uid-high on node n1");

    put_node(stage, "n1", 1, "taints: [{key: a, effect: PreferNoSchedule}]");
    assert_int_equal(stage_count(stage, ""), 0);
    put_victim(stage, "low", TERMINATING, DISRUPTED);
    stage_expect_metric(stage, ATTEMPTS "2");
    assert_int_equal(stage_count(stage, "pods/low"), 0);

    put_pod(stage, "thief", 1, .spec = "priority: 9, preemptionPolicy: Never");
    stage_remove(stage, "Pod", "low");
    stage_expect(stage, "POST pods/high/binding");
    assert_int_equal(stage_count(stage, "binding"), 1);
    stage_expect_metric(stage, "scheduler_preemption_victims_count 1");
}

TEST(a_nominee_of_lower_priority_loses_its_nomination)
{
    g_autoptr(Stage) stage = leading(1);
    put_victim(stage, "low", TERMINATING, DISRUPTED);
    put_pod(stage, "middle", 1, .spec = "priority: 5", .status = "nominatedNodeName: n1");
    const Asked *kept = stage_expect(stage, "PATCH pods/middle/status");
    assert_null(value_member(value_get(kept->body, "status"), "nominatedNodeName"));
    stage_answer(stage, kept, 200);
    put_pod(stage, "middle", 1, .spec = "priority: 5", .status = "nominatedNodeName: n1");
    put_pod(stage, "high", 1, .spec = "priority: 9");
    const Asked *cleared = stage_expect(stage, "PATCH pods/middle/status");
    assert_true(value_is(value_member(value_get(cleared->body, "status"), "nominatedNodeName"), VALUE_NULL));
}

TEST(a_preemption_that_fails_midway_is_reported_and_taken_up_again)
{
    g_autoptr(Stage) stage = leading(2);
    put_victim(stage, "gone", NULL, NULL);
    put_victim(stage, "guarded", NULL, NULL);
    put_pod(stage, "high", 2, .spec = "priority: 9");
    stage_answer_with(stage_expect(stage, "PATCH pods/gone/status"), 404, NOT_FOUND("pods"));
    stage_remove(stage, "Pod", "gone");
    stage_answer(stage, stage_expect(stage, "PATCH pods/guarded/status"), 200);
    put_victim(stage, "guarded", NULL, DISRUPTED);
    stage_answer(stage, stage_expect(stage, "DELETE pods/guarded"), 403);
    stage_expect_metric(stage, "scheduler_schedule_attempts_total{profile=\"default-scheduler\",result=\"error\"} 1");
    stage_answer(stage, stage_expect(stage, "DELETE pods/guarded"), 200);
    stage_remove(stage, "Pod", "guarded");
    stage_expect(stage, "POST pods/high/binding");
    assert_int_equal(stage_count_events(stage, "Preempted"), 1);
}

TEST(a_victim_has_not_gone_because_a_proxy_says_404)
{
    g_autoptr(Stage) stage = leading(1);
    put_victim(stage, "low", NULL, NULL);
    put_pod(stage, "high", 1, .spec = "priority: 9");
    stage_answer(stage, stage_expect(stage, "PATCH pods/low/status"), 404);
    stage_answer(stage, stage_expect(stage, "PATCH pods/low/status"), 200);
    stage_expect(stage, "DELETE pods/low");
}

TEST(no_victim_is_deleted_for_a_pod_that_has_gone)
{
    g_autoptr(Stage) stage = leading(1);
    put_victim(stage, "low", NULL, NULL);
    put_pod(stage, "high", 1, .spec = "priority: 9");
    const Asked *mark = stage_expect(stage, "PATCH pods/low/status");
    stage_remove(stage, "Pod", "high");
    stage_answer(stage, mark, 200);
    assert_int_equal(stage_count(stage, ""), 0);
}

/* Volumes. */

static void put_claim(Stage *stage, const char *name, const char *annotations, const char *volume)
{
    stage_put(stage,
              "{kind: PersistentVolumeClaim, metadata: {name: %s, annotations: {%s}},"
              " spec: {storageClassName: late, volumeName: '%s'}}",
              name, annotations, volume);
}

static void put_volume(Stage *stage, const char *claim_reference)
{
    stage_put(stage,
              "{kind: PersistentVolume, metadata: {name: disk}, spec: {storageClassName: late, claimRef: {%s}},"
              " status: {phase: Available}}",
              claim_reference);
}

/* With the claims a and b. */
static Stage *with_storage(const char *provisioner)
{
    Stage *stage = leading(2);
    stage_put(stage, "{kind: StorageClass, metadata: {name: late}, provisioner: %s, volumeBindingMode: %s}",
              provisioner, "WaitForFirstConsumer");
    put_claim(stage, "a", "", "");
    put_claim(stage, "b", "", "");
    return stage;
}

#define SELECTED "volume.kubernetes.io/selected-node: n1"
#define COMPLETED "pv.kubernetes.io/bind-completed: 'yes'"
#define PRE_BIND "running PreBind plugin \"VolumeBinding\": "

TEST(a_volume_goes_to_one_claim_and_the_pod_is_bound_after_it)
{
    g_autoptr(Stage) stage = with_storage("kubernetes.io/no-provisioner");
    put_volume(stage, "");
    int64_t version = stage_version(stage);
    put_pod(stage, "first", 1, .spec = WITH_CLAIM("a"));
    put_pod(stage, "second", 1, .spec = WITH_CLAIM("b"));
    const Asked *patch = stage_expect(stage, "PATCH persistentvolumes/disk");
    assert_text(patch->body, "spec.claimRef.uid", "uid-a");
    assert_int_equal(version_in(patch), version);
    assert_non_null(
        strstr(stage_expect_event(stage, "second", "FailedScheduling"), "didn't find available persistent"));
    stage_answer(stage, patch, 200);
    put_volume(stage, "namespace: default, name: a, uid: uid-a");
    assert_int_equal(stage_count(stage, "binding"), 0);
    put_claim(stage, "a", COMPLETED, "disk");
    stage_expect(stage, "POST pods/first/binding");
}

TEST(a_volume_that_could_not_be_reserved_is_free_again)
{
    g_autoptr(Stage) stage = with_storage("kubernetes.io/no-provisioner");
    stage_config(stage)->first_backoff = stage_config(stage)->longest_backoff = 3600 * INSTANT_SECOND;
    put_volume(stage, "");
    put_pod(stage, "first", 1, .spec = WITH_CLAIM("a"));
    put_pod(stage, "second", 1, .spec = WITH_CLAIM("b"));
    stage_answer(stage, stage_expect(stage, "PATCH persistentvolumes/disk"), 500);
    assert_string_equal(stage_expect_event(stage, "first", "FailedScheduling"), PRE_BIND "said 500");
    assert_text(stage_expect(stage, "PATCH persistentvolumes/disk")->body, "spec.claimRef.name", "b");

    stage_remove(stage, "Pod", "second");
    put_pod(stage, "third", 1, .spec = WITH_CLAIM("a"));
    assert_text(stage_expect(stage, "PATCH persistentvolumes/disk")->body, "spec.claimRef.name", "a");
}

TEST(a_provisioner_that_gives_up_is_asked_again)
{
    g_autoptr(Stage) stage = with_storage("example.com/disks");
    put_pod(stage, "p", 1, .spec = WITH_CLAIM("a"));
    const Asked *patch = stage_expect(stage, "PATCH persistentvolumeclaims/a");
    assert_true(value_text_is(value_first(value_at(patch->body, "metadata.annotations")), "n1"));
    stage_answer(stage, patch, 200);
    put_claim(stage, "a", SELECTED, "");
    put_claim(stage, "a", "other: annotation", "");
    assert_string_equal(stage_expect_event(stage, "p", "FailedScheduling"),
                        PRE_BIND "binding volumes: provisioning failed for PVC \"a\"");

    stage_answer(stage, stage_expect(stage, "PATCH persistentvolumeclaims/a"), 200);
    put_claim(stage, "a", SELECTED ", " COMPLETED, "disk");
    put_volume(stage, "namespace: default, name: a, uid: uid-a");
    stage_expect(stage, "POST pods/p/binding");
}

TEST(the_wait_for_a_volume_ends_with_its_time_or_its_node)
{
    g_autoptr(Stage) stage = with_storage("example.com/disks");
    stage_config(stage)->first_backoff = stage_config(stage)->longest_backoff = 3600 * INSTANT_SECOND;
    put_pod(stage, "patient", 1, .spec = WITH_CLAIM("a"));
    stage_answer(stage, stage_expect(stage, "PATCH persistentvolumeclaims/a"), 200);
    stage_config(stage)->profiles.items[0].volume_timeout = INSTANT_SECOND / 10;
    put_pod(stage, "hasty", 1, .spec = WITH_CLAIM("a"));
    assert_string_equal(stage_expect_event(stage, "hasty", "FailedScheduling"),
                        PRE_BIND "binding volumes: context deadline exceeded");
    stage_remove(stage, "Node", "n1");
    assert_string_equal(stage_expect_event(stage, "patient", "FailedScheduling"),
                        PRE_BIND "binding volumes: failed to get node \"n1\": node \"n1\" not found");
    assert_int_equal(stage_count(stage, "persistentvolumeclaims"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(binds_by_priority_and_only_once_it_leads),
        cmocka_unit_test(the_pods_of_other_schedulers_are_load_and_no_more),
        cmocka_unit_test(decisions_keep_only_so_far_ahead_of_the_server),
        cmocka_unit_test(a_refused_binding_gives_its_room_back_and_backs_off),
        cmocka_unit_test(an_unbound_version_on_the_watch_frees_no_room_while_the_answer_is_out),
        cmocka_unit_test(a_binding_that_met_a_later_version_is_made_again_with_no_complaint),
        cmocka_unit_test(a_binding_of_unknown_outcome_keeps_its_room_until_it_cannot_land),
        cmocka_unit_test(a_binding_whose_answer_was_lost_counts_once_the_watch_shows_it),
        cmocka_unit_test(a_namesake_owes_nothing_to_the_pod_that_it_replaced_mid_binding),
        cmocka_unit_test(a_pod_whose_namespace_is_gone_holds_no_room),
        cmocka_unit_test(a_pod_behind_a_broken_webhook_holds_no_room),
        cmocka_unit_test(a_binding_to_a_node_that_goes_is_called_off),
        cmocka_unit_test(a_stop_waits_for_the_calls_under_way_and_starts_no_other),
        cmocka_unit_test(only_a_change_that_can_help_wakes_a_pod_and_only_news_is_written),
        cmocka_unit_test(a_condition_that_met_a_later_version_is_written_on_that_one),
        cmocka_unit_test(a_condition_that_failed_is_written_again_after_a_pause),
        cmocka_unit_test(conditions_leave_the_server_to_the_bindings),
        cmocka_unit_test(a_gated_pod_is_left_alone_and_one_with_resource_claims_is_told_why),
        cmocka_unit_test(replicas_are_explained_once),
        cmocka_unit_test(victims_are_marked_then_deleted_and_not_chosen_again_while_they_leave),
        cmocka_unit_test(a_nominee_of_lower_priority_loses_its_nomination),
        cmocka_unit_test(a_preemption_that_fails_midway_is_reported_and_taken_up_again),
        cmocka_unit_test(a_victim_has_not_gone_because_a_proxy_says_404),
        cmocka_unit_test(no_victim_is_deleted_for_a_pod_that_has_gone),
        cmocka_unit_test(a_volume_goes_to_one_claim_and_the_pod_is_bound_after_it),
        cmocka_unit_test(a_volume_that_could_not_be_reserved_is_free_again),
        cmocka_unit_test(a_provisioner_that_gives_up_is_asked_again),
        cmocka_unit_test(the_wait_for_a_volume_ends_with_its_time_or_its_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
