/* What a node's agent does around its pods' lives: admission, adoption, and writing to the API server. */
#include "bench.h"

#define WANTS_CPU(amount) "{spec: {containers: [{name: c, resources: {requests: {cpu: " amount "}}}]}}"
#define WANTS_PORT "{spec: {containers: [{name: c, ports: [{containerPort: 80, hostPort: 80, protocol: TCP}]}]}}"

static void expect_refusal(const char *name, const char *reason, const char *message)
{
    const Value *status = value_get(bench_pod(name), "status");
    assert_string_equal(value_text_at(status, "phase"), "Failed");
    assert_string_equal(value_text_at(status, "reason"), reason);
    assert_string_equal(value_text_at(status, "message"), arena_printf(&script.arena, "Pod was rejected: %s", message));
    assert_null(value_get(status, "conditions"));
    expect_event(arena_printf(&script.arena, "%s: %s", reason, message));
}

static void restart_agent(void)
{
    stop_agent();
    take_lines(bench.writes);
    take_lines(bench.events);
    start_agent();
}

/* Admission. */

TEST(a_node_refuses_a_pod_that_does_not_fit_beside_the_others)
{
    put_pod("a", WANTS_CPU("1500m"));
    put_pod("b", WANTS_CPU("'1'"));
    put_pod("c", WANTS_CPU("500m"));
    run_until(1);
    expect_writes("0 a Running ready", "0 c Running ready", "0 b Failed");
    expect_refusal("b", "OutOfcpu",
                   "Node didn't have enough resource: cpu, requested: 1000, used: 2000, capacity: 2000");
}

TEST(a_finished_pod_frees_its_room)
{
    start("berth/exit-after: 2s", "restartPolicy: Never, containers: [{name: c, resources: {requests: {cpu: '2'}}}]");
    run_until(3);
    put_pod("next", WANTS_CPU("'2'"));
    run_until(4);
    expect_writes("0 p Running ready", "2 p Succeeded exit=0", "3 next Running ready");
}

TEST(a_node_checks_selectors_and_ports)
{
    put_pod("picky", "{spec: {nodeSelector: {tier: a}}}");
    put_pod("first", WANTS_PORT);
    put_pod("second", WANTS_PORT);
    run_until(1);
    expect_refusal("picky", "NodeAffinity",
                   "Predicate NodeAffinity failed: node(s) didn't match Pod's node affinity/selector");
    expect_refusal("second", "NodePorts",
                   "Predicate NodePorts failed: node(s) didn't have free ports for the requested pod ports");
}

TEST(only_a_no_execute_taint_stops_a_pod_and_only_a_new_one)
{
    store_node("", "{key: k, effect: NoSchedule}");
    show_node();
    put_pod("old", "{}");
    run_until(1);
    store_node("", "{key: k, effect: NoExecute}");
    show_node();
    put_pod("tolerant", "{spec: {tolerations: [{key: k, operator: Exists}]}}");
    put_pod("new", "{}");
    run_until(60);
    expect_writes("0 old Running ready", "1 tolerant Running ready", "1 new Failed");
    expect_refusal("new", "TaintToleration",
                   "Predicate TaintToleration failed: node(s) had taints that the pod didn't tolerate");
}

TEST(a_pod_is_not_refused_for_a_change_that_the_watch_has_yet_to_bring)
{
    store_node("tier: a", "");
    start("", "nodeSelector: {tier: a}");
    run_until(1);
    expect_writes("0 p Running ready");
}

/* Adoption. */

TEST(a_restart_writes_nothing_and_gives_no_address_twice)
{
    start("", "initContainers: [{name: i, image: i}, {name: s, image: s, restartPolicy: Always}],"
              " containers: [{name: c, readinessProbe: {exec: {command: [check]}}}]");
    run_until(5);
    restart_agent();
    run_until(600);
    expect_no_writes();
    assert_string_equal(bench.events->str, "");
    put_pod("q", "{}");
    run_until(601);
    assert_string_equal(value_text_at(bench_pod("q"), "status.podIP"), "10.244.0.3");
}

TEST(a_crash_loop_keeps_its_count_and_its_pace)
{
    start("berth/exit-code: '1'", "");
    run_until(20);
    restart_agent();
    run_until(75);
    expect_writes("33 p Running ready#3", "34 p Running CrashLoopBackOff#3", "74 p Running ready#4",
                  "75 p Running CrashLoopBackOff#4");
}

TEST(work_goes_on_from_where_it_was)
{
    start("berth/exit-after.i: 10s, berth/exit-after: 10s",
          "restartPolicy: Never, initContainers: [{name: i, image: i}]");
    run_until(4);
    restart_agent();
    run_until(14);
    expect_writes("10 p Running exit=0 ready");
    restart_agent();
    run_until(30);
    expect_writes("20 p Succeeded exit=0 exit=0");
    restart_agent();
    run_until(60);
    expect_no_writes();
}

