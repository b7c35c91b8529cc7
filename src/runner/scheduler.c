#include "runner/scheduling/meters.h"
#include "runner/scheduling/state.h"

/* Enough to keep the API server busy, and few enough that an urgent pod never finds a long line ahead of it. */
enum { MOST_AHEAD = 64 };

/* How long the loop may have to wait for its next turn, beyond one attempt. */
#define SLICE (INSTANT_SECOND / 200)

/* kube-scheduler tries pods before their back-off ends whenever it is idle. Where pods leave all the time and many
 * never fit, that would take a whole core. */
static const Allowance for_early_retries = {.one_in = 50, .credit = INSTANT_SECOND / 20};

static const Kind followed[] = {
    KIND_NAMESPACE,   KIND_STORAGE_CLASS,     KIND_CSI_DRIVER, KIND_CSI_NODE, KIND_VOLUME, KIND_CSI_STORAGE_CAPACITY,
    KIND_CLAIM,       KIND_VOLUME_ATTACHMENT, KIND_NODE,       KIND_SERVICE,  KIND_BUDGET, KIND_REPLICATION_CONTROLLER,
    KIND_REPLICA_SET, KIND_STATEFUL_SET,
};

bool scheduler_may_act(const Scheduler *scheduler)
{
    return scheduler->should_lead && mirror_is_synced(scheduler->mirror) &&
           (!scheduler->election || election_is_leading(scheduler->election));
}

void scheduler_soon(Scheduler *scheduler)
{
    timer_soon(scheduler->turn);
}

/* Turns. */

static bool try_next(Scheduler *scheduler, Duration now)
{
    Ticket *ticket = backlog_pop(scheduler->backlog);
    bool is_early = !ticket && pace_ready_at(&scheduler->early_retries, for_early_retries) <= now;
    if (is_early)
        ticket = backlog_pop_early(scheduler->backlog);
    if (ticket && !attempt_run((Waiter *)ticket) && is_early)
        pace_charge(&scheduler->early_retries, for_early_retries, now, loop_uptime());
    arena_reset(&scheduler->scratch);
    return ticket != NULL;
}

/* Returns when there will be more to do, unless an answer or a change comes first. */
static Duration run_slice(Scheduler *scheduler)
{
    Duration began = loop_uptime();
    backlog_advance(scheduler->backlog, began);
    for (Duration now = began; scheduler->n_ahead < MOST_AHEAD; now = loop_uptime()) {
        if (now - began > SLICE || !scheduler_may_act(scheduler))
            return now;
        if (try_next(scheduler, now))
            continue;
        Duration next = backlog_advance(scheduler->backlog, began);
        if (backlog_has_early(scheduler->backlog))
            next = MIN(next, pace_ready_at(&scheduler->early_retries, for_early_retries));
        Duration advice = scheduler->advisor ? advisor_run(scheduler->advisor) : INSTANT_NEVER;
        return MIN(next, advice);
    }
    return INSTANT_NEVER;
}

static bool is_calling(const Scheduler *scheduler)
{
    return scheduler->statuses.n_writing > 0 || placements_are_calling(scheduler) || preemptions_are_calling(scheduler);
}

static void take_turn(void *context)
{
    Scheduler *scheduler = context;
    arena_reset(&scheduler->scratch);
    preemptions_review(scheduler);
    if (scheduler_may_act(scheduler) && !scheduler->is_stopping) {
        Duration next = run_slice(scheduler);
        if (next != INSTANT_NEVER)
            timer_start(scheduler->turn, MAX(next - loop_uptime(), 0));
        conditions_write(scheduler);
    } else if (scheduler->should_lead && !scheduler->is_stopping) {
        timer_start(scheduler->turn, INSTANT_SECOND); /* A renewal may yet get through. */
    }
    meters_measure(scheduler);
    if (scheduler->on_stopped && !is_calling(scheduler)) {
        Callback *on_stopped = scheduler->on_stopped;
        scheduler->on_stopped = NULL;
        on_stopped(scheduler->stop_context);
    }
}

/* Following the cluster. */

static const Object *adjust(void *context, const Object *arrived, const Value *document)
{
    Scheduler *scheduler = context;
    if (arrived->kind == KIND_POD)
        return &waiters_adjust(scheduler, (const Pod *)arrived, document)->meta;
    /* A new list may repeat the version that a reservation was made on. */
    const Object *held = catalog_current(scheduler->catalog, arrived);
    if (!held || !held->version || held->version != arrived->version || held->uid != arrived->uid)
        return arrived;
    object_unref(arrived);
    return object_ref(held);
}

