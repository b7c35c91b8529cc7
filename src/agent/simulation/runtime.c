/* An order notes what was asked for and when. advance then gives all the news that is due, and waits for the rest. */
#include "agent/simulation/runtime.h"

#include <inttypes.h>

#include "agent/alarm.h"
#include "agent/simulation/script.h"
#include "agent/simulation/supplies.h"
#include "base/hash.h"

#define SHARED_POD_RANGE "10.244.0.0/14"

enum { EXIT_KILLED = 137, EXIT_TERMINATED = 143 };

struct Simulator {
    Loop *loop;
    Addresses *addresses;
    AddressRange shared_range;
    Supplies *supplies;
    GHashTable *blocked; /* The boxes that wait for supplies. */
    Timer *recheck;
    uint64_t serial; /* Of container IDs. */
};

/* A container. Each instant is set while that thing is under way. */
typedef struct {
    Instant started, pull_began, stop_began, kill_at;
    Instant probed[PROBE_KINDS];
    bool wants_image, wants_start;
    bool is_foreign; /* A real runtime started it, so it runs on unless an annotation says otherwise. */
    bool is_stuck;   /* It was in trouble on a real node, and stays so until it is annotated or gets a new image. */
} Process;

typedef struct {
    SimulatedRuntime *runtime;
    const Recipe *recipe;
    NewsHandler *on_news;
    void *context;
    Symbol namespace;
    Symbol complaints; /* Not yet made, or NULL. */
    uint64_t annotations;
    Script *scripts;
    Timer *timer; /* Only while there is something to wait for. */
    Address address;
    bool wants_sandbox, is_up;
    Process processes[];
} Box;

/* One pass over a box. */
typedef struct {
    Box *box;
    Arena arena;
    Instant now, wake;
} Sweep;

static void tell(const Box *box, News news)
{
    box->on_news(box->context, &news);
}

static bool has_lasted(Sweep *sweep, Instant start, Duration length)
{
    Instant end = length == INSTANT_NEVER ? INSTANT_NEVER : start + length;
    if (end > sweep->now)
        sweep->wake = MIN(sweep->wake, end);
    return end <= sweep->now;
}

/* False while it cannot be said. Else *fault is NULL, or says what is missing. */
static bool check_needs(Sweep *sweep, Needs needs, const char **fault)
{
    Box *box = sweep->box;
    Simulator *simulator = box->runtime->simulator;
    *fault = NULL;
    if (needs.n == 0 || box->runtime->assumes_config)
        return true;
    bool is_known = supplies_are_known(simulator->supplies, needs);
    if (is_known)
        *fault = supplies_check(simulator->supplies, box->namespace, needs, &sweep->arena);
    if (!is_known || *fault)
        g_hash_table_add(simulator->blocked, box);
    return is_known;
}

static void advance_sandbox(Sweep *sweep)
{
    Box *box = sweep->box;
    SimulatedRuntime *runtime = box->runtime;
    const char *fault;
    if (!box->wants_sandbox || !check_needs(sweep, box->recipe->needs, &fault))
        return;
    box->wants_sandbox = false;
    if (fault) {
        tell(box, (News){NEWS_SANDBOX, .result = RESULT_FAILURE, .reason = "FailedMount", .message = fault});
        return;
    }
    if (!box->recipe->has_host_network && !box->address)
        box->address =
            addresses_take(runtime->simulator->addresses,
                           runtime->pod_range.size ? &runtime->pod_range : &runtime->simulator->shared_range);
    if (box->address || box->recipe->has_host_network)
        tell(box, (News){NEWS_SANDBOX, .id = box->address ? ADDRESS_TEXT(box->address) : NULL});
    else
        tell(box, (News){NEWS_SANDBOX, .result = RESULT_FAILURE, .reason = "FailedCreatePodSandBox",
                         .message = "Failed to create pod sandbox: no IP addresses available in the node's range"});
}

/* As long as a SHA-256, since tools cut real IDs to size. */
static const char *make_id(Arena *arena, const char *prefix, uint64_t seed)
{
    return arena_printf(arena, "%s%016" PRIx64 "%016" PRIx64 "%016" PRIx64 "%016" PRIx64, prefix, hash_mix(seed, 1),
                        hash_mix(seed, 2), hash_mix(seed, 3), hash_mix(seed, 4));
}

