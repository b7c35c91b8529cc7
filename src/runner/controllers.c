#include "api/cron_job.h"
#include "runner/controllers_dispatch.h"
#include "runner/janitor.h"
#include "runner/time_zones.h"

enum {
    SLICE = 2000,       /* Microseconds of reconciling before the rest of the loop has a turn. */
    MOST_FLIGHTS = 512, /* With so many calls out, no further batch begins. */
};

static bool has_room(const Controllers *controllers)
{
    return controllers->flights < MOST_FLIGHTS;
}

static Instant wake_time(const Controllers *controllers)
{
    Instant wake = INSTANT_NEVER;
    for (Lane lane = 0; lane < LANE_COUNT; lane++)
        wake = MIN(wake, control_wake_time(controllers->control, lane));
    return wake;
}

static void start_next_batch(Controllers *controllers, Instant now)
{
    g_auto(Arena) arena = {0};
    controllers->lane = (controllers->lane + 1) % LANE_COUNT;
    const Batch *batch = control_next(controllers->control, controllers->lane, now, &arena);
    if (batch)
        dispatch_start(controllers, batch, &arena);
}

/* An answer that makes room, and any change to the catalog, brings the next turn. */
static void take_turn(void *context)
{
    Controllers *controllers = context;
    if (controllers->on_finished && controllers->flights == 0) {
        Callback *on_finished = controllers->on_finished;
        controllers->on_finished = NULL;
        controllers_stop(controllers);
        on_finished(controllers->finish_context);
        return;
    }
    if (!controllers->leads || !mirror_is_synced(controllers->mirror))
        return;
    if (!controllers_may_act(controllers)) {
        timer_start(controllers->turn, INSTANT_SECOND);
        return;
    }
    if (!controllers->control) {
        controllers->control = control_new_live(controllers->catalog, &controllers->options.timings, loop_now());
        controllers->janitor = janitor_new(controllers);
    }
    for (Duration end = loop_uptime() + SLICE; has_room(controllers);) {
        Instant now = loop_now(), wake = wake_time(controllers);
        if (wake > now) {
            timer_start_at(controllers->turn, wake);
            return;
        }
        if (loop_uptime() >= end) {
            timer_soon(controllers->turn);
            return;
        }
        start_next_batch(controllers, now);
    }
}

static void observe(void *context, const Object *before, const Object *after)
{
    Controllers *controllers = context;
    if (!controllers->control)
        return;
    control_set_time(controllers->control, loop_now());
    control_observe(controllers->control, before, after);
    timer_soon(controllers->turn);
}

static const Object *keep_details(G_GNUC_UNUSED void *context, const Object *arrived, const Value *document)
{
    if (arrived->kind == KIND_POD)
        pod_keep_details((const Pod *)arrived, document);
    else if (arrived->kind == KIND_CRON_JOB)
        cron_job_set_zone(arrived, time_zone_load(value_text_at(document, "spec.timeZone")));
    return arrived;
}

static void on_synced(void *context)
{
    Controllers *controllers = context;
    timer_soon(controllers->turn);
    if (controllers->options.on_synced)
        controllers->options.on_synced(controllers->options.context);
}

Controllers *controllers_new(Client *client, const ControllersOptions *options)
{
    Controllers *controllers = g_new0(Controllers, 1);
    controllers->client = client;
    controllers->options = *options;
    controllers->rng.state = loop_random();
    controllers->turn = timer_new(client_loop(client), take_turn, controllers);
    controllers->mirror = mirror_new(client, &(MirrorOptions){observe, keep_details, on_synced, controllers});
    controllers->catalog = mirror_catalog(controllers->mirror);
    for (Kind kind = 0; kind < KIND_COUNT; kind++) {
        const char *field_selector;
        if (control_follows(kind, &field_selector))
            mirror_follow(controllers->mirror, kind, field_selector);
    }
    return controllers;
}

void controllers_free(Controllers *controllers)
{
    if (!controllers)
        return;
    dispatch_cancel_all(controllers);
    janitor_free(controllers->janitor);
    control_free(controllers->control);
    mirror_free(controllers->mirror);
    timer_free(controllers->turn);
    g_free(controllers);
}

void controllers_lead(Controllers *controllers, const Election *election)
{
    controllers->leads = true;
    controllers->election = election;
    timer_soon(controllers->turn);
}

void controllers_stop(Controllers *controllers)
{
    controllers->leads = false;
    dispatch_cancel_all(controllers);
    janitor_free(g_steal_pointer(&controllers->janitor));
    control_free(g_steal_pointer(&controllers->control));
}

void controllers_finish(Controllers *controllers, Callback *on_done, void *context)
{
    controllers->leads = false;
    controllers->on_finished = on_done;
    controllers->finish_context = context;
    timer_soon(controllers->turn);
}