static void offer_help(Scheduler *scheduler, const Object *before, const Object *after)
{
    Help help = wake_offer(before, after);
    if (!help)
        return;
    Kind kind = (after ? after : before)->kind;
    bool was_there = before && (kind != KIND_POD || *((const Pod *)before)->node);
    bool is_there = after && (kind != KIND_POD || *((const Pod *)after)->node);
    const char *verb = !is_there ? "Delete" : was_there ? "Update" : "Add";
    backlog_offer(scheduler->backlog, help, kind == KIND_POD ? "AssignedPod" : kind_name(kind), verb, loop_uptime());
}

static void observe(void *context, const Object *before, const Object *after)
{
    Scheduler *scheduler = context;
    Kind kind = (after ? after : before)->kind;
    if (kind == KIND_POD && !after)
        waiters_forget(scheduler, (const Pod *)before);
    if (!scheduler->engine || before == after)
        return;
    engine_observe(scheduler->engine, before, after);
    offer_help(scheduler, before, after);
    volumes_observe(scheduler, kind);
    if (kind == KIND_POD && before && (!after || after->deleted))
        preemptions_observe(scheduler, (const Pod *)before);
    if (kind == KIND_NODE && !after)
        placements_lose_node(scheduler, before->name);
    scheduler_soon(scheduler);
}

static void on_synced(void *context)
{
    Scheduler *scheduler = context;
    scheduler_soon(scheduler);
    if (scheduler->engine)
        return;
    scheduler->engine = engine_new(scheduler->catalog, scheduler->options.config);
    if (scheduler->options.on_synced)
        scheduler->options.on_synced(scheduler->options.context);
}

/* The whole. */

Scheduler *scheduler_new(Client *client, const SchedulerOptions *options)
{
    Loop *loop = client_loop(client);
    Scheduler *scheduler = g_new(Scheduler, 1);
    *scheduler = (Scheduler){
        .options = *options,
        .client = client,
        .mirror = mirror_new(client, &(MirrorOptions){observe, adjust, on_synced, scheduler}),
        .rng = {loop_random()},
        .turn = timer_new(loop, take_turn, scheduler),
        .backlog = backlog_new(options->config, options->metrics),
        .volume_review = timer_new(loop, volumes_review, scheduler),
        .statuses.pause = timer_new(loop, conditions_resume, scheduler),
        .advisor = options->omits_explanations ? NULL : advisor_new(scheduler),
    };
    scheduler->catalog = mirror_catalog(scheduler->mirror);
    for (size_t i = 0; i < G_N_ELEMENTS(followed); i++)
        mirror_follow(scheduler->mirror, followed[i], NULL);
    mirror_follow(scheduler->mirror, KIND_POD,
                  options->shares_pod_watch ? NULL : "status.phase!=Succeeded,status.phase!=Failed");
    meters_begin(scheduler);
    return scheduler;
}

void scheduler_free(Scheduler *scheduler)
{
    if (!scheduler)
        return;
    waiters_clear(scheduler);
    placements_clear(scheduler);
    volumes_clear(scheduler);
    preemptions_clear(scheduler);
    advisor_free(scheduler->advisor);
    backlog_free(scheduler->backlog);
    arena_clear(&scheduler->scratch);
    engine_free(scheduler->engine);
    mirror_free(scheduler->mirror);
    timer_free(scheduler->turn);
    timer_free(scheduler->volume_review);
    timer_free(scheduler->statuses.pause);
    g_free(scheduler);
}

void scheduler_lead(Scheduler *scheduler, const Election *election)
{
    scheduler->should_lead = true;
    scheduler->election = election;
    /* The watch may not yet have told of the last leader's bindings, whose room would then be given out twice. */
    if (election)
        mirror_catch_up(scheduler->mirror, KIND_POD);
    scheduler_soon(scheduler);
}

void scheduler_stop(Scheduler *scheduler, Callback *on_done, void *context)
{
    scheduler->is_stopping = true;
    scheduler->on_stopped = on_done;
    scheduler->stop_context = context;
    scheduler_soon(scheduler);
}
