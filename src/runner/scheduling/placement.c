/* Carries out a decision to place a pod. The pod takes its room in the catalog at once, and gives it back only when it
 * is certain that the server has not bound it, and no longer can. */
#include "control/documents.h"
#include "net/log.h"
#include "runner/scheduling/messages.h"
#include "runner/scheduling/meters.h"
#include "runner/scheduling/state.h"

/* How long the watch has to tell what became of a binding, before that is forced. */
#define PATIENCE INSTANT_SECOND

typedef enum {
    STEP_VOLUMES, /* Its claims are being bound. */
    STEP_BINDING,
    STEP_DOUBTING, /* The answer did not tell whether the pod is bound, and the watch has not yet. */
    STEP_FENCING,  /* The error is being written on the pod: that makes a new version, on which the binding fails. */
} Step;

struct Placement {
    GList link;
    Scheduler *scheduler;
    Waiter *waiter; /* NULL once the pod is seen bound or gone, which may be before the answer. */
    const Pod *pod; /* The version that is bound. */
    Symbol node;
    Step step;
    Duration step_began;
    Reservation *reservation;
    Pending *call;
    Timer *patience;
    char *failure;
    bool is_outdated; /* The server has a later version of the pod: no fault of anyone's. */
    bool is_seen_bound;
    History history;
};

static bool is_ahead(Step step)
{
    return step == STEP_BINDING || step == STEP_DOUBTING;
}

static void enter(Placement *placement, Step step)
{
    placement->scheduler->n_ahead += is_ahead(step) - is_ahead(placement->step);
    placement->step = step;
    placement->step_began = loop_uptime();
    scheduler_soon(placement->scheduler);
}

static void placement_free(Placement *placement)
{
    Scheduler *scheduler = placement->scheduler;
    enter(placement, STEP_VOLUMES);
    g_queue_unlink(&scheduler->placements, &placement->link);
    if (placement->waiter)
        placement->waiter->placement = NULL;
    if (placement->call)
        client_cancel(scheduler->client, placement->call);
    g_clear_pointer(&placement->reservation, volumes_abandon);
    timer_free(placement->patience);
    pod_unref(placement->pod);
    symbol_unref(placement->node);
    g_free(placement->failure);
    g_free(placement);
}

/* The pod stays assumed until the watch shows it bound. */
static void succeed(Placement *placement)
{
    Scheduler *scheduler = placement->scheduler;
    const char *key = object_key(&scheduler->scratch, &placement->pod->meta);
    log_debug("bound a pod", "pod", key, "node", placement->node);
    const char *note = arena_printf(&scheduler->scratch, "Successfully assigned %s to %s", key, placement->node);
    Event event = message_event(placement->pod, "Binding", "Scheduled", note);
    recorder_add(scheduler->options.recorder, &event);
    meters_count_success(scheduler, placement->pod, &placement->history);
    placement_free(placement);
}

/* Puts the pod back in the queue. The caller sees to the catalog. */
static void undo(Placement *placement)
{
    Waiter *waiter = placement->waiter;
    Backlog *backlog = placement->scheduler->backlog;
    waiter_assume(waiter, SYMBOL_EMPTY);
    waiter->status.is_forced = false;
    if (placement->is_outdated && placement->step != STEP_FENCING) {
        backlog_add(backlog, &waiter->ticket, false, "UnschedulablePodUpdate");
    } else {
        if (placement->step != STEP_FENCING)
            attempt_report_error(waiter, placement->failure);
        backlog_back_off(backlog, &waiter->ticket, loop_uptime());
    }
    placement_free(placement);
}

static void fail(Placement *placement)
{
    Waiter *waiter = placement->waiter;
    undo(placement);
    condition_nominate(waiter, SYMBOL_EMPTY);
    waiter_publish(waiter);
}

static bool can_still_land(const Placement *placement)
{
    return placement->waiter->pod->meta.version == placement->pod->meta.version;
}

static void fence(void *context)
{
    Placement *placement = context;
    if (!can_still_land(placement)) {
        fail(placement);
        return;
    }
    enter(placement, STEP_FENCING);
    placement->waiter->status.is_forced = true;
    attempt_report_error(placement->waiter, placement->failure);
}

static void doubt(Placement *placement)
{
    enter(placement, STEP_DOUBTING);
    placement->patience = timer_new(client_loop(placement->scheduler->client), fence, placement);
    timer_start(placement->patience, can_still_land(placement) ? PATIENCE : 0);
}

