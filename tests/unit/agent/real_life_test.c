/* What only a real runtime brings to a pod's life. The test plays the runtime, one piece of news at a time. */
#include "agent/life/fittings.h"
#include "agent/life/status.h"
#include "support/test.h"

#define SECONDS(n) ((Duration)((n)*INSTANT_SECOND))
#define STAGED(test) cmocka_unit_test_teardown(test, end)
#define RUNNING(name, more) "{name: " name ", containerID: " name "0, state: {running: {}}, " more "}"

static const Backoff backoff = {SECONDS(10), SECONDS(300)};
static const Instant origin = SECONDS(1700000000);

static Arena arena;
static Life *life;
static Turn turn;

static Value *make_pod(const char *spec, const char *status)
{
    return test_value(&arena, "{metadata: {name: p, namespace: n, uid: u}, spec: {%s}, status: {%s}}", spec, status);
}

static void begin(const char *spec, const char *status)
{
    turn = (Turn){&arena, origin};
    life = life_new(make_pod(spec, status), &backoff, turn.now);
    life_await_recount(life);
    fittings_begin(life, make_pod(spec, status));
    if (life_awaits_admission(life))
        life_admit(life, turn.now);
}

static int end(G_GNUC_UNUSED void **state)
{
    life_free(life);
    arena_clear(&arena);
    return 0;
}

/* What it then orders, as "VERB CONTAINER, ...". */
static const char *decide(void)
{
    static const char *const verbs[] = {"run", "wind up", "find", "pull", "start", "stop", "probe", "hook", "resize"};
    turn.orders = (Orders){0};
    life_decide(life, &turn);
    const char *text = "";
    SPAN_EACH (order, turn.orders) {
        const char *name = life_recipe(life)->containers.items[order->container].name;
        text = arena_printf(&arena, "%s%s%s %s", text, *text ? ", " : "", verbs[order->kind],
                            order->kind <= ORDER_STOP_SANDBOX ? "pod" : name);
    }
    return text;
}

static const char *hear(News news)
{
    life_hear(life, &news, &turn);
    return decide();
}

#define expect_after(orders, ...) assert_string_equal(hear((News){__VA_ARGS__}), orders)
#define expect_after_recount(orders, ...) expect_after(orders, NEWS_RECOUNT, .recount = &(Recount){__VA_ARGS__})
#define HISTORIES(...) \
    .containers = (RunHistory[3]) \
    { \
        __VA_ARGS__ \
    }

static const Value *status(void)
{
    return status_patch(&arena, life, &(StatusSummary){0}, (StatusNode){"10.0.0.1", true}, turn.now);
}

static const Value *container_status(const char *name, const char *path)
{
    return value_at(value_find(value_get(status(), "containerStatuses"), "name", name), path);
}

static const Value *condition(const char *type)
{
    return value_find(value_get(status(), "conditions"), "type", type);
}

static bool was_told(const char *reason)
{
    SPAN_EACH (notice, turn.notices) {
        if (g_str_equal(notice->reason, reason))
            return true;
    }
    return false;
}

static RunRecord live(const char *id, int32_t restarts)
{
    return (RunRecord){id, .image = "a:1", .started = origin - SECONDS(5), .restarts = restarts, .is_running = true};
}

static RunRecord ended(const char *id, int32_t restarts, int32_t exit_code)
{
    return (RunRecord){id, .image = "a:1", .finished = origin, .restarts = restarts, .exit_code = exit_code};
}

#define ONE(fields) "containers: [{name: c, image: 'a:1', " fields "}]"
#define INIT "initContainers: [{name: i, image: 'a:1'}], "
#define WAS_RUNNING(fields) "phase: Running, podIP: 10.1.0.2, containerStatuses: [" RUNNING("c", fields) "]"
#define READY_SANDBOX true, true, "10.1.0.2"

static void start_afresh(const char *spec, const char *finds)
{
    begin(spec, "");
    assert_string_equal(decide(), "");
    expect_after_recount("run pod", HISTORIES({{0}}));
    expect_after(finds, NEWS_SANDBOX, .id = "10.1.0.2");
}

/* Recounts. */

