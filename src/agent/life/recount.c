/* Corrects a life by what its runtime has. A pod's status lags by a write, and by all that happened with no agent. */
#include "agent/life/state.h"

static bool is_same_run(const Run *run, const RunRecord *record)
{
    return run->id && g_str_equal(run->id, record->id);
}

/* It said so in the status, but the runtime has no such container. */
static void lose_run(Container *container, Instant now)
{
    if (!container_runs(container))
        return;
    run_finish(&container->run, &RUN_LOST, now);
    container->stage = STAGE_IDLE;
}

static void take_unreported_run(Life *life, Container *container, const RunHistory *history, Instant now)
{
    if (history->previous.id) {
        run_begin(&container->run, &history->previous, now);
        run_finish(&container->run, &history->previous, now);
    } else {
        lose_run(container, now);
    }
    container_begin_run(container, &history->last, now);
    probes_begin(life, container, now);
}

static void recount_container(Life *life, Container *container, const RunHistory *history, Instant now)
{
    const RunRecord *last = &history->last;
    if (last->id && (last->is_running || last->restarts >= container->restarts)) {
        if (!is_same_run(&container->run, last))
            take_unreported_run(life, container, history, now);
        container->restarts = last->restarts;
        container->stage = last->is_running ? STAGE_RUNNING : STAGE_IDLE;
        text_keep(&container->image, last->image);
        text_keep(&container->run.image, last->image);
        if (!last->is_running)
            run_finish(&container->run, last, now);
    } else {
        lose_run(container, now);
    }
    /* Like the kubelet, it forgets the back-off. */
    container_set_waiting(container, NULL, NULL);
    container->due = INSTANT_UNSET;
    container->crashes = container_has_exited(container) ? life_next_backoff(life, 0) : 0;
}

void life_recount(Life *life, const Recount *recount, Instant now)
{
    life->awaits_recount = false;
    bool had_sandbox = recount->has_sandbox || life_has_run_from(life, 0);
    life->sandbox = recount->is_sandbox_ready ? SANDBOX_READY : had_sandbox ? SANDBOX_LOST : SANDBOX_NONE;
    if (life_is_over(life))
        return;
    text_keep(&life->host_ip, NULL);
    if (recount->is_sandbox_ready)
        life_set_ip(life, recount->ip);
    life->n_initialized = 0;
    for (size_t i = 0; i < life->recipe->containers.n; i++) {
        Container *container = &life->containers[i];
        recount_container(life, container, &recount->containers[i], now);
        if (recount->containers[i].last.is_of_older_sandbox)
            container->must_restart |= container_recipe(life, container)->role == ROLE_INIT;
        else if (container->run.started)
            life->n_initialized = MIN(i, life->recipe->n_init);
    }
}
