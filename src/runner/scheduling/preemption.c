/* Makes room for a pod: nominates it, and marks and deletes each victim. The pod is out of the queue until the watch
 * shows them all on their way, as it would else preempt again. */
#include "control/documents.h"
#include "net/log.h"
#include "runner/scheduling/messages.h"
#include "runner/scheduling/state.h"

typedef struct {
    Preemption *preemption;
    const Pod *pod;
    Pending *call;
    bool is_seen_leaving;
    const char *failure;
} Victim;

struct Preemption {
    GList link;
    Scheduler *scheduler;
    Waiter *waiter; /* NULL once the pod waits no more. */
    const Pod *pod;
    Help needs;
    SPAN(Victim) victims;
    Arena arena;
};

static void give_up(Victim *victim, const char *why)
{
    Arena *arena = &victim->preemption->arena;
    victim->failure = arena_printf(arena, "preempting pod %s: %s", victim->pod->meta.uid, why);
}

/* Returns whether the call did what it was for. */
static bool end_call(Victim *victim, const Answer *answer)
{
    victim->call = NULL;
    scheduler_soon(victim->preemption->scheduler);
    if (!answer_is_ok(answer) && !answer_says_pod_is_gone(answer))
        give_up(victim, answer->message);
    return answer_is_ok(answer);
}

static void on_deleted(void *context, const Answer *answer)
{
    Victim *victim = context;
    if (!end_call(victim, answer))
        return;
    Scheduler *scheduler = victim->preemption->scheduler;
    Arena *arena = &scheduler->scratch;
    const Pod *preemptor = victim->preemption->pod, *pod = victim->pod;
    log_info("preempted a pod", "pod", object_key(arena, &pod->meta), "node", pod->node, "for",
             object_key(arena, &preemptor->meta));
    const char *note = arena_printf(arena, "Preempted by pod %s on node %s", preemptor->meta.uid, pod->node);
    Event event = message_event(pod, "Preempting", "Preempted", note);
    Regarding related = message_regarding(preemptor);
    event.related = &related;
    event.source = preemptor->spec->scheduler_name;
    recorder_add(scheduler->options.recorder, &event);
}

static void send_deletion(Victim *victim)
{
    Scheduler *scheduler = victim->preemption->scheduler;
    Arena *arena = &scheduler->scratch;
    if (!victim->preemption->waiter || !scheduler_may_act(scheduler)) {
        give_up(victim, "it was called off");
        return;
    }
    Value *options = value_new(arena, VALUE_MAP);
    value_set_text(arena, options, "apiVersion", "v1");
    value_set_text(arena, options, "kind", "DeleteOptions");
    value_set_text(arena, document_map(arena, options, "preconditions"), "uid", victim->pod->meta.uid);
    Call call = message_call("DELETE", &victim->pod->meta, NULL, options);
    victim->call = client_call(scheduler->client, &call, on_deleted, victim);
}

static void on_marked(void *context, const Answer *answer)
{
    if (end_call(context, answer))
        send_deletion(context);
}

/* The server would put a new condition first, where kube-scheduler puts it last. */
static void put_after_scheduled(Arena *arena, Value *patch)
{
    Value *order = value_ensure(arena, value_get(patch, "status"), "$setElementOrder/conditions", VALUE_LIST);
    value_set_text(arena, value_append(order, value_new(arena, VALUE_MAP)), "type", "PodScheduled");
    value_set_text(arena, value_append(order, value_new(arena, VALUE_MAP)), "type", "DisruptionTarget");
}

static void send_mark(Victim *victim)
{
    Scheduler *scheduler = victim->preemption->scheduler;
    Arena *arena = &scheduler->scratch;
    Value *patch = value_new(arena, VALUE_MAP);
    /* A uid cannot change, so the server refuses this for a namesake. */
    value_set_text(arena, document_map(arena, patch, "metadata"), "uid", victim->pod->meta.uid);
    Value *condition = message_add_condition(arena, patch, victim->pod, "DisruptionTarget", "True");
    value_set_text(arena, condition, "reason", "PreemptionByScheduler");
    value_set_text(arena, condition, "message",
                   arena_printf(arena, "%s: preempting to accommodate a higher priority pod",
                                victim->preemption->pod->spec->scheduler_name));
    value_set_text(arena, condition, "lastTransitionTime", instant_format(arena, loop_now()));
    put_after_scheduled(arena, patch);
    Call call = message_call("PATCH", &victim->pod->meta, "status", patch);
    victim->call = client_call(scheduler->client, &call, on_marked, victim);
}