TEST(runs_that_were_never_reported_are_counted)
{
    begin(ONE(""), WAS_RUNNING(""));
    expect_after_recount("", READY_SANDBOX, HISTORIES({live("c2", 2), ended("c1", 1, 3)}));
    assert_int_equal(value_int(container_status("c", "restartCount"), 0), 2);
    assert_string_equal(value_text(container_status("c", "containerID")), "c2");
    assert_string_equal(value_text(container_status("c", "lastState.terminated.containerID")), "c1");
}

TEST(a_container_that_is_gone_has_failed)
{
    begin("restartPolicy: Never, " ONE(""), WAS_RUNNING(""));
    expect_after_recount("wind up pod", HISTORIES({{0}}));
    assert_string_equal(value_text_at(status(), "phase"), "Failed");
    assert_string_equal(value_text(container_status("c", "state.terminated.reason")), "ContainerStatusUnknown");
}

TEST(the_back_off_is_forgotten)
{
    begin(ONE(""), "phase: Running, containerStatuses: [{name: c, restartCount: 9, state: {waiting: {reason: "
                   "CrashLoopBackOff}}, lastState: {terminated: {containerID: c9, exitCode: 1}}}]");
    expect_after_recount("find c", READY_SANDBOX, HISTORIES({ended("c9", 9, 1)}));
    expect_after("start c", NEWS_IMAGE_FOUND);
    assert_int_equal(turn.orders.items[0].restarts, 10);
    expect_after("", NEWS_STARTED, .run.id = "c10");
    expect_after("", NEWS_EXITED, .run.exit_code = 1);
    assert_int_equal(turn.wake, origin + backoff.first);
}

TEST(an_image_that_changed_meanwhile_restarts_its_container)
{
    begin("containers: [{name: c, image: 'a:2'}]", WAS_RUNNING(""));
    expect_after_recount("stop c", READY_SANDBOX, HISTORIES({live("c0", 0)}));
}

TEST(what_is_left_of_a_finished_pod_is_stopped)
{
    begin(ONE(""), "phase: Failed");
    expect_after_recount("wind up pod", READY_SANDBOX, HISTORIES({live("c0", 0)}));
    assert_string_equal(decide(), "");
}

TEST(an_eviction_goes_on)
{
    begin(ONE(""), "reason: Evicted, message: low, " WAS_RUNNING(""));
    expect_after_recount("stop c", READY_SANDBOX, HISTORIES({live("c0", 0)}));
    expect_after("wind up pod", NEWS_EXITED);
    assert_true(turn.orders.items[0].frees_disk);
    assert_string_equal(value_text_at(status(), "phase"), "Failed");
}

/* Sandboxes. */

TEST(after_a_reboot_the_init_containers_run_again)
{
    begin(INIT ONE(""), WAS_RUNNING(""));
    expect_after_recount("run pod", true, HISTORIES({ended("i0", 0, 0)}, {ended("c0", 0, 255)}));
    assert_true(was_told("SandboxChanged"));
    expect_after("find i", NEWS_SANDBOX, .id = "10.1.0.3");
    assert_string_equal(value_text_at(condition("Initialized"), "status"), "True");
    expect_after("start i", NEWS_IMAGE_FOUND);
    expect_after("", NEWS_STARTED, .run.id = "i1");
    expect_after("find c", NEWS_EXITED);
}

TEST(an_init_container_of_an_older_sandbox_does_not_count)
{
    RunRecord init = ended("i0", 0, 0), main = ended("c0", 0, 137);
    init.is_of_older_sandbox = main.is_of_older_sandbox = true;
    begin(INIT ONE(""), WAS_RUNNING(""));
    expect_after_recount("find i", READY_SANDBOX, HISTORIES({init}, {main}));
}

TEST(the_nodes_address_in_a_status_does_not_mean_that_there_was_a_sandbox)
{
    begin("hostNetwork: true, " ONE(""), "phase: Pending, podIP: 10.0.0.1");
    expect_after_recount("run pod", HISTORIES({{0}}));
    assert_false(was_told("SandboxChanged"));
}

TEST(a_lost_sandbox_restarts_what_it_cut_short)
{
    begin("restartPolicy: OnFailure, containers: [{name: c, image: 'a:1'}, {name: d, image: 'a:1'}]", "");
    expect_after_recount("", READY_SANDBOX, HISTORIES({live("c0", 0)}, {ended("d0", 0, 0)}));
    expect_after("stop c", NEWS_SANDBOX_LOST);
    expect_after("run pod", NEWS_EXITED);
    expect_after("find c", NEWS_SANDBOX, .id = "10.1.0.3");
}

