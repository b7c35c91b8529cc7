/* Takes up a life where a pod's status left it, after a restart of the agent or in a copy of a cluster. */
#include "agent/life/state.h"

static void read_exit(Run *run, const Value *terminated, Instant fallback)
{
    if (!terminated)
        return;
    run->started = value_instant(value_get(terminated, "startedAt")) ?: fallback;
    run->finished = value_instant(value_get(terminated, "finishedAt")) ?: run->started;
    run->exit_code = (int32_t)value_int(value_get(terminated, "exitCode"), 0);
    text_keep(&run->id, value_text_at(terminated, "containerID"));
    text_keep(&run->reason, value_text_at(terminated, "reason"));
    text_keep(&run->message, value_text_at(terminated, "message"));
}

static void adopt_running(Life *life, Container *container, const Value *status, Instant now)
{
    container->stage = STAGE_RUNNING;
    container->run.started = value_instant(value_at(status, "state.running.startedAt")) ?: life->started;
    text_keep(&container->run.id, value_text_at(status, "containerID"));
    probes_begin(life, container, now);
    container->probers[PROBE_STARTUP].is_passing |= value_bool(value_get(status, "started"), true);
    container->probers[PROBE_READINESS].is_passing |= value_bool(value_get(status, "ready"), !life->pod->unready);
}

/* The kubelet forgets the back-off. Guessing it from the restarts keeps a crash loop at its pace instead. */
static void adopt_backoff(Life *life, Container *container)
{
    for (int32_t i = 0; i < container->restarts && container->crashes < life->backoff->longest; i++)
        container->crashes = life_next_backoff(life, container->crashes);
    if (container_has_exited(container)) {
        container->due = container->run.finished + container->crashes;
        container->crashes = life_next_backoff(life, container->crashes);
    }
}

static void adopt_waiting(Container *container, const Value *waiting)
{
    const char *reason = value_text_at(waiting, "reason");
    if (g_str_equal(reason, "ContainerCreating") || g_str_equal(reason, "PodInitializing"))
        return;
    text_keep(&container->wait_reason, reason);
    text_keep(&container->wait_message, value_text_at(waiting, "message"));
}

/* status is NULL in a pod that was written by hand or cut down. Its phase then speaks for its containers. */
static void adopt_container(Life *life, Container *container, const Value *status, Instant now)
{
    const Value *state = value_get(status, "state"), *last = value_at(status, "lastState.terminated");
    container->restarts = (int32_t)value_int(value_get(status, "restartCount"), 0);
    text_keep(&container->image_id, value_text_at(status, "imageID"));
    if (value_get(state, "waiting")) {
        adopt_waiting(container, value_get(state, "waiting"));
        read_exit(&container->run, last, life->started);
        container->must_restart = last;
    } else {
        read_exit(&container->previous, last, life->started);
        read_exit(&container->run, value_get(state, "terminated"), life->started);
    }
    bool is_implied = !value_first(state) && life->pod->phase == PHASE_RUNNING;
    if (is_implied && container_recipe(life, container)->role == ROLE_INIT)
        container->run = (Run){.reason = symbol_new("Completed"), .started = life->started, .finished = life->started};
    else if (is_implied || value_get(state, "running"))
        adopt_running(life, container, status, now);
    adopt_backoff(life, container);
}

void life_adopt(Life *life, const Value *status, Instant now)
{
    const Pod *pod = life->pod;
    const Recipe *recipe = life->recipe;
    if (pod_is_finished(pod))
        life->end = pod->phase;
    if (pod->phase == PHASE_RUNNING || value_get(status, "containerStatuses"))
        life->started = pod->started ?: now;
    if (value_text_is(value_get(status, "reason"), REASON_EVICTED)) {
        text_keep(&life->reason, REASON_EVICTED);
        text_keep(&life->message, value_text_at(status, "message"));
        life->kill_at = now + recipe->grace;
    }
    text_keep(&life->ip, value_text_at(status, "podIP"));
    text_keep(&life->host_ip, value_text_at(status, "hostIP"));
    life->sandbox = life->ip ? SANDBOX_READY : SANDBOX_NONE;

    /* A runtime may spell an image's name its own way, so a difference counts only after a change to the spec. */
    int64_t observed = value_int(value_get(status, "observedGeneration"), 0);
    bool has_changed = observed > 0 && observed < pod->meta.generation;
    for (size_t i = 0; i < recipe->containers.n; i++) {
        const ContainerRecipe *wanted = &recipe->containers.items[i];
        const Value *stated = recipe_status_of(wanted, status);
        Container *container = &life->containers[i];
        container->image =
            has_changed && stated ? symbol_new(value_text_at(stated, "image")) : symbol_ref(wanted->image);
        adopt_container(life, container, stated, now);
        if (container->run.started)
            life->n_initialized = MIN(i, recipe->n_init);
    }
}
