/* A pod's life on a simulated node, second by second. */
#include "bench.h"

#define EXEC "exec: {command: [check]}"
#define MAIN(fields) "containers: [{name: c, " fields "}]"
#define SIDECAR(name, fields) "{name: " name ", image: 'proxy:1', restartPolicy: Always, " fields "}"
#define INIT(name) "{name: " name ", image: 'setup:1'}"

static const char *container_field(const char *path)
{
    return value_text_at(value_first(value_at(bench_pod("p"), "status.containerStatuses")), path);
}

/* Starting. */

TEST(a_healthy_pod_costs_one_write_and_then_nothing)
{
    start("", MAIN("readinessProbe: {" EXEC "}, livenessProbe: {" EXEC "}"));
    run_until(3600);
    expect_writes("0 p Running ready");
    assert_string_equal(bench.events->str, "Pulled: Container image \"app:1\" already present on machine\n"
                                           "Created: Created container: c\n"
                                           "Started: Started container c\n");
    assert_string_equal(value_text_at(bench_pod("p"), "status.podIP"), "10.244.0.2");
    assert_string_equal(value_text_at(bench_pod("p"), "status.hostIP"), "198.18.0.2");
    assert_string_equal(condition_field("Ready", "status"), "True");
}

TEST(a_pod_on_the_hosts_network_has_its_address)
{
    start("", "hostNetwork: true");
    run_until(0);
    assert_string_equal(value_text_at(bench_pod("p"), "status.podIP"), "198.18.0.2");
}

TEST(a_pod_is_pending_through_its_pull)
{
    start("berth/pull-time: 7s", "");
    run_until(60);
    expect_writes("0 p Pending ContainerCreating", "7 p Running ready");
    expect_event("Pulled: Successfully pulled image \"app:1\" in 7s*");
}

TEST(a_failed_pull_backs_off_until_it_is_mended)
{
    start("berth/fail-pull: 'true'", "");
    run_until(32);
    annotate("berth/fail-pull: null");
    run_until(33);
    expect_writes("0 p Pending ErrImagePull", "5 p Pending ImagePullBackOff", "10 p Pending ErrImagePull",
                  "15 p Pending ImagePullBackOff", "30 p Pending ErrImagePull", "32 p Running ready");
    expect_event("BackOff: Back-off pulling image \"app:1\"");
}

TEST(an_absent_image_is_not_pulled_against_the_policy)
{
    start("berth/pull-time: 1s", MAIN("imagePullPolicy: Never"));
    run_until(60);
    expect_writes("0 p Pending ErrImageNeverPull");
}

TEST(a_new_image_restarts_its_container_whatever_the_policy)
{
    start("", "restartPolicy: Never");
    run_until(5);
    put_pod("p", "{metadata: {generation: 2}, spec: {" MAIN("image: 'app:2'") "}}");
    run_until(60);
    expect_writes("0 p Running ready", "5 p Running ready#1");
    assert_string_equal(container_field("image"), "app:2");
    expect_event("Killing: Container c definition changed, will be restarted");
}

/* Restarts. */

TEST(the_wait_doubles_from_ten_seconds_to_five_minutes)
{
    start("berth/exit-after: 1s, berth/exit-code: '1'", "");
    run_until(620);
    expect_writes("0 p Running ready", "1 p Running ready#1", "2 p Running CrashLoopBackOff#1", "12 p Running ready#2",
                  "13 p Running CrashLoopBackOff#2", "33 p Running ready#3", "34 p Running CrashLoopBackOff#3",
                  "74 p Running ready#4", "75 p Running CrashLoopBackOff#4", "155 p Running ready#5",
                  "156 p Running CrashLoopBackOff#5", "316 p Running ready#6", "317 p Running CrashLoopBackOff#6",
                  "617 p Running ready#7", "618 p Running CrashLoopBackOff#7");
    assert_string_equal(container_field("state.waiting.message"),
                        "back-off 5m0s restarting failed container=c pod=p_default(p)");
    assert_string_equal(container_field("lastState.terminated.reason"), "Error");
    expect_event("BackOff: Back-off restarting failed container c in pod p_default(p)");
}

