/* A container's hooks, its stop, and what follows from its exit. */
#include "agent/life/state.h"

/* The kubelet leaves this long between SIGTERM and SIGKILL, however little is left of the grace. */
static const Duration least_grace = 2 * INSTANT_SECOND;

void hook_begin(Life *life, Container *container, HookKind kind, Instant now)
{
    container->stage = kind == HOOK_POST_START ? STAGE_POST_START : STAGE_PRE_STOP;
    container->since = now;
    container->hook = container_recipe(life, container)->hooks[kind].action ? HOOK_DUE : HOOK_DONE;
}

/* A sleep takes no runtime. */
bool hook_is_done(Life *life, Container *container, HookKind kind, Turn *turn)
{
    if (container->hook == HOOK_DUE) {
        container->hook = HOOK_UNDER_WAY;
        life_order(life, container, turn, (Order){ORDER_RUN_HOOK, .hook = kind});
    }
    return container->hook == HOOK_DONE &&
           turn_has_reached(turn, container->since + container_recipe(life, container)->hooks[kind].sleep);
}

/* The events leave out the cause, which may hold a secret. */
void hook_hear(Life *life, Container *container, const News *news, Turn *turn)
{
    if (container->hook != HOOK_UNDER_WAY)
        return;
    container->hook = HOOK_DONE;
    if (news->result == RESULT_SUCCESS)
        return;
    if (container->stage == STAGE_PRE_STOP) {
        life_notice(life, container, turn, true, "FailedPreStopHook", "PreStopHook failed");
    } else if (container->stage == STAGE_POST_START) {
        life_notice(life, container, turn, true, "FailedPostStartHook", "PostStartHook failed");
        container_stop(life, container, STOP_POST_START_FAILED, turn->now + life->recipe->grace, turn);
    }
}

static void signal_stop(Life *life, Container *container, Turn *turn)
{
    container->stage = STAGE_STOPPING;
    Duration grace = MAX(container->due - turn->now, least_grace);
    life_order(life, container, turn, (Order){ORDER_STOP_CONTAINER, .grace = grace});
}

static bool is_probe(StopCause cause)
{
    return cause == STOP_STARTUP_FAILED || cause == STOP_LIVENESS_FAILED;
}

static const char *explain_stop(const Life *life, const Container *container, StopCause cause, Arena *arena)
{
    static const char *const excuses[STOP_CAUSES] = {[STOP_STARTUP_FAILED] = "failed startup probe",
                                                     [STOP_LIVENESS_FAILED] = "failed liveness probe",
                                                     [STOP_IMAGE_CHANGED] = "definition changed"};
    const ContainerRecipe *recipe = container_recipe(life, container);
    bool stays_down = is_probe(cause) && life->recipe->restart == RESTART_NEVER && recipe->role != ROLE_SIDECAR;
    if (cause == STOP_POST_START_FAILED)
        return "FailedPostStartHook";
    if (cause == STOP_RESIZED)
        return arena_printf(arena, "Container %s resize requires restart", recipe->name);
    if (!excuses[cause] || stays_down)
        return arena_printf(arena, "Stopping container %s", recipe->name);
    return arena_printf(arena, "Container %s %s, will be restarted", recipe->name, excuses[cause]);
}

void container_stop(Life *life, Container *container, StopCause cause, Instant kill_at, Turn *turn)
{
    container->cause = cause;
    if (container->stage < STAGE_PRE_STOP) {
        life_notice(life, container, turn, false, "Killing", "%s", explain_stop(life, container, cause, turn->arena));
        hook_begin(life, container, HOOK_PRE_STOP, turn->now);
        container->due = kill_at;
    } else if (kill_at < container->due) {
        container->due = kill_at;
        if (container->stage == STAGE_STOPPING)
            signal_stop(life, container, turn);
    }
}

/* A sidecar's hook tells it at once that the pod ends, but it serves the containers after it for as long as they run.
 */
static bool is_still_needed(const Life *life, const Container *container)
{
    if (container->cause != STOP_POD_ENDS || container_recipe(life, container)->role != ROLE_SIDECAR)
        return false;
    for (const Container *later = container + 1; later < life->containers + life->recipe->containers.n; later++) {
        if (later->stage != STAGE_IDLE)
            return true;
    }
    return false;
}

void container_decide_pre_stop(Life *life, Container *container, Turn *turn)
{
    bool has_time = container->due > container->since;
    if (has_time && !hook_is_done(life, container, HOOK_PRE_STOP, turn)) {
        if (!turn_has_reached(turn, container->due))
            return;
        life_notice(life, container, turn, true, "FailedPreStopHook", "PreStopHook failed");
    }
    if (!is_still_needed(life, container) || turn_has_reached(turn, container->due))
        signal_stop(life, container, turn);
}

/* The kubelet kills and starts in one go, and so judges the back-off by the exit before this one. */
static void plan_restart_after_probe(const Life *life, Container *container, Instant now)
{
    if (life->recipe->restart == RESTART_NEVER)
        return;
    if (!container->previous.started)
        container->crashes = 0;
    else if (container->previous.finished + (container->due - container->run.finished) > now)
        return;
    container->must_restart = true;
    container->due = now;
}

void container_hear_exit(Life *life, Container *container, const RunRecord *record, Instant now)
{
    Run *run = &container->run;
    run_finish(run, record, now);
    if (run->finished - run->started > 2 * life->backoff->longest)
        container->crashes = 0;
    container->stage = STAGE_IDLE;
    container->due = MIN(run->finished, now) + container->crashes;
    container->crashes = life_next_backoff(life, container->crashes);
    container->must_restart = container->cause == STOP_IMAGE_CHANGED || container->cause == STOP_SANDBOX_LOST ||
                              container->cause == STOP_RESIZED;
    if (is_probe(container->cause))
        plan_restart_after_probe(life, container, now);
}