static const Pod *keep(Arena *arena, const Pod *pod)
{
    arena_defer(arena, (GDestroyNotify)pod_unref, pod_ref(pod));
    return pod;
}

/* Each pod that loses its nomination is woken by that, and may find another node. */
static void nominate(Waiter *waiter, const Decision *decision)
{
    SPAN_EACH (pod, decision->displaced) {
        Waiter *displaced = waiters_find(waiter->scheduler, *pod);
        if (displaced)
            condition_nominate(displaced, SYMBOL_EMPTY);
    }
    condition_nominate(waiter, decision->node->meta.name);
    condition_write_now(waiter);
}

void preemption_begin(Waiter *waiter, const Decision *decision, Help needs)
{
    Scheduler *scheduler = waiter->scheduler;
    Preemption *preemption = waiter->preemption = g_new(Preemption, 1);
    *preemption = (Preemption){{preemption}, scheduler, waiter, .needs = needs};
    g_queue_push_tail_link(&scheduler->preemptions, &preemption->link);
    Arena *arena = &preemption->arena;
    preemption->pod = keep(arena, waiter->pod);
    SPAN_EACH (pod, decision->victims)
        span_append(arena, preemption->victims,
                    (Victim){preemption, keep(arena, *pod), .is_seen_leaving = (*pod)->meta.deleted});
    scheduler->n_ahead += preemption->victims.n;
    nominate(waiter, decision);
    SPAN_EACH (victim, preemption->victims)
        (victim->pod->preempted ? send_deletion : send_mark)(victim);
}

void preemption_orphan(Preemption *preemption)
{
    preemption->waiter = NULL;
}

void preemptions_observe(Scheduler *scheduler, const Pod *leaving)
{
    for (GList *link = scheduler->preemptions.head; link; link = link->next) {
        SPAN_EACH (victim, ((Preemption *)link->data)->victims)
            victim->is_seen_leaving |= victim->pod->meta.uid == leaving->meta.uid;
    }
}

static void preemption_free(Preemption *preemption)
{
    Scheduler *scheduler = preemption->scheduler;
    SPAN_EACH (victim, preemption->victims) {
        if (victim->call)
            client_cancel(scheduler->client, victim->call);
    }
    scheduler->n_ahead -= preemption->victims.n;
    g_queue_unlink(&scheduler->preemptions, &preemption->link);
    arena_clear(&preemption->arena);
    g_free(preemption);
}

/* After a failure the pod keeps its nomination, and with it the room that the other victims leave. */
static void review(Preemption *preemption)
{
    const char *failure = NULL;
    SPAN_EACH (victim, preemption->victims) {
        if (victim->call || !(victim->is_seen_leaving || victim->failure))
            return;
        failure = failure || victim->is_seen_leaving ? failure : victim->failure;
    }
    Waiter *waiter = preemption->waiter;
    Backlog *backlog = preemption->scheduler->backlog;
    if (waiter && failure) {
        attempt_report_error(waiter, failure);
        backlog_back_off(backlog, &waiter->ticket, loop_uptime());
    } else if (waiter) {
        backlog_park(backlog, &waiter->ticket, preemption->needs, loop_uptime());
    }
    if (waiter)
        waiter->preemption = NULL;
    preemption_free(preemption);
}

void preemptions_review(Scheduler *scheduler)
{
    for (GList *link = scheduler->preemptions.head, *next; link; link = next) {
        next = link->next;
        review(link->data);
    }
}

bool preemptions_are_calling(const Scheduler *scheduler)
{
    for (const GList *link = scheduler->preemptions.head; link; link = link->next) {
        SPAN_EACH (victim, ((const Preemption *)link->data)->victims) {
            if (victim->call)
                return true;
        }
    }
    return false;
}

void preemptions_clear(Scheduler *scheduler)
{
    while (scheduler->preemptions.head)
        preemption_free(g_queue_peek_head(&scheduler->preemptions));
}