TEST(a_long_run_ends_the_back_off)
{
    start("berth/exit-after: 11m", "");
    run_until(2000);
    expect_writes("0 p Running ready", "660 p Running ready#1", "1320 p Running ready#2", "1980 p Running ready#3");
}

TEST(each_policy_restarts_after_the_right_exits)
{
    static const struct {
        const char *policy, *code, *then;
    } cases[] = {
        {"Always", "0", "Running ready#1"},     {"Always", "3", "Running ready#1"},
        {"OnFailure", "0", "Succeeded exit=0"}, {"OnFailure", "3", "Running ready#1"},
        {"Never", "0", "Succeeded exit=0"},     {"Never", "3", "Failed exit=3"},
    };
    for (int i = 0; i < (int)G_N_ELEMENTS(cases); i++) {
        Arena *arena = &script.arena;
        start(arena_printf(arena, "berth/exit-code: '%s'", cases[i].code),
              arena_printf(arena, "restartPolicy: %s", cases[i].policy));
        run_until(i + 1);
        expect_writes(arena_printf(arena, "%d p Running ready", i),
                      arena_printf(arena, "%d p %s", i + 1, cases[i].then));
        agency_drop_pod(bench.agency, "p");
        value_remove(bench.pods, "p");
    }
}

TEST(a_pod_runs_while_any_container_does)
{
    start("berth/exit-after: 9s, berth/exit-after.d: 2s, berth/exit-code.d: '1'",
          "restartPolicy: Never, containers: [{name: c}, {name: d, image: 'app:1'}]");
    run_until(60);
    expect_writes("0 p Running ready ready", "2 p Running ready exit=1", "9 p Failed exit=0 exit=1");
    assert_string_equal(condition_field("Ready", "reason"), "PodFailed");
}

TEST(the_pod_of_a_job_finishes_by_itself)
{
    put_pod("p", "{metadata: {ownerReferences: [{kind: Job, name: j, uid: j}]}, spec: {restartPolicy: Never}}");
    run_until(60);
    expect_writes("0 p Running ready", "5 p Succeeded exit=0");
    assert_string_equal(condition_field("Ready", "reason"), "PodCompleted");
}

TEST(a_helm_hook_finishes_by_itself)
{
    put_pod("p", "{metadata: {annotations: {helm.sh/hook: test}}, spec: {restartPolicy: Never}}");
    run_until(60);
    expect_writes("0 p Running ready", "5 p Succeeded exit=0");
    assert_string_equal(condition_field("Ready", "reason"), "PodCompleted");
}

TEST(a_deadline_fails_the_pod)
{
    start("", "activeDeadlineSeconds: 20");
    run_until(60);
    expect_writes("0 p Running ready", "20 p Failed exit=0");
    assert_string_equal(value_text_at(bench_pod("p"), "status.reason"), "DeadlineExceeded");
}

/* Init containers and sidecars. */

TEST(init_containers_run_in_order)
{
    start("berth/exit-after.a: 3s, berth/exit-after.b: 4s", "initContainers: [" INIT("a") ", " INIT("b") "]");
    run_until(4);
    assert_string_equal(condition_field("Initialized", "message"), "containers with incomplete status: [b]");
    run_until(60);
    expect_writes("0 p Pending running PodInitializing PodInitializing", "3 p Pending exit=0 running PodInitializing",
                  "7 p Running exit=0 exit=0 ready");
}

TEST(a_failed_init_container_is_tried_again)
{
    start("berth/exit-code.a: '2'", "initContainers: [" INIT("a") "]");
    run_until(15);
    annotate("berth/exit-code.a: null");
    run_until(60);
    expect_writes("0 p Pending CrashLoopBackOff#1 PodInitializing", "10 p Pending CrashLoopBackOff#2 PodInitializing",
                  "15 p Running exit=0#3 ready");
}

TEST(a_failed_init_container_fails_a_pod_that_never_restarts)
{
    start("berth/exit-code.a: '2'", "restartPolicy: Never, initContainers: [" INIT("a") "]");
    run_until(60);
    expect_writes("0 p Failed exit=2 PodInitializing");
}

