/* Brings a waiting pod's PodScheduled condition and its nomination in step with the latest attempt. A report that is
 * overtaken before its turn is never written. */
#include "control/documents.h"
#include "net/log.h"
#include "runner/scheduling/messages.h"
#include "runner/scheduling/state.h"

/* The API server's time goes to bindings first. */
enum { MOST_WRITING = 32, MOST_BESIDE_BINDINGS = 4 };

/* text may be NULL. */
static void assign(Symbol *place, const char *text)
{
    Symbol old = *place;
    *place = text ? symbol_new(text) : NULL;
    symbol_unref(old);
}

static void report_clear(Report *report)
{
    symbol_unref(report->reason);
    symbol_unref(report->message);
    symbol_unref(report->nominated_node);
}

/* A write that was made on the version in hand has changed what that one says, or may. */
static bool is_in_step(const Waiter *waiter)
{
    const Report *a = &waiter->status.seen, *b = &waiter->status.wanted;
    return a->reason == b->reason && a->message == b->message && a->nominated_node == b->nominated_node &&
           a->generation == b->generation && waiter->status.written_over != waiter->pod->meta.version;
}

static void leave_line(Waiter *waiter)
{
    if (waiter->status.line)
        g_queue_unlink(g_steal_pointer(&waiter->status.line), &waiter->status.link);
}

static void move_to(GQueue *line, Waiter *waiter)
{
    leave_line(waiter);
    waiter->status.line = line;
    waiter->status.link.data = waiter;
    g_queue_push_tail_link(line, &waiter->status.link);
}

static bool can_write(const Waiter *waiter)
{
    return waiter->status.is_owed && !waiter->status.call && waiter->status.refused_at != waiter->pod->meta.version;
}

static void join_line(Waiter *waiter)
{
    if (waiter->status.line || !can_write(waiter))
        return;
    move_to(&waiter->scheduler->statuses.owed, waiter);
    scheduler_soon(waiter->scheduler);
}

static void owe(Waiter *waiter)
{
    waiter->status.is_owed |= waiter->status.is_forced || !is_in_step(waiter);
    join_line(waiter);
}

void condition_see(Waiter *waiter, const Value *document)
{
    const Value *condition = value_find(value_at(document, "status.conditions"), "type", "PodScheduled");
    bool is_false = value_text_is(value_get(condition, "status"), "False");
    Report *seen = &waiter->status.seen, *wanted = &waiter->status.wanted;
    assign(&seen->reason, is_false ? value_text_at(condition, "reason") : NULL);
    assign(&seen->message, is_false ? value_text_at(condition, "message") : NULL);
    assign(&seen->nominated_node, waiter->pod->nominated_node);
    seen->generation = value_int(value_get(condition, "observedGeneration"), 0);
    if (!waiter->status.is_owed && !waiter->status.call && waiter->status.written_over != waiter->pod->meta.version)
        assign(&wanted->nominated_node, seen->nominated_node);
    join_line(waiter);
}

void condition_want(Waiter *waiter, const char *reason, const char *message)
{
    assign(&waiter->status.wanted.reason, reason);
    assign(&waiter->status.wanted.message, message);
    waiter->status.wanted.generation = waiter->pod->meta.generation;
    owe(waiter);
}

void condition_nominate(Waiter *waiter, Symbol node)
{
    if (waiter->status.wanted.nominated_node == node)
        return;
    symbol_assign(&waiter->status.wanted.nominated_node, node);
    owe(waiter);
    waiter_publish(waiter);
}

void condition_withdraw(Waiter *waiter)
{
    waiter->status.is_owed = waiter->status.is_forced = false;
    leave_line(waiter);
}

void condition_clear(Waiter *waiter)
{
    leave_line(waiter);
    if (waiter->status.call) {
        client_cancel(waiter->scheduler->client, waiter->status.call);
        waiter->scheduler->statuses.n_writing--;
    }
    report_clear(&waiter->status.seen);
    report_clear(&waiter->status.wanted);
}

