/* One container: its image, its start, and the wait before the next start. */
#include <inttypes.h>

#include "agent/life/state.h"

#define REASON_PULL_FAILED "ErrImagePull"

static void clear_run(Run *run)
{
    symbol_unref(run->id);
    symbol_unref(run->image);
    symbol_unref(run->reason);
    symbol_unref(run->message);
}

void run_begin(Run *run, const RunRecord *record, Instant now)
{
    clear_run(run);
    *run = (Run){.id = symbol_new(record->id), .started = record->started ?: record->finished ?: now};
    text_keep(&run->image, record->image);
}

void run_finish(Run *run, const RunRecord *record, Instant now)
{
    run->finished = record->finished ?: now;
    run->exit_code = record->exit_code;
    text_keep(&run->reason, record->reason ?: record->exit_code ? "Error" : "Completed");
    text_keep(&run->message, record->message);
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

void container_set_waiting(Container *container, const char *reason, const char *message)
{
    text_keep(&container->wait_reason, reason);
    text_keep(&container->wait_message, message);
}

bool run_is_final(const Life *life, const Container *container, const Run *run)
{
    RestartPolicy policy = life->recipe->restart;
    return run->started && container_recipe(life, container)->role != ROLE_SIDECAR &&
           (policy == RESTART_NEVER || (policy == RESTART_ON_FAILURE && run->exit_code == 0));
}

bool container_has_ended(const Life *life, const Container *container)
{
    Role role = container_recipe(life, container)->role;
    if (role == ROLE_INIT && container - life->containers < (ptrdiff_t)life->n_initialized)
        return true;
    if (container->stage != STAGE_IDLE || container->must_restart)
        return false;
    return run_is_final(life, container, &container->run) || (role == ROLE_INIT && container_has_succeeded(container));
}

static void fail_try(Life *life, Container *container, const char *reason, const char *message, Instant now)
{
    container_set_waiting(container, reason, message);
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
    if (news->result == RESULT_UNKNOWN) {
        life_notice(life, container, turn, true, "InspectFailed", "%s", news->message);
        life_notice(life, container, turn, true, "Failed", "Error: %s", news->reason);
        fail_try(life, container, news->reason, news->message, turn->now);
    } else if (news->result == RESULT_SUCCESS && policy != PULL_ALWAYS) {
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
        const char *size = news->size ? arena_printf(turn->arena, ". Image size: %" PRIu64 " bytes.", news->size) : "";
        life_notice(life, container, turn, false, "Pulled",
                    "Successfully pulled image \"%s\" in %s (%s including waiting)%s", container->image, time, time,
                    size);
        have_image(container, news->id);
        return;
    }
    life_notice(life, container, turn, true, "Failed", "Failed to pull image \"%s\": %s", container->image,
                news->message);
    life_notice(life, container, turn, true, "Failed", "Error: " REASON_PULL_FAILED);
    fail_try(life, container, REASON_PULL_FAILED, news->message, turn->now);
}

static int32_t runs_so_far(const Container *container)
{
    return container->restarts + (container->run.started != INSTANT_UNSET);
}

void container_begin_run(Container *container, const RunRecord *record, Instant now)
{
    container->restarts = runs_so_far(container);
    clear_run(&container->previous);
    container->previous = container->run;
    container->run = (Run){0};
    run_begin(&container->run, record, now);
    if (record->image_id)
        text_keep(&container->image_id, record->image_id);
    container->cause = STOP_UNASKED;
    container->must_restart = false;
    container->retries = 0;
    memset(container->probers, 0, sizeof container->probers);
    container_set_waiting(container, NULL, NULL);
}

static void hear_started(Life *life, Container *container, const News *news, Turn *turn)
{
    const char *name = container_recipe(life, container)->name;
    if (news->run.id) {
        container_begin_run(container, &news->run, turn->now);
        life_notice(life, container, turn, false, "Created", "Created container: %s", name);
    }
    if (news->result == RESULT_SUCCESS) {
        life_notice(life, container, turn, false, "Started", "Started container %s", name);
        hook_begin(life, container, HOOK_POST_START, turn->now);
        return;
    }
    life_notice(life, container, turn, true, "Failed", "Error: %s", news->message);
    if (news->run.id)
        container_hear_exit(life, container, &news->run, turn->now);
    else
        fail_try(life, container, news->reason, news->message, turn->now);
}

void container_retry_now(Container *container)
{
    if (container->stage == STAGE_IDLE && container->retries)
        container->due = INSTANT_UNSET;
}

static void tell_of_crash_loop(Life *life, Container *container, Turn *turn)
{
    const Object *meta = &life->pod->meta;
    const char *name = container_recipe(life, container)->name;
    const char *pod = arena_printf(turn->arena, "%s_%s(%s)", meta->name, meta->namespace, meta->uid);
    container_set_waiting(container, REASON_CRASH_LOOP,
                          arena_printf(turn->arena, "back-off %s restarting failed container=%s pod=%s",
                                       duration_format(turn->arena, container->due - container->run.finished), name,
                                       pod));
    life_notice(life, container, turn, true, "BackOff", "Back-off restarting failed container %s in pod %s", name, pod);
}

static void tell_of_pull_backoff(Life *life, Container *container, Turn *turn)
{
    const char *note = arena_printf(turn->arena, "Back-off pulling image \"%s\"", container->image);
    container_set_waiting(
        container, "ImagePullBackOff",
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

/* Containers start in the order of the spec, each after the postStart hook of the one before. Only one with a hook is
 * waited for through its pull. */
static bool must_give_way(const Life *life, const Container *container)
{
    for (const Container *other = life->containers; other < container; other++) {
        const Hook *hook = &container_recipe(life, other)->hooks[HOOK_POST_START];
        Stage first = hook->action || hook->sleep ? STAGE_FINDING : STAGE_HAS_IMAGE;
        if (other->stage >= first && other->stage < STAGE_RUNNING)
            return true;
    }
    return false;
}

static void decide_start(Life *life, Container *container, Turn *turn)
{
    Symbol image = container_recipe(life, container)->image;
    if (container->image != image) {
        symbol_assign(&container->image, image);
        container_set_waiting(container, NULL, NULL);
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
    } else if (container->stage == STAGE_HAS_IMAGE && !must_give_way(life, container)) {
        container->stage = STAGE_STARTING;
        fittings_start(life, container);
        life_order(life, container, turn, (Order){ORDER_START_CONTAINER, .restarts = runs_so_far(container)});
    }
}

void container_decide(Life *life, Container *container, Turn *turn)
{
    if (container->stage == STAGE_POST_START && hook_is_done(life, container, HOOK_POST_START, turn)) {
        container->stage = STAGE_RUNNING;
        probes_begin(life, container, turn->now);
    }
    const ContainerRecipe *recipe = container_recipe(life, container);
    if (container->stage == STAGE_RUNNING && !life->kill_at && container->image != recipe->image &&
        recipe->role != ROLE_INIT)
        container_stop(life, container, STOP_IMAGE_CHANGED, turn->now + life->recipe->grace, turn);
    if (container->stage == STAGE_RUNNING && !life->kill_at)
        fittings_decide(life, container, turn);
    if (container->stage == STAGE_PRE_STOP)
        container_decide_pre_stop(life, container, turn);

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
        container_hear_exit(life, container, &news->run, turn->now);
    else if (news->kind == NEWS_HOOKED)
        hook_hear(life, container, news, turn);
    else if (news->kind == NEWS_RESIZED)
        fittings_hear(life, container, news, turn);
    else if (news->kind == NEWS_SUPPLIED)
        container_retry_now(container);
    else if (news->kind == NEWS_PROBED && container_runs(container))
        probes_hear(life, container, news, turn);
    else if (news->kind == NEWS_CHANGED && container_runs(container))
        probes_rouse(life, container, turn->now);
    else if (news->kind == NEWS_CHANGED && stage == STAGE_IDLE)
        container->due = container->crashes = container->retries = 0;
}