TEST(a_sidecar_starts_first_and_does_not_keep_the_pod_alive)
{
    start("berth/warm-up.s: 3s, berth/exit-after: 10s",
          "restartPolicy: Never, initContainers: [" SIDECAR("s", "startupProbe: {periodSeconds: 2, " EXEC "}") "]");
    run_until(60);
    expect_writes("0 p Pending starting PodInitializing", "4 p Running ready ready", "14 p Succeeded exit=0 exit=0");
}

TEST(a_sidecar_restarts_whatever_the_policy)
{
    start("berth/exit-after.s: 20s", "restartPolicy: Never, initContainers: [" SIDECAR("s", "") "]");
    run_until(55);
    expect_writes("0 p Running ready ready", "20 p Running ready#1 ready", "40 p Running CrashLoopBackOff#1 ready",
                  "50 p Running ready#2 ready");
}

TEST(sidecars_stop_last_and_in_reverse_order)
{
    start("berth/stop-time: 3s, berth/stop-time.s: 3s, berth/stop-time.t: 3s",
          "initContainers: [" SIDECAR("s", "") ", " SIDECAR("t", "") "]");
    run_until(1);
    delete_with_grace(30);
    run_until(60);
    expect_writes("0 p Running ready ready ready", "4 p Running ready ready exit=0", "7 p Running ready exit=0 exit=0",
                  "10 p Succeeded exit=0 exit=0 exit=0", "10 p deleted");
}

TEST(a_sidecars_pre_stop_hook_does_not_wait_for_its_turn)
{
    start("berth/stop-time.c: 8s", "initContainers: [" SIDECAR("s", "lifecycle: {preStop: {sleep: {seconds: 5}}}") "]");
    run_until(1);
    delete_with_grace(30);
    run_until(60);
    expect_writes("0 p Running ready ready", "9 p Succeeded exit=0 exit=0", "9 p deleted");
}

/* Probes. */

TEST(three_failures_of_liveness_kill)
{
    start("berth/fail-probe: liveness, berth/fail-probe-after: 30s",
          MAIN("livenessProbe: {periodSeconds: 5, " EXEC "}"));
    run_until(145);
    expect_writes("0 p Running ready", "40 p Running ready#1", "80 p Running ready#2", "120 p Running ready#3");
    expect_event("Killing: Container c failed liveness probe, will be restarted");
}

TEST(two_quick_kills_come_before_the_first_back_off)
{
    start("berth/fail-probe: liveness", MAIN("livenessProbe: {periodSeconds: 2, " EXEC "}"));
    run_until(30);
    expect_writes("0 p Running ready", "6 p Running ready#1", "12 p Running ready#2", "18 p Running CrashLoopBackOff#2",
                  "28 p Running ready#3");
}

TEST(liveness_fails_a_pod_that_never_restarts)
{
    start(
        "berth/fail-probe: liveness, berth/stop-time: never",
        "restartPolicy: Never, " MAIN("livenessProbe: {periodSeconds: 2, terminationGracePeriodSeconds: 4, " EXEC "}"));
    run_until(60);
    expect_writes("0 p Running ready", "10 p Failed exit=137");
    expect_event("Killing: Stopping container c");
}

TEST(readiness_follows_both_thresholds_and_restarts_nothing)
{
    start("", MAIN("readinessProbe: {periodSeconds: 2, successThreshold: 2, " EXEC "}"));
    run_until(11);
    annotate("berth/fail-probe: readiness");
    run_until(21);
    assert_string_equal(condition_field("Ready", "message"), "containers with unready status: [c]");
    annotate("berth/fail-probe: null");
    run_until(60);
    expect_writes("0 p Running running", "2 p Running ready", "16 p Running running", "24 p Running ready");
}

TEST(a_probe_waits_out_its_initial_delay)
{
    start("", MAIN("readinessProbe: {initialDelaySeconds: 15, periodSeconds: 5, " EXEC "}"));
    run_until(60);
    expect_writes("0 p Running running", "15 p Running ready");
}

#define SLOW_STARTER \
    MAIN("startupProbe: {failureThreshold: 30, " EXEC "}, livenessProbe: {failureThreshold: 1, " EXEC "}," \
         " readinessProbe: {" EXEC "}")

TEST(a_startup_probe_holds_back_the_others)
{
    start("berth/warm-up: 295s", SLOW_STARTER);
    run_until(400);
    expect_writes("0 p Running starting", "300 p Running ready");
    assert_false(was_told("Unhealthy: Liveness*") || was_told("Unhealthy: Readiness*"));
}

