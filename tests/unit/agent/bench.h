/* One simulated node before an API server that only stores pods, on a clock that the test moves.
 * Include it in one file of a program. */
#pragma once
#include <inttypes.h>

#include "agent/agent.h"
#include "agent/simulation/runtime.h"
#include "client/script.h"
#include "doc/patch.h"
#include "doc/writer.h"

#define ON_BENCH(test) cmocka_unit_test_setup_teardown(test, bench_begin, bench_end)

/* Every write of a pod since the last call, as "SECOND POD PHASE STATE...". A container's state is ready, running,
 * starting, exit=CODE or the reason that it waits with, and then #RESTARTS if it has any. */
#define expect_writes(...) \
    assert_string_equal(take_lines(bench.writes), join_lines((const char *[]){__VA_ARGS__, NULL}))
#define expect_no_writes() assert_string_equal(take_lines(bench.writes), "")

static struct {
    Recorder *recorder;
    Simulator *simulator;
    SimulatedRuntime runtime;
    Agency *agency;
    Agent *agent;
    const Object *node;
    Value *pods; /* By name. */
    int64_t version;
    int n_refusals; /* Of the next writes to pods. */
    Instant origin;
    GString *writes, *events;
} bench;

static inline const char *take_lines(GString *lines)
{
    const char *text = arena_strdup(&script.arena, lines->str);
    g_string_truncate(lines, 0);
    return text;
}

static inline const char *join_lines(const char *const *lines)
{
    const char *text = "";
    for (; *lines; lines++)
        text = arena_printf(&script.arena, "%s%s\n", text, *lines);
    return text;
}

static inline Value *bench_pod(const char *name)
{
    return value_get(bench.pods, name);
}

static inline const char *condition_field(const char *type, const char *field)
{
    return value_text_at(value_find(value_at(bench_pod("p"), "status.conditions"), "type", type), field);
}

/* An event, as "Reason: message", matches a pattern with stars. */
static inline bool was_told(const char *pattern)
{
    g_auto(GStrv) lines = g_strsplit(bench.events->str, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (g_pattern_match_simple(pattern, *line))
            return true;
    }
    return false;
}

static inline void expect_event(const char *pattern)
{
    if (!was_told(pattern))
        fail_msg("no event is \"%s\":\n%s", pattern, bench.events->str);
}

static inline void note_containers(const Value *statuses)
{
    VALUE_EACH (status, statuses) {
        const Value *state = value_get(status, "state");
        if (value_get(state, "terminated"))
            g_string_append_printf(bench.writes, " exit=%" PRId64,
                                   value_int(value_at(state, "terminated.exitCode"), -1));
        else
            g_string_append_printf(bench.writes, " %s",
                                   value_get(state, "waiting") ? value_text_at(state, "waiting.reason")
                                   : value_bool(value_get(status, "ready"), false)   ? "ready"
                                   : value_bool(value_get(status, "started"), false) ? "running"
                                                                                     : "starting");
        if (value_int(value_get(status, "restartCount"), 0) > 0)
            g_string_append_printf(bench.writes, "#%" PRId64, value_int(value_get(status, "restartCount"), 0));
    }
}

static inline void note_write(const char *name, const Value *status)
{
    g_string_append_printf(bench.writes, "%g %s %s", (double)(script_clock - bench.origin) / INSTANT_SECOND, name,
                           status ? value_text_at(status, "phase") : "deleted");
    note_containers(value_get(status, "initContainerStatuses"));
    note_containers(value_get(status, "containerStatuses"));
    g_string_append_c(bench.writes, '\n');
}

static inline Value *store_patched(const char *name, const Value *patch)
{
    Arena *arena = &script.arena;
    const Value *stored = bench_pod(name) ?: value_new(arena, VALUE_MAP);
    Value *pod = patch_strategic(arena, kind_resource(KIND_POD)->message, stored, patch, NULL);
    value_set_text(arena, value_get(pod, "metadata"), "resourceVersion",
                   arena_printf(arena, "%" PRId64, ++bench.version));
    return value_set(bench.pods, arena_strdup(arena, name), pod);
}

static inline void answer_with(Request *request, const Value *object)
{
    g_autoptr(GString) json = g_string_new(NULL);
    writer_json(json, object, JSON_COMPACT);
    script_head(request, 200, "Content-Type", "application/json");
    script_bytes(request, (Bytes){json->str, json->len});
    script_close(request, NULL);
}