/* Writing. */

/* For up to a second its pod rests and its place stays taken, which bounds the repeats of one pod and of all. */
static void pause_after_failure(Waiter *waiter)
{
    Scheduler *scheduler = waiter->scheduler;
    move_to(&scheduler->statuses.resting, waiter);
    if (scheduler->statuses.n_failed++ == 0)
        timer_start(scheduler->statuses.pause, INSTANT_SECOND);
}

void conditions_resume(void *context)
{
    Scheduler *scheduler = context;
    scheduler->statuses.n_failed = 0;
    for (Waiter *waiter; (waiter = g_queue_peek_head(&scheduler->statuses.resting));) {
        leave_line(waiter);
        join_line(waiter);
    }
    scheduler_soon(scheduler);
}

static void on_answer(void *context, const Answer *answer)
{
    Waiter *waiter = context;
    Scheduler *scheduler = waiter->scheduler;
    waiter->status.call = NULL;
    scheduler->statuses.n_writing--;
    scheduler_soon(scheduler);
    if (answer_is_outdated(answer)) {
        waiter->status.refused_at = waiter->status.written_over;
    } else if (!answer_is_ok(answer)) {
        log_warning("cannot write the status of a pod", "pod", object_key(&scheduler->scratch, &waiter->pod->meta),
                    "error", answer->message);
        pause_after_failure(waiter);
    }
    /* After a plain refusal the next attempt is soon enough, unless an undo waits for this write. */
    bool is_worth_repeating = answer_is_outdated(answer) || answer_leaves_doubt(answer);
    if (!answer_is_ok(answer) && (waiter->status.is_forced || (is_worth_repeating && !*waiter->assumed_node)))
        waiter->status.is_owed = true;
    join_line(waiter);
}

static Value *patch_for(const Waiter *waiter, Arena *arena)
{
    const Report *seen = &waiter->status.seen, *wanted = &waiter->status.wanted;
    Value *patch = message_for_version(arena, &waiter->pod->meta);
    if (wanted->nominated_node != seen->nominated_node)
        value_set(document_map(arena, patch, "status"), "nominatedNodeName",
                  *wanted->nominated_node ? value_new_text(arena, wanted->nominated_node)
                                          : value_new(arena, VALUE_NULL));
    if (!wanted->reason)
        return patch;
    Value *condition = message_add_condition(arena, patch, waiter->pod, "PodScheduled", "False");
    value_set_text(arena, condition, "reason", wanted->reason);
    value_set_text(arena, condition, "message", wanted->message);
    if (wanted->generation)
        value_set_int(arena, condition, "observedGeneration", wanted->generation);
    if (!seen->reason)
        value_set_text(arena, condition, "lastTransitionTime", instant_format(arena, loop_now()));
    if (waiter->status.is_forced && seen->message == wanted->message)
        value_set_text(arena, condition, "lastProbeTime", instant_format(arena, loop_now()));
    return patch;
}

static void write_status(Waiter *waiter)
{
    Scheduler *scheduler = waiter->scheduler;
    leave_line(waiter);
    waiter->status.is_owed = false;
    if (is_in_step(waiter) && !waiter->status.is_forced)
        return;
    Call call = message_call("PATCH", &waiter->pod->meta, "status", patch_for(waiter, &scheduler->scratch));
    waiter->status.written_over = waiter->pod->meta.version;
    waiter->status.call = client_call(scheduler->client, &call, on_answer, waiter);
    scheduler->statuses.n_writing++;
}

void condition_write_now(Waiter *waiter)
{
    if (can_write(waiter))
        write_status(waiter);
}

void conditions_write(Scheduler *scheduler)
{
    size_t most = scheduler->n_ahead > 0 ? MOST_BESIDE_BINDINGS : MOST_WRITING;
    while (scheduler->statuses.owed.head && scheduler->statuses.n_writing + scheduler->statuses.n_failed < most &&
           scheduler_may_act(scheduler))
        write_status(scheduler->statuses.owed.head->data);
}