TEST(a_startup_probe_kills_when_its_time_is_up)
{
    start("berth/warm-up: 305s", SLOW_STARTER);
    run_until(400);
    expect_writes("0 p Running starting", "300 p Running starting#1");
    expect_event("Killing: Container c failed startup probe, will be restarted");
}

TEST(a_slow_answer_is_a_failure)
{
    start("berth/probe-time: 1s", MAIN("readinessProbe: {timeoutSeconds: 2, failureThreshold: 1, " EXEC "}"));
    run_until(5);
    annotate("berth/probe-time: never");
    run_until(60);
    expect_writes("0 p Running running", "1 p Running ready", "12 p Running running");
    expect_event("Unhealthy: Readiness probe failed: timed out after 2s*");
}

TEST(an_unknown_result_changes_nothing)
{
    start("berth/break-probe: 'liveness, readiness'", MAIN("livenessProbe: {" EXEC "}, readinessProbe: {" EXEC "}"));
    run_until(120);
    expect_writes("0 p Running running");
    expect_event("Unhealthy: Liveness probe errored and resulted in unknown state: *");
}

TEST(a_readiness_gate_holds_back_ready)
{
    start("", "readinessGates: [{conditionType: example.com/open}]");
    run_until(1);
    assert_string_equal(condition_field("Ready", "reason"), "ReadinessGatesNotReady");
    assert_string_equal(condition_field("ContainersReady", "status"), "True");
    put_pod("p", "{status: {conditions: [{type: example.com/open, status: 'True'}]}}");
    run_until(2);
    assert_string_equal(condition_field("Ready", "status"), "True");
    assert_string_equal(condition_field("Ready", "reason"), "");
    assert_string_equal(condition_field("example.com/open", "status"), "True");
}

/* Deletion. */

static void delete_after_a_second(const char *annotations, const char *spec, int grace)
{
    start(annotations, spec);
    run_until(1);
    take_lines(bench.writes);
    delete_with_grace(grace);
}

TEST(a_container_that_obeys_sigterm_goes_at_once)
{
    delete_after_a_second("", "", 8);
    run_until(60);
    expect_writes("1 p Succeeded exit=0", "1 p deleted");
    expect_event("Killing: Stopping container c");
}

TEST(a_container_that_ignores_sigterm_is_killed_after_its_grace)
{
    delete_after_a_second("berth/stop-time: never", "", 8);
    run_until(60);
    expect_writes("9 p Failed exit=137", "9 p deleted");
}

TEST(a_second_deletion_shortens_the_grace)
{
    delete_after_a_second("berth/stop-time: 20s", "", 30);
    run_until(5);
    delete_with_grace(3);
    run_until(60);
    expect_writes("8 p Failed exit=137", "8 p deleted");
}

TEST(a_pre_stop_hook_puts_off_sigterm)
{
    delete_after_a_second("", MAIN("lifecycle: {preStop: {sleep: {seconds: 5}}}"), 30);
    run_until(60);
    expect_writes("6 p Succeeded exit=0", "6 p deleted");
}

TEST(a_hook_that_outlasts_the_grace_leaves_two_seconds)
{
    delete_after_a_second("berth/stop-time: never", MAIN("lifecycle: {preStop: {sleep: {seconds: 20}}}"), 4);
    run_until(60);
    expect_writes("7 p Failed exit=137", "7 p deleted");
    expect_event("FailedPreStopHook: PreStopHook failed");
}

TEST(work_that_is_cut_short_has_failed)
{
    delete_after_a_second("berth/exit-after: 1h", "restartPolicy: OnFailure", 30);
    run_until(60);
    expect_writes("1 p Failed exit=143", "1 p deleted");
}

TEST(a_pod_can_be_deleted_during_its_pull)
{
    delete_after_a_second("berth/pull-time: never", "", 30);
    run_until(60);
    expect_writes("1 p Failed exit=137", "1 p deleted");
    assert_string_equal(take_lines(bench.events), "Pulling: Pulling image \"app:1\"\n");
}

/* Annotations. */

