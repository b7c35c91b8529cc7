/* One container: its image, its start, its stop, and the wait before the next start. */
#include "agent/life/state.h"

#define REASON_PULL_FAILED "ErrImagePull"

/* The kubelet leaves this long between SIGTERM and SIGKILL, however little is left of the grace. */
static const Duration least_grace = 2 * INSTANT_SECOND;

static void clear_run(Run *run)
{
    symbol_unref(run->id);
    symbol_unref(run->reason);
    symbol_unref(run->message);
}

void container_clear(Container *container)
{
    clear_run(&container->run);
    clear_run(&container->previous);
    symbol_unref(container->image);
    symbol_unref(container->image_id);
    symbol_unref(container->wait_reason);
    symbol_unref(container->wait_message);
}

static void set_waiting(Container *container, const char *reason, const char *message)
{
    text_keep(&container->wait_reason, reason);
    text_keep(&container->wait_message, message);
}

bool container_has_ended(const Life *life, const Container *container)
{
    Role role = container_recipe(life, container)->role;
    RestartPolicy policy = life->recipe->restart;
    if (role == ROLE_INIT && container - life->containers < (ptrdiff_t)life->n_initialized)
        return true;
    if (container->stage != STAGE_IDLE || !container->run.started || container->must_restart || role == ROLE_SIDECAR)
        return false;
    return policy == RESTART_NEVER ||
           (container->run.exit_code == 0 && (policy == RESTART_ON_FAILURE || role == ROLE_INIT));
}

/* Stopping. */

static void signal_stop(Life *life, Container *container, Turn *turn)
{
    container->stage = STAGE_STOPPING;
    Duration grace = MAX(container->due - turn->now, least_grace);
    life_order(life, container, turn, (Order){ORDER_STOP_CONTAINER, .grace = grace});
}

/* why is NULL unless the container will be started again. */
void container_stop(Life *life, Container *container, StopCause cause, Instant kill_at, const char *why, Turn *turn)
{
    const ContainerRecipe *recipe = container_recipe(life, container);
    container->cause = cause;
    if (container->stage == STAGE_RUNNING) {
        if (why)
            life_notice(life, container, turn, false, "Killing", "Container %s %s, will be restarted", recipe->name,
                        why);
        else
            life_notice(life, container, turn, false, "Killing", "Stopping container %s", recipe->name);
        container->stage = STAGE_PRE_STOP;
        container->since = turn->now;
        container->due = kill_at;
    } else if (kill_at < container->due) {
        container->due = kill_at;
        if (container->stage == STAGE_STOPPING)
            signal_stop(life, container, turn);
    }
}

static void decide_pre_stop(Life *life, Container *container, Turn *turn)
{
    Instant hook_ends = container->since + container_recipe(life, container)->pre_stop_sleep;
    if (!turn_has_reached(turn, MIN(hook_ends, container->due)))
        return;
    if (hook_ends > container->due)
        life_notice(life, container, turn, true, "FailedPreStopHook", "PreStopHook failed");
    signal_stop(life, container, turn);
}

/* The kubelet kills and starts in one go, and so judges the back-off by the exit before this one. */
static void plan_restart_after_probe(const Life *life, Container *container, Instant now)
{
    if (life->recipe->restart == RESTART_NEVER)
        return;
    if (!container->previous.started)
        container->crashes = 0;
    else if (container->previous.finished + (container->due - now) > now)
        return;
    container->must_restart = true;
    container->due = now;
}

static void hear_exit(Life *life, Container *container, const News *news, Instant now)
{
    Run *run = &container->run;
    run->finished = now;
    run->exit_code = news->exit_code;
    text_keep(&run->reason, news->reason ?: news->exit_code ? "Error" : "Completed");
    text_keep(&run->message, news->message);

    if (now - run->started > 2 * life->backoff->longest)
        container->crashes = 0;
    container->stage = STAGE_IDLE;
    container->due = now + container->crashes;
    container->crashes = life_next_backoff(life, container->crashes);
    container->must_restart = container->cause == STOP_IMAGE_CHANGED;
    if (container->cause == STOP_PROBE_FAILED)
        plan_restart_after_probe(life, container, now);
}

/* Starting. */

static void fail_try(Life *life, Container *container, const char *reason, const char *message, Instant now)
{
    set_waiting(container, reason, message);
    container->stage = STAGE_IDLE;
    container->retries = life_next_backoff(life, container->retries);
    container->since = now;
    container->due = now + container->retries;
}

static void have_image(Container *container, const char *id)
{
    text_keep(&container->image_id, id);
    container->stage = STAGE_HAS_IMAGE;
}

static void hear_found(Life *life, Container *container, const News *news, Turn *turn)
{
    PullPolicy policy = container_recipe(life, container)->pull;
    Symbol image = container->image;
    if (news->result == RESULT_SUCCESS && policy != PULL_ALWAYS) {
        life_notice(life, container, turn, false, "Pulled", "Container image \"%s\" already present on machine", image);
        have_image(container, news->id);
    } else if (policy == PULL_NEVER) {
        const char *message =
            arena_printf(turn->arena, "Container image \"%s\" is not present with pull policy of Never", image);
        life_notice(life, container, turn, true, "ErrImageNeverPull", "%s", message);
        life_notice(life, container, turn, true, "Failed", "Error: ErrImageNeverPull");
        fail_try(life, container, "ErrImageNeverPull", message, turn->now);
    } else {
        container->stage = STAGE_LACKS_IMAGE;
    }
}