static void advance_image(Sweep *sweep, size_t i)
{
    Box *box = sweep->box;
    Process *process = &box->processes[i];
    const Script *script = &box->scripts[i];
    News news = {process->wants_image ? NEWS_IMAGE_FOUND : NEWS_IMAGE_PULLED, i};
    if (!process->wants_image && !(process->pull_began && has_lasted(sweep, process->pull_began, script->pull_time)))
        return;
    Symbol image = box->recipe->containers.items[i].image;
    news.id = make_id(&sweep->arena, "sha256:", hash_bytes(image, strlen(image)));
    if (script->fails_pull || (process->wants_image && script->pull_time)) {
        news.result = RESULT_FAILURE;
        news.message = "simulated by the annotation " ANNOTATION_FAIL_PULL;
    }
    process->wants_image = false;
    process->pull_began = INSTANT_UNSET;
    tell(box, news);
}

static void advance_start(Sweep *sweep, size_t i)
{
    Box *box = sweep->box;
    const char *fault;
    if (!box->processes[i].wants_start || !check_needs(sweep, box->recipe->containers.items[i].needs, &fault))
        return;
    box->processes[i] = (Process){.started = fault ? INSTANT_UNSET : sweep->now};
    if (fault)
        tell(box, (News){NEWS_STARTED, i, .result = RESULT_FAILURE, .reason = "CreateContainerConfigError",
                         .message = fault});
    else
        tell(box, (News){NEWS_STARTED, i,
                         .run.id = make_id(&sweep->arena, SIMULATED_SCHEME, box->runtime->simulator->serial++)});
}

static Result run_probe(Sweep *sweep, size_t i, ProbeKind kind, const char **output)
{
    const Box *box = sweep->box;
    return script_probe(&box->scripts[i], kind, &box->recipe->containers.items[i].probes[kind],
                        sweep->now - box->processes[i].started, &sweep->arena, output);
}

static void advance_probes(Sweep *sweep, size_t i)
{
    Box *box = sweep->box;
    Process *process = &box->processes[i];
    for (ProbeKind kind = 0; kind < PROBE_KINDS; kind++) {
        Duration time = MIN(box->scripts[i].probe_time, box->recipe->containers.items[i].probes[kind].timeout);
        if (!process->probed[kind] || !has_lasted(sweep, process->probed[kind], time))
            continue;
        process->probed[kind] = INSTANT_UNSET;
        News news = {NEWS_PROBED, i, kind};
        news.result = run_probe(sweep, i, kind, &news.message);
        tell(box, news);
    }
}

/* A healthy server shuts down cleanly. Work that is cut short must not pass for done, nor a hung container for well. */
static int32_t code_on_sigterm(Sweep *sweep, size_t i)
{
    const Probe *probes = sweep->box->recipe->containers.items[i].probes;
    bool is_cut_short = sweep->box->scripts[i].has_work;
    const char *output;
    for (ProbeKind kind = PROBE_STARTUP; kind <= PROBE_LIVENESS; kind++)
        is_cut_short |= probes[kind].spec && run_probe(sweep, i, kind, &output) == RESULT_FAILURE;
    return is_cut_short ? EXIT_TERMINATED : 0;
}

static void advance_exit(Sweep *sweep, size_t i)
{
    Box *box = sweep->box;
    Process *process = &box->processes[i];
    const Script *script = &box->scripts[i];
    News news = {NEWS_EXITED, i};
    if (!process->started)
        return;
    if ((box->annotations || !process->is_foreign) && has_lasted(sweep, process->started, script->exit_after))
        news.run.exit_code = (int32_t)script->exit_code;
    else if (process->stop_began && script->stop_time <= process->kill_at - process->stop_began &&
             has_lasted(sweep, process->stop_began, script->stop_time))
        news.run.exit_code = code_on_sigterm(sweep, i);
    else if (process->stop_began && has_lasted(sweep, process->kill_at, 0))
        news.run.exit_code = EXIT_KILLED;
    else
        return;
    *process = (Process){0};
    tell(box, news);
}