TEST(a_lost_sandbox_ends_a_pod_that_never_restarts)
{
    begin("restartPolicy: Never, " ONE(""), WAS_RUNNING(""));
    expect_after_recount("", READY_SANDBOX, HISTORIES({live("c0", 0)}));
    expect_after("stop c", NEWS_SANDBOX_LOST);
    expect_after("wind up pod", NEWS_EXITED, .run.exit_code = 143);
}

/* kube-apiserver lets no container leave an exit after which its pod's policy does not restart it. */

TEST(an_exit_that_the_node_will_undo_is_no_state)
{
    begin("restartPolicy: Never, containers: [{name: c, image: 'a:2'}]", WAS_RUNNING(""));
    expect_after_recount("stop c", READY_SANDBOX, HISTORIES({live("c0", 0)}));
    expect_after("find c", NEWS_EXITED);
    assert_string_equal(value_text(container_status("c", "state.waiting.reason")), "ContainerCreating");
    assert_string_equal(value_text(container_status("c", "lastState.terminated.reason")), "Completed");
    assert_string_equal(value_text(container_status("c", "image")), "a:1");
}

TEST(a_restart_that_was_due_outlasts_the_agent)
{
    begin("restartPolicy: Never, " ONE(""), "phase: Running, containerStatuses: [{name: c, state: {waiting: {reason: "
                                            "ContainerCreating}}, lastState: {terminated: {containerID: c0}}}]");
    expect_after_recount("find c", READY_SANDBOX, HISTORIES({ended("c0", 0, 0)}));
}

TEST(an_init_container_stays_completed_while_it_runs_again)
{
    begin("restartPolicy: OnFailure, " INIT ONE(""), WAS_RUNNING(""));
    expect_after_recount("run pod", true, HISTORIES({ended("i0", 0, 0)}, {ended("c0", 0, 255)}));
    expect_after("find i", NEWS_SANDBOX, .id = "10.1.0.3");
    assert_non_null(value_at(value_first(value_get(status(), "initContainerStatuses")), "state.terminated"));
    expect_after("start i", NEWS_IMAGE_FOUND);
    expect_after("", NEWS_STARTED, .run.id = "i1");
    assert_non_null(value_at(value_first(value_get(status(), "initContainerStatuses")), "state.terminated"));
}

/* Starts. */

TEST(a_post_start_hook_holds_back_its_container_and_the_next)
{
    start_afresh("containers: [{name: c, lifecycle: {postStart: {exec: {}}}}, {name: d}]", "find c, find d");
    expect_after("", NEWS_IMAGE_FOUND, 1);
    expect_after("start c", NEWS_IMAGE_FOUND);
    expect_after("hook c", NEWS_STARTED, .run.id = "c0");
    assert_string_equal(value_text(container_status("c", "state.waiting.reason")), "ContainerCreating");
    expect_after("start d", NEWS_HOOKED);
    assert_true(value_bool(container_status("c", "ready"), false));
}

TEST(a_start_error_is_a_crash_whose_wait_no_supply_shortens)
{
    start_afresh(ONE(""), "find c");
    for (int i = 0; i < 2; i++) {
        expect_after("start c", NEWS_IMAGE_FOUND);
        expect_after(i == 0 ? "find c" : "", NEWS_STARTED, .result = RESULT_FAILURE, .message = "no such file",
                     .run = ended("c", i, 128));
    }
    expect_after("", NEWS_SUPPLIED);
    assert_string_equal(value_text(container_status("c", "state.waiting.reason")), "CrashLoopBackOff");
    assert_int_equal(value_int(container_status("c", "lastState.terminated.exitCode"), 0), 128);
}

TEST(a_server_that_is_not_yet_listening_does_not_wait_a_period)
{
    start_afresh(ONE("readinessProbe: {periodSeconds: 60}"), "find c");
    expect_after("start c", NEWS_IMAGE_FOUND);
    expect_after("probe c", NEWS_STARTED, .run.id = "c0");
    static const double ticks[] = {0.125, 0.25, 0.5, 1, 2, 60};
    for (size_t i = 0; i < G_N_ELEMENTS(ticks); i++) {
        expect_after("", NEWS_PROBED, .probe = PROBE_READINESS, .result = RESULT_FAILURE, .message = "refused");
        assert_int_equal(turn.wake, origin + SECONDS(ticks[i]));
        assert_int_equal(was_told("Unhealthy"), ticks[i] > 1);
        turn.now = turn.wake;
        assert_string_equal(decide(), "probe c");
    }
}