TEST(a_pod_that_was_deleted_meanwhile_is_stopped)
{
    start("", "");
    run_until(1);
    delete_with_grace(30);
    restart_agent();
    run_until(60);
    expect_writes("1 p Succeeded exit=0", "1 p deleted");
}

TEST(a_running_pod_is_not_admitted_again_but_takes_its_room)
{
    put_pod("p", WANTS_CPU("'2'"));
    run_until(1);
    store_node("", "{key: k, effect: NoExecute}");
    restart_agent();
    put_pod("q",
            "{spec: {tolerations: [{operator: Exists}], containers: [{name: c, resources: {requests: {cpu: 1m}}}]}}");
    run_until(60);
    expect_writes("1 q Failed");
}

TEST(a_real_pod_in_trouble_stays_so_until_it_is_annotated)
{
    put_pod("p", "{status: {phase: Running, podIP: 10.0.0.9, startTime: '2020-01-01T00:00:00Z', conditions: ["
                 " {type: Initialized, status: 'True'}, {type: Ready, status: 'False'},"
                 " {type: ContainersReady, status: 'False'}],"
                 " containerStatuses: [{name: c, image: 'app:1', containerID: 'containerd://1', restartCount: 7,"
                 " state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1,"
                 " startedAt: '2020-01-01T00:00:00Z', finishedAt: '2020-01-01T00:00:01Z'}}}]}}");
    run_until(600);
    expect_no_writes();
    annotate("berth/exit-after: never");
    run_until(601);
    expect_writes("600 p Running ready#8");
    assert_string_equal(value_text_at(bench_pod("p"), "status.podIP"), "10.0.0.9");
}

/* Reports. */

TEST(a_paused_agent_catches_up_when_it_resumes)
{
    start("", "");
    run_until(1);
    agent_set_paused(bench.agent, true);
    delete_with_grace(30);
    put_pod("q", "{}");
    run_until(100);
    expect_writes("0 p Running ready");
    agent_set_paused(bench.agent, false);
    run_until(101);
    expect_writes("100 p Succeeded exit=0", "100 q Running ready", "100 p deleted");
}

TEST(a_refused_write_is_tried_again)
{
    bench.n_refusals = 5;
    start("", "");
    run_until(60);
    assert_true(g_pattern_match_simple("* p Running ready\n", take_lines(bench.writes)));
    assert_int_equal(bench.version, 3);
}

TEST(a_status_that_someone_undoes_is_put_right_once_a_second)
{
    start("", "");
    for (int i = 0; i < 3; i++) {
        run_until(5);
        put_pod("p", "{status: {conditions: [{type: Ready, status: 'False'}]}}");
    }
    run_until(60);
    expect_writes("0 p Running ready", "5 p Running ready", "6 p Running ready");
    assert_string_equal(condition_field("Ready", "status"), "True");
}

TEST(a_pod_that_someone_else_has_ended_stays_ended)
{
    start("", "");
    run_until(1);
    put_pod("p", "{status: {phase: Failed}}");
    run_until(60);
    expect_writes("0 p Running ready");
}

TEST(a_node_runs_out_of_addresses_until_one_is_free)
{
    bench.runtime.pod_range = address_range_parse("10.1.0.0/30");
    put_pod("first", "{}");
    start("", "");
    run_until(5);
    agency_drop_pod(bench.agency, "first");
    run_until(60);
    expect_writes("0 first Running ready", "0 p Pending ContainerCreating", "7 p Running ready");
    expect_event("FailedCreatePodSandBox: *no IP addresses available*");
    assert_string_equal(value_text_at(bench_pod("p"), "status.podIP"), "10.1.0.2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BENCH(a_node_refuses_a_pod_that_does_not_fit_beside_the_others),
        ON_BENCH(a_finished_pod_frees_its_room),
        ON_BENCH(a_node_checks_selectors_and_ports),
        ON_BENCH(only_a_no_execute_taint_stops_a_pod_and_only_a_new_one),
        ON_BENCH(a_pod_is_not_refused_for_a_change_that_the_watch_has_yet_to_bring),
        ON_BENCH(a_restart_writes_nothing_and_gives_no_address_twice),
        ON_BENCH(a_crash_loop_keeps_its_count_and_its_pace),
        ON_BENCH(work_goes_on_from_where_it_was),
        ON_BENCH(a_pod_that_was_deleted_meanwhile_is_stopped),
        ON_BENCH(a_running_pod_is_not_admitted_again_but_takes_its_room),
        ON_BENCH(a_real_pod_in_trouble_stays_so_until_it_is_annotated),
        ON_BENCH(a_paused_agent_catches_up_when_it_resumes),
        ON_BENCH(a_refused_write_is_tried_again),
        ON_BENCH(a_status_that_someone_undoes_is_put_right_once_a_second),
        ON_BENCH(a_pod_that_someone_else_has_ended_stays_ended),
        ON_BENCH(a_node_runs_out_of_addresses_until_one_is_free),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
