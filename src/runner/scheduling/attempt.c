#include "net/log.h"
#include "runner/scheduling/messages.h"
#include "runner/scheduling/meters.h"
#include "runner/scheduling/state.h"

/* With this many waiting, one change wakes more pods than the server should hear of. Their conditions stay current. */
enum { CROWD = 1000 };
#define QUIET_IN_A_CROWD (240 * INSTANT_SECOND)

static void report(Waiter *waiter, const char *reason, const char *message)
{
    condition_want(waiter, reason, message);
    if (waiter->scheduler->waiters.n > CROWD && loop_uptime() < waiter->quiet_until)
        return;
    waiter->quiet_until = loop_uptime() + QUIET_IN_A_CROWD;
    Event event = message_event(waiter->pod, "Scheduling", "FailedScheduling", message);
    event.is_warning = true;
    recorder_add(waiter->scheduler->options.recorder, &event);
}

void attempt_report_error(Waiter *waiter, const char *message)
{
    Scheduler *scheduler = waiter->scheduler;
    log_warning("cannot schedule a pod", "pod", object_key(&scheduler->scratch, &waiter->pod->meta), "error", message);
    report(waiter, REASON_ERROR, message);
    meters_count_attempt(scheduler, waiter->pod, "error", waiter->history.last_tried);
    scheduler_soon(scheduler);
}

/* Returns what could help the pod. */
static Help report_misfit(Waiter *waiter, const Rejection *rejection)
{
    Scheduler *scheduler = waiter->scheduler;
    log_debug("found no node for a pod", "pod", object_key(&scheduler->scratch, &waiter->pod->meta), "message",
              rejection->message);
    report(waiter, REASON_UNSCHEDULABLE, rejection->message);
    meters_count_attempt(scheduler, waiter->pod, "unschedulable", waiter->history.last_tried);
    meters_blame(waiter, rejection->objectors);
    return wake_needs_after(scheduler->options.config, waiter->pod->spec, rejection->objectors);
}

static void turn_away(Waiter *waiter, const Decision *decision, const Rejection *rejection)
{
    Scheduler *scheduler = waiter->scheduler;
    if (!decision->keeps_nomination)
        condition_nominate(waiter, SYMBOL_EMPTY);
    if (rejection->is_error) {
        attempt_report_error(waiter, rejection->message);
        backlog_back_off(scheduler->backlog, &waiter->ticket, loop_uptime());
        return;
    }
    backlog_park(scheduler->backlog, &waiter->ticket, report_misfit(waiter, rejection), loop_uptime());
    if (decision->kind == DECISION_NO_FIT && !decision->keeps_nomination)
        advisor_note_misfit(waiter);
}

bool attempt_run(Waiter *waiter)
{
    Scheduler *scheduler = waiter->scheduler;
    Arena *arena = &scheduler->scratch;
    waiter->history.last_tried = loop_uptime();
    if (waiter->history.attempts++ == 0)
        waiter->history.first_tried = waiter->history.last_tried;
    AUTO_UNREF const Pod *pod = waiter_view(waiter);
    Decision decision = engine_decide(scheduler->engine, pod, &scheduler->rng, arena);
    Rejection rejection =
        decision.kind == DECISION_PLACE ? (Rejection){0} : engine_rejection(scheduler->engine, pod, arena);
    meters_count_decision(waiter, &decision);
    if (decision.kind != DECISION_PLACE && decision.kind != DECISION_PREEMPT) {
        turn_away(waiter, &decision, &rejection);
        return false;
    }
    advisor_forget(waiter);
    if (decision.kind == DECISION_PREEMPT) {
        preemption_begin(waiter, &decision, report_misfit(waiter, &rejection));
    } else {
        meters_blame(waiter, 0);
        placement_begin(waiter, &decision);
    }
    return true;
}