/* Resizes. */

#define SIZED(cpu, memory) \
    ONE("resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}], resources: {limits: {cpu: " cpu \
        ", memory: " memory "}}")

static const Value *ask_for(const char *spec)
{
    begin(SIZED("1m", "1Gi"), WAS_RUNNING(""));
    expect_after_recount("", READY_SANDBOX, HISTORIES({live("c0", 0)}));
    assert_null(fittings_request(life, &arena));
    assert_true(life_update(life, make_pod(spec, "")));
    assert_string_equal(decide(), "");
    return fittings_request(life, &arena);
}

TEST(a_resize_that_is_withheld_does_not_reach_the_runtime)
{
    const Value *request = ask_for(SIZED("2m", "1Gi"));
    fittings_withhold(life, false, "no room", &turn);
    assert_string_equal(value_text_at(condition("PodResizePending"), "reason"), "Deferred");
    assert_true(value_equal(value_get(fittings_as_granted(life, request, &arena), "spec"),
                            value_get(make_pod(SIZED("1m", "1Gi"), ""), "spec")));
    fittings_grant(life, request, &turn);
    assert_null(condition("PodResizePending"));
}

TEST(a_resize_is_tried_until_it_holds)
{
    const Value *request = ask_for(SIZED("2m", "1Gi"));
    fittings_grant(life, request, &turn);
    assert_string_equal(decide(), "resize c");
    expect_after("", NEWS_RESIZED, .result = RESULT_FAILURE, .message = "busy");
    assert_string_equal(value_text_at(condition("PodResizeInProgress"), "message"), "busy");
    assert_string_equal(value_text(container_status("c", "resources.limits.cpu")), "1m");
    turn.now = turn.wake;
    assert_string_equal(decide(), "resize c");
    expect_after("", NEWS_RESIZED);
    assert_null(condition("PodResizeInProgress"));
    assert_string_equal(value_text(container_status("c", "resources.limits.cpu")), "2m");
}

TEST(a_resize_restarts_where_the_policy_says_so)
{
    const Value *request = ask_for(SIZED("1m", "2Gi"));
    fittings_grant(life, request, &turn);
    assert_string_equal(decide(), "stop c");
    expect_after("find c", NEWS_EXITED);
    expect_after("start c", NEWS_IMAGE_FOUND);
    expect_after("", NEWS_STARTED, .run.id = "c1");
    assert_string_equal(value_text(container_status("c", "resources.limits.memory")), "2Gi");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(runs_that_were_never_reported_are_counted),
        STAGED(a_container_that_is_gone_has_failed),
        STAGED(the_back_off_is_forgotten),
        STAGED(an_image_that_changed_meanwhile_restarts_its_container),
        STAGED(what_is_left_of_a_finished_pod_is_stopped),
        STAGED(an_eviction_goes_on),
        STAGED(after_a_reboot_the_init_containers_run_again),
        STAGED(an_init_container_of_an_older_sandbox_does_not_count),
        STAGED(the_nodes_address_in_a_status_does_not_mean_that_there_was_a_sandbox),
        STAGED(a_lost_sandbox_restarts_what_it_cut_short),
        STAGED(a_lost_sandbox_ends_a_pod_that_never_restarts),
        STAGED(an_exit_that_the_node_will_undo_is_no_state),
        STAGED(a_restart_that_was_due_outlasts_the_agent),
        STAGED(an_init_container_stays_completed_while_it_runs_again),
        STAGED(a_post_start_hook_holds_back_its_container_and_the_next),
        STAGED(a_start_error_is_a_crash_whose_wait_no_supply_shortens),
        STAGED(a_server_that_is_not_yet_listening_does_not_wait_a_period),
        STAGED(a_resize_that_is_withheld_does_not_reach_the_runtime),
        STAGED(a_resize_is_tried_until_it_holds),
        STAGED(a_resize_restarts_where_the_policy_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