static void complain(Box *box)
{
    g_auto(GStrv) lines = g_strsplit(box->complaints, "\n", -1);
    for (char **line = lines; *line; line++)
        tell(box, (News){NEWS_WARNING, .reason = REASON_BAD_ANNOTATION, .message = *line});
    g_clear_pointer(&box->complaints, symbol_unref);
}

static void advance(void *context)
{
    Box *box = context;
    Sweep sweep = {box, .now = loop_now(), .wake = INSTANT_NEVER};
    if (box->complaints && box->is_up)
        complain(box);
    advance_sandbox(&sweep);
    for (size_t i = 0; i < box->recipe->containers.n; i++) {
        if (!box->processes[i].is_stuck) {
            advance_image(&sweep, i);
            advance_start(&sweep, i);
        }
        advance_exit(&sweep, i);
        if (!box->processes[i].is_stuck)
            advance_probes(&sweep, i);
    }
    arena_clear(&sweep.arena);
    alarm_set(&box->timer, box->runtime->simulator->loop, sweep.wake, advance, box);
}

static void take_down(Box *box)
{
    addresses_release(box->runtime->simulator->addresses, box->address);
    g_hash_table_remove(box->runtime->simulator->blocked, box);
    box->address = 0;
    box->wants_sandbox = box->is_up = false;
    memset(box->processes, 0, box->recipe->containers.n * sizeof *box->processes);
}

static void obey(Sandbox *sandbox, const Order *order)
{
    Box *box = sandbox;
    Process *process = &box->processes[order->container];
    Instant now = loop_now();
    switch (order->kind) {
    case ORDER_RUN_SANDBOX:
        box->wants_sandbox = box->is_up = true;
        break;
    case ORDER_STOP_SANDBOX:
        take_down(box);
        break;
    case ORDER_FIND_IMAGE:
        process->wants_image = true;
        break;
    case ORDER_PULL_IMAGE:
        process->pull_began = now;
        break;
    case ORDER_START_CONTAINER:
        process->wants_start = true;
        break;
    case ORDER_STOP_CONTAINER:
        process->stop_began = process->stop_began ?: now;
        process->kill_at = now + order->grace;
        break;
    case ORDER_PROBE:
        process->probed[order->probe] = process->started ? now : INSTANT_UNSET;
        break;
    case ORDER_RUN_HOOK:
        tell(box, (News){NEWS_HOOKED, order->container});
        break;
    case ORDER_RESIZE_CONTAINER: /* Only real containers have resources. */
        break;
    }
    advance(box);
}

static void read_scripts(Box *box, const Value *pod)
{
    g_auto(Arena) arena = {0};
    const char *complaints = script_read(&arena, pod, box->recipe, box->scripts);
    symbol_unref(box->complaints);
    box->complaints = complaints ? symbol_new(complaints) : NULL;
}

static void update(Sandbox *sandbox, const Value *pod, const Recipe *recipe)
{
    Box *box = sandbox;
    uint64_t annotations = annotations_digest(value_at(pod, "metadata.annotations"));
    bool is_rescripted = annotations != box->annotations;
    if (!is_rescripted && recipe == box->recipe)
        return;
    for (size_t i = 0; i < recipe->containers.n; i++) {
        Process *process = &box->processes[i];
        if (recipe->containers.items[i].image != box->recipe->containers.items[i].image) {
            process->is_stuck = process->wants_image = false;
            process->pull_began = INSTANT_UNSET;
        }
        process->is_stuck &= !is_rescripted;
    }
    recipe_ref(recipe);
    recipe_unref(box->recipe);
    box->recipe = recipe;
    box->annotations = annotations;
    if (is_rescripted) {
        read_scripts(box, pod);
        tell(box, (News){NEWS_CHANGED});
    }
    advance(box);
}

static bool is_real_pull_failure(const Value *waiting)
{
    return strstr(value_text_at(waiting, "reason"), "Image") &&
           !strstr(value_text_at(waiting, "message"), ANNOTATION_FAIL_PULL);
}