static inline void serve_pod(Request *request, const char *name)
{
    const Value *pod = bench_pod(name);
    if (bench.n_refusals > 0) {
        bench.n_refusals--;
        script_answer(request, 500, "{'kind': 'Status', 'message': 'the disk is full'}");
    } else if (g_str_equal(request->method, "DELETE")) {
        assert_string_equal(value_text_at(script_body(request), "preconditions.uid"), name);
        note_write(name, NULL);
        answer_with(request, pod);
        agency_drop_pod(bench.agency, name);
        value_remove(bench.pods, name);
    } else {
        pod = store_patched(name, script_body(request));
        note_write(name, value_get(pod, "status"));
        answer_with(request, pod);
        agent_put_pod(bench.agent, pod);
    }
}

static inline void serve(void)
{
    while (script_count() > 0) {
        Request *request = script_take("*");
        const char *pod = strstr(request->target, "/pods/");
        if (pod) {
            pod += strlen("/pods/");
            serve_pod(request, arena_strndup(&script.arena, pod, strcspn(pod, "/?")));
        } else if (strstr(request->target, "/nodes/")) {
            answer_with(request, object_document(&script.arena, bench.node));
        } else {
            const Value *event = script_body(request);
            g_string_append_printf(bench.events, "%s: %s\n", value_text_at(event, "reason"),
                                   value_text_at(event, "message"));
            answer_with(request, event);
        }
    }
}

static inline void run_until(int second)
{
    for (serve(); script_clock < bench.origin + SECONDS(second); serve())
        script_clock += SECONDS(0.5);
}

/* Creates the pod, whose uid is its name, or patches it. */
static inline void put_pod(const char *name, const char *patch)
{
    if (!bench_pod(name))
        store_patched(name, test_value(&script.arena,
                                       "{apiVersion: v1, kind: Pod, status: {phase: Pending},"
                                       " metadata: {name: %s, uid: %s, namespace: default, generation: 1},"
                                       " spec: {nodeName: n1, containers: [{name: c, image: 'app:1'}]}}",
                                       name, name));
    agent_put_pod(bench.agent, store_patched(name, test_value(&script.arena, "%s", patch)));
}

/* The pod p. Both are the members of a YAML map. */
static inline void start(const char *annotations, const char *spec)
{
    put_pod("p", arena_printf(&script.arena, "{metadata: {annotations: {%s}}, spec: {%s}}", annotations, spec));
}

static inline void annotate(const char *annotations)
{
    start(annotations, "");
}

static inline void delete_with_grace(int seconds)
{
    put_pod("p", arena_printf(&script.arena, "{metadata: {deletionTimestamp: '%s', deletionGracePeriodSeconds: %d}}",
                              instant_format(&script.arena, script_clock + SECONDS(seconds)), seconds));
}

/* What the API server has. The agent hears of it only from show_node. */
static inline void store_node(const char *labels, const char *taints)
{
    object_unref(bench.node);
    bench.node = test_object("{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {%s}}, spec: {taints: [%s]},"
                             " status: {allocatable: {cpu: '2', memory: 1Gi, pods: '110'},"
                             " conditions: [{type: Ready, status: 'True'}]}}",
                             labels, taints);
}

static inline void show_node(void)
{
    agent_set_node(bench.agent, (const Node *)bench.node, "198.18.0.2");
}

/* A new process, which knows only what is stored. */
static inline void start_agent(void)
{
    bench.simulator = simulator_new(script.client);
    bench.runtime = simulated_runtime(bench.simulator);
    bench.agency = agency_new(script.client, bench.recorder, (Backoff){SECONDS(10), SECONDS(300)});
    bench.agent = agent_new(bench.agency, "n1", &bench.runtime.runtime);
    VALUE_EACH (pod, bench.pods)
        agent_put_pod(bench.agent, pod);
    show_node();
}

static inline void stop_agent(void)
{
    agent_free(bench.agent);
    agency_free(bench.agency);
    simulator_free(bench.simulator);
}

static inline int bench_begin(void **state)
{
    script_begin(state);
    memset(&bench, 0, sizeof bench);
    bench.recorder = recorder_new(script.client);
    bench.pods = value_new(&script.arena, VALUE_MAP);
    bench.origin = script_clock;
    bench.writes = g_string_new(NULL);
    bench.events = g_string_new(NULL);
    store_node("", "");
    start_agent();
    return 0;
}

static inline int bench_end(void **state)
{
    stop_agent();
    recorder_free(bench.recorder);
    object_unref(bench.node);
    g_string_free(bench.writes, true);
    g_string_free(bench.events, true);
    return script_end(state);
}