static void hear_pulled(Life *life, Container *container, const News *news, Turn *turn)
{
    if (news->result == RESULT_SUCCESS) {
        const char *time = duration_format(turn->arena, turn->now - container->since);
        life_notice(life, container, turn, false, "Pulled",
                    "Successfully pulled image \"%s\" in %s (%s including waiting)", container->image, time, time);
        have_image(container, news->id);
        return;
    }
    life_notice(life, container, turn, true, "Failed", "Failed to pull image \"%s\": %s", container->image,
                news->message);
    life_notice(life, container, turn, true, "Failed", "Error: " REASON_PULL_FAILED);
    fail_try(life, container, REASON_PULL_FAILED, news->message, turn->now);
}

static void hear_started(Life *life, Container *container, const News *news, Turn *turn)
{
    if (news->result != RESULT_SUCCESS) {
        life_notice(life, container, turn, true, "Failed", "Error: %s", news->message);
        fail_try(life, container, news->reason, news->message, turn->now);
        return;
    }
    container->restarts += container->run.started != INSTANT_UNSET;
    clear_run(&container->previous);
    container->previous = container->run;
    container->run = (Run){.id = symbol_new(news->id), .started = turn->now};
    container->stage = STAGE_RUNNING;
    container->cause = STOP_UNASKED;
    container->must_restart = false;
    container->retries = 0;
    set_waiting(container, NULL, NULL);
    probes_begin(life, container, turn->now);

    const char *name = container_recipe(life, container)->name;
    life_notice(life, container, turn, false, "Created", "Created container: %s", name);
    life_notice(life, container, turn, false, "Started", "Started container %s", name);
}

static void tell_of_crash_loop(Life *life, Container *container, Turn *turn)
{
    const Object *meta = &life->pod->meta;
    const char *name = container_recipe(life, container)->name;
    const char *pod = arena_printf(turn->arena, "%s_%s(%s)", meta->name, meta->namespace, meta->uid);
    set_waiting(container, REASON_CRASH_LOOP,
                arena_printf(turn->arena, "back-off %s restarting failed container=%s pod=%s",
                             duration_format(turn->arena, container->due - container->run.finished), name, pod));
    life_notice(life, container, turn, true, "BackOff", "Back-off restarting failed container %s in pod %s", name, pod);
}

static void tell_of_pull_backoff(Life *life, Container *container, Turn *turn)
{
    const char *note = arena_printf(turn->arena, "Back-off pulling image \"%s\"", container->image);
    set_waiting(container, "ImagePullBackOff",
                arena_printf(turn->arena, "%s: " REASON_PULL_FAILED ": %s", note, container->wait_message ?: ""));
    life_notice(life, container, turn, false, "BackOff", "%s", note);
    life_notice(life, container, turn, true, "Failed", "Error: ImagePullBackOff");
}

static void decide_idle(Life *life, Container *container, Turn *turn)
{
    if (turn_has_reached(turn, container->due)) {
        container->stage = STAGE_FINDING;
        life_order(life, container, turn, (Order){ORDER_FIND_IMAGE});
    } else if (!container->wait_reason) {
        tell_of_crash_loop(life, container, turn);
    } else if (g_str_equal(container->wait_reason, REASON_PULL_FAILED) &&
               turn_has_reached(turn, container->since + life_next_backoff(life, 0) / 2)) {
        tell_of_pull_backoff(life, container, turn);
    }
}

static void decide_start(Life *life, Container *container, Turn *turn)
{
    Symbol image = container_recipe(life, container)->image;
    if (container->image != image) {
        symbol_assign(&container->image, image);
        set_waiting(container, NULL, NULL);
        container->stage = STAGE_IDLE;
        container->due = container->crashes = container->retries = 0;
    }
    if (container->stage == STAGE_IDLE) {
        decide_idle(life, container, turn);
    } else if (container->stage == STAGE_LACKS_IMAGE) {
        life_notice(life, container, turn, false, "Pulling", "Pulling image \"%s\"", image);
        container->stage = STAGE_PULLING;
        container->since = turn->now;
        life_order(life, container, turn, (Order){ORDER_PULL_IMAGE});
    } else if (container->stage == STAGE_HAS_IMAGE) {
        container->stage = STAGE_STARTING;
        life_order(life, container, turn, (Order){ORDER_START_CONTAINER});
    }
}

void container_decide(Life *life, Container *container, Turn *turn)
{
    if (container->stage == STAGE_RUNNING && !life->kill_at &&
        container->image != container_recipe(life, container)->image)
        container_stop(life, container, STOP_IMAGE_CHANGED, turn->now + life->recipe->grace, "definition changed",
                       turn);
    if (container->stage == STAGE_PRE_STOP)
        decide_pre_stop(life, container, turn);

    if (container_runs(container))
        probes_decide(life, container, turn);
    else if (container->stage == STAGE_STARTING)
        return;
    else if (life->kill_at)
        container->stage = STAGE_IDLE;
    else if (!container_has_ended(life, container))
        decide_start(life, container, turn);
}

/* News of a step that has since been given up is dropped. */
void container_hear(Life *life, Container *container, const News *news, Turn *turn)
{
    Stage stage = container->stage;
    if (news->kind == NEWS_IMAGE_FOUND && stage == STAGE_FINDING)
        hear_found(life, container, news, turn);
    else if (news->kind == NEWS_IMAGE_PULLED && stage == STAGE_PULLING)
        hear_pulled(life, container, news, turn);
    else if (news->kind == NEWS_STARTED && stage == STAGE_STARTING)
        hear_started(life, container, news, turn);
    else if (news->kind == NEWS_EXITED && container_runs(container))
        hear_exit(life, container, news, turn->now);
    else if (news->kind == NEWS_PROBED && container_runs(container))
        probes_hear(life, container, news, turn);
    else if (news->kind == NEWS_CHANGED && container_runs(container))
        probes_rouse(life, container, turn->now);
    else if (news->kind == NEWS_CHANGED && stage == STAGE_IDLE)
        container->due = container->crashes = container->retries = 0;
}