static void adopt(Box *box, size_t i, const Value *status)
{
    const ContainerRecipe *container = &box->recipe->containers.items[i];
    const Value *stated = recipe_status_of(container, status), *state = value_get(stated, "state");
    const char *id = value_text_at(stated, "containerID");
    bool is_implied =
        !value_first(state) && container->role != ROLE_INIT && value_text_is(value_get(status, "phase"), "Running");
    Process *process = &box->processes[i];
    if (is_implied || value_get(state, "running"))
        process->started = value_instant(value_at(state, "running.startedAt")) ?: loop_now();
    process->is_foreign = (*id || process->started) && !g_str_has_prefix(id, SIMULATED_SCHEME);
    bool is_unwell = process->is_foreign && !value_bool(value_get(stated, "ready"), is_implied);
    process->is_stuck = !box->annotations && (is_unwell || is_real_pull_failure(value_get(state, "waiting")));
}

static Sandbox *attach(Runtime *runtime, const Value *pod, const Recipe *recipe, NewsHandler *on_news, void *context)
{
    size_t n = recipe->containers.n;
    Box *box = g_malloc0(sizeof *box + MAX(n, 1) * sizeof *box->processes);
    *box = (Box){(SimulatedRuntime *)runtime,
                 recipe_ref(recipe),
                 on_news,
                 context,
                 symbol_new(value_text_at(pod, "metadata.namespace")),
                 .annotations = annotations_digest(value_at(pod, "metadata.annotations")),
                 .scripts = g_new(Script, n)};
    read_scripts(box, pod);

    const Value *status = value_get(pod, "status"), *phase = value_get(status, "phase");
    if (value_text_is(phase, "Succeeded") || value_text_is(phase, "Failed"))
        return box;
    box->is_up = *value_text_at(status, "podIP");
    box->address = recipe->has_host_network ? 0 : address_parse(value_text_at(status, "podIP"));
    addresses_claim(box->runtime->simulator->addresses, box->address);
    bool may_have_news = box->complaints;
    for (size_t i = 0; i < n; i++) {
        adopt(box, i, status);
        may_have_news |= box->processes[i].started && box->scripts[i].exit_after != INSTANT_NEVER;
    }
    if (may_have_news)
        alarm_set(&box->timer, box->runtime->simulator->loop, loop_now(), advance, box);
    return box;
}

static void detach(Sandbox *sandbox, G_GNUC_UNUSED bool is_pod_gone)
{
    Box *box = sandbox;
    take_down(box);
    timer_free(box->timer);
    recipe_unref(box->recipe);
    symbol_unref(box->namespace);
    symbol_unref(box->complaints);
    g_free(box->scripts);
    g_free(box);
}

SimulatedRuntime simulated_runtime(Simulator *simulator)
{
    static const RuntimeOps ops = {attach, update, obey, detach};
    return (SimulatedRuntime){{&ops}, simulator};
}

/* A box that still lacks something finds so at its next try, and is blocked again. */
static void recheck(void *context)
{
    Simulator *simulator = context;
    unsigned n;
    g_autofree Box **boxes = (Box **)g_hash_table_get_keys_as_array(simulator->blocked, &n);
    g_hash_table_remove_all(simulator->blocked);
    for (unsigned i = 0; i < n; i++) {
        tell(boxes[i], (News){NEWS_CHANGED});
        advance(boxes[i]);
    }
}

void simulator_recheck(Simulator *simulator)
{
    if (g_hash_table_size(simulator->blocked) > 0 && !timer_is_started(simulator->recheck))
        timer_start(simulator->recheck, INSTANT_SECOND / 10);
}

static void on_supplies_changed(void *simulator)
{
    simulator_recheck(simulator);
}

Simulator *simulator_new(Client *client)
{
    Simulator *simulator = g_new(Simulator, 1);
    *simulator = (Simulator){
        client_loop(client),
        addresses_new(),
        address_range_parse(SHARED_POD_RANGE),
        supplies_new(client, on_supplies_changed, simulator),
        g_hash_table_new(NULL, NULL),
        timer_new(client_loop(client), recheck, simulator),
        loop_random(),
    };
    return simulator;
}

void simulator_free(Simulator *simulator)
{
    timer_free(simulator->recheck);
    g_hash_table_unref(simulator->blocked);
    supplies_free(simulator->supplies);
    addresses_free(simulator->addresses);
    g_free(simulator);
}