TEST(a_bad_annotation_is_named_and_ignored)
{
    start("berth/exit-code: '256', berth/exit-after: soon, berth/warm-up: -1s, berth/fail-pull: 'yes',"
          " berth/exit-cod: '1', berth/exit-code.x: '1', berth/fail-probe: liveness, berth/break-probe: health,"
          " berth/http-status: '99', example.com/exit-code: '1'",
          "");
    run_until(60);
    expect_writes("0 p Running ready");
    static const char *const complaints[] = {
        "berth/exit-code: it takes a whole number from 0 to 255, not \"256\"",
        "berth/exit-after: it takes a duration such as 30s or 5m, or never, not \"soon\"",
        "berth/warm-up: it takes a duration such as 30s or 5m, not \"-1s\"",
        "berth/fail-pull: it takes true or false, not \"yes\"",
        "berth/exit-cod: did you mean berth/exit-code?",
        "berth/exit-code.x: the pod has no container \"x\"",
        "berth/fail-probe: there is no liveness probe to fail",
        "berth/break-probe: it takes one or more of startup,liveness,readiness, not \"health\"",
        "berth/http-status: it takes a whole number from 100 to 599, not \"99\"",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(complaints); i++)
        expect_event(arena_printf(&script.arena, "InvalidAnnotation: Ignoring the annotation %s", complaints[i]));
    assert_false(was_told("*example.com*"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BENCH(a_healthy_pod_costs_one_write_and_then_nothing),
        ON_BENCH(a_pod_on_the_hosts_network_has_its_address),
        ON_BENCH(a_pod_is_pending_through_its_pull),
        ON_BENCH(a_failed_pull_backs_off_until_it_is_mended),
        ON_BENCH(an_absent_image_is_not_pulled_against_the_policy),
        ON_BENCH(a_new_image_restarts_its_container_whatever_the_policy),
        ON_BENCH(the_wait_doubles_from_ten_seconds_to_five_minutes),
        ON_BENCH(a_long_run_ends_the_back_off),
        ON_BENCH(each_policy_restarts_after_the_right_exits),
        ON_BENCH(a_pod_runs_while_any_container_does),
        ON_BENCH(the_pod_of_a_job_finishes_by_itself),
        ON_BENCH(a_helm_hook_finishes_by_itself),
        ON_BENCH(a_deadline_fails_the_pod),
        ON_BENCH(init_containers_run_in_order),
        ON_BENCH(a_failed_init_container_is_tried_again),
        ON_BENCH(a_failed_init_container_fails_a_pod_that_never_restarts),
        ON_BENCH(a_sidecar_starts_first_and_does_not_keep_the_pod_alive),
        ON_BENCH(a_sidecar_restarts_whatever_the_policy),
        ON_BENCH(sidecars_stop_last_and_in_reverse_order),
        ON_BENCH(a_sidecars_pre_stop_hook_does_not_wait_for_its_turn),
        ON_BENCH(three_failures_of_liveness_kill),
        ON_BENCH(two_quick_kills_come_before_the_first_back_off),
        ON_BENCH(liveness_fails_a_pod_that_never_restarts),
        ON_BENCH(readiness_follows_both_thresholds_and_restarts_nothing),
        ON_BENCH(a_probe_waits_out_its_initial_delay),
        ON_BENCH(a_startup_probe_holds_back_the_others),
        ON_BENCH(a_startup_probe_kills_when_its_time_is_up),
        ON_BENCH(a_slow_answer_is_a_failure),
        ON_BENCH(an_unknown_result_changes_nothing),
        ON_BENCH(a_readiness_gate_holds_back_ready),
        ON_BENCH(a_container_that_obeys_sigterm_goes_at_once),
        ON_BENCH(a_container_that_ignores_sigterm_is_killed_after_its_grace),
        ON_BENCH(a_second_deletion_shortens_the_grace),
        ON_BENCH(a_pre_stop_hook_puts_off_sigterm),
        ON_BENCH(a_hook_that_outlasts_the_grace_leaves_two_seconds),
        ON_BENCH(work_that_is_cut_short_has_failed),
        ON_BENCH(a_pod_can_be_deleted_during_its_pull),
        ON_BENCH(a_bad_annotation_is_named_and_ignored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