/* Admission comes before the write. A webhook that is down may bar the fence too, and the room would stay taken. */
static bool met_a_broken_webhook(const Answer *answer)
{
    return answer->status == 500 &&
           g_str_has_prefix(answer->message, "Internal error occurred: failed calling webhook");
}

static void on_answer(void *context, const Answer *answer)
{
    Placement *placement = context;
    placement->call = NULL;
    meters_count_step(placement->scheduler, placement->pod, "Bind", answer_is_ok(answer), placement->step_began);
    if (answer_is_ok(answer) || placement->is_seen_bound) {
        succeed(placement);
        return;
    }
    placement->failure = g_strconcat("running Bind plugin \"DefaultBinder\": ", answer->message, NULL);
    placement->is_outdated = answer_is_outdated(answer);
    if (!placement->waiter)
        placement_free(placement);
    else if (placement->is_outdated || (answer_leaves_doubt(answer) && !met_a_broken_webhook(answer)))
        doubt(placement);
    else
        fail(placement);
}

static void send_binding(Placement *placement)
{
    Arena *arena = &placement->scheduler->scratch;
    pod_unref(placement->pod);
    placement->pod = pod_ref(placement->waiter->pod);
    const Object *pod = &placement->pod->meta;
    Value *binding = message_for_version(arena, pod), *metadata = value_get(binding, "metadata");
    value_set_text(arena, binding, "apiVersion", "v1");
    value_set_text(arena, binding, "kind", "Binding");
    value_set_text(arena, metadata, "name", pod->name);
    value_set_text(arena, metadata, "namespace", pod->namespace);
    value_set_text(arena, metadata, "uid", pod->uid);
    Value *target = document_map(arena, binding, "target");
    value_set_text(arena, target, "kind", "Node");
    value_set_text(arena, target, "name", placement->node);
    Call call = message_call("POST", pod, "binding", binding);
    placement->call = client_call(placement->scheduler->client, &call, on_answer, placement);
    enter(placement, STEP_BINDING);
}

static void on_volumes(void *context, const char *failure)
{
    Placement *placement = context;
    placement->reservation = NULL;
    meters_count_step(placement->scheduler, placement->pod, "PreBind", !failure, placement->step_began);
    if (!failure) {
        send_binding(placement);
        return;
    }
    placement->failure = g_strconcat("running PreBind plugin \"VolumeBinding\": ", failure, NULL);
    fail(placement);
}

void placement_begin(Waiter *waiter, const Decision *decision)
{
    Placement *placement = waiter->placement = g_new(Placement, 1);
    *placement = (Placement){
        .link.data = placement,
        .scheduler = waiter->scheduler,
        .waiter = waiter,
        .pod = pod_ref(waiter->pod),
        .node = symbol_ref(decision->node->meta.name),
        .step_began = loop_uptime(),
        .history = waiter->history,
    };
    g_queue_push_tail_link(&waiter->scheduler->placements, &placement->link);
    condition_withdraw(waiter);
    waiter_assume(waiter, placement->node);
    if (decision->volumes.n > 0)
        placement->reservation = volumes_reserve(waiter, decision->volumes, on_volumes, placement);
    else
        send_binding(placement);
    waiter_publish(waiter);
}

void placement_review(Placement *placement)
{
    if (placement->step >= STEP_DOUBTING && !can_still_land(placement))
        undo(placement);
}

void placement_orphan(Placement *placement, const Pod *last)
{
    placement->waiter = NULL;
    placement->is_seen_bound = last && last->node == placement->node && placement->step != STEP_VOLUMES;
    if (placement->call)
        return;
    if (placement->is_seen_bound)
        succeed(placement);
    else
        placement_free(placement);
}

/* The server would take a binding to a node that does not exist, and the pod would then be deleted. */
void placements_lose_node(Scheduler *scheduler, Symbol node)
{
    for (GList *link = scheduler->placements.head; link; link = link->next) {
        Placement *placement = link->data;
        if (placement->node != node || !placement->call || !placement->waiter)
            continue;
        client_cancel(scheduler->client, g_steal_pointer(&placement->call));
        placement->failure = g_strdup_printf("node \"%s\" was deleted while the pod was being bound to it", node);
        doubt(placement);
    }
}

bool placements_are_calling(const Scheduler *scheduler)
{
    for (const GList *link = scheduler->placements.head; link; link = link->next) {
        if (((const Placement *)link->data)->call)
            return true;
    }
    return false;
}

void placements_clear(Scheduler *scheduler)
{
    while (scheduler->placements.head)
        placement_free(g_queue_peek_head(&scheduler->placements));
}
