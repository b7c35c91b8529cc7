/* Writes a pod's status, and at last deletes the pod. A pod has one request at a time, and its body is made only when
 * its turn has come. So changes that follow each other closely are one write, and a queue of pods holds no bodies. */
#include <stdlib.h>

#include "agent/worker.h"
#include "net/log.h"

enum { MOST_REQUESTS = 128 };

/* Of writing the same status again, should someone keep undoing it. */
static const Duration repair_period = INSTANT_SECOND;

/* A request. It outlives a pod that goes meanwhile, because to cancel it would cost its connection. */
typedef struct Errand {
    Agency *agency;
    Worker *worker; /* Or NULL. */
    bool removes;
    GList link;
    Pending *request;
} Errand;

static void send_waiting(Agency *agency);

static int64_t version_of(const Value *pod)
{
    return strtoll(value_text_at(pod, "metadata.resourceVersion"), NULL, 10);
}

void report_observe(Worker *worker, const Value *pod)
{
    Report *report = &worker->report;
    int64_t version = version_of(pod);
    /* The watch may bring versions from before a write after the answer to that write. */
    if (version < report->version && report->is_ahead_of_watch)
        return;
    report->is_ahead_of_watch = false;
    report->version = version;
    report->stored = status_summarize(value_get(pod, "status"));
}

/* NULL when the stored one will do. */
static Value *next_status(const Worker *worker, Arena *arena, uint64_t *digest)
{
    const Report *report = &worker->report;
    const StatusSummary *stored = &report->stored;
    if (stored->is_final || life_is_undecided(worker->life))
        return NULL;
    StatusNode node = {worker->agent->ip, node_is_ready(worker->agent->node)};
    Value *status = status_patch(arena, worker->life, stored, node, loop_now());
    StatusSummary wanted = status_summarize(status);
    *digest = wanted.digest + wanted.sizes;
    bool is_stored = wanted.digest == stored->digest || (*digest == report->sent && stored->digest == report->echo);
    is_stored &= !worker->agent->runtime->ops->is_real || wanted.sizes == stored->sizes;
    return is_stored && wanted.truths[CONDITION_READY] == stored->truths[CONDITION_READY] ? NULL : status;
}

static bool needs_removal(const Worker *worker)
{
    return life_awaits_removal(worker->life) && !worker->report.has_removed;
}

static void note_written(Report *report, const Value *pod)
{
    StatusSummary written = status_summarize(value_get(pod, "status"));
    report->echo = written.digest;
    if (version_of(pod) > report->version) {
        report->stored = written;
        report->version = version_of(pod);
        report->is_ahead_of_watch = true;
    }
}

/* A pod that is gone, or has a namesake in its place, is no news: the watch will drop it. */
static void note_failure(Worker *worker, const Answer *answer)
{
    Agency *agency = worker->agent->agency;
    const Object *pod = &life_pod(worker->life)->meta;
    worker->report.sent = 0;
    worker->report.due = loop_now() + back_off(&worker->report.retry);
    if (agency->is_failing || answer->status == 404 || answer->status == 409 || strstr(answer->message, "metadata.uid"))
        return;
    agency->is_failing = true;
    log_warning("cannot report on a pod; trying again", "namespace", pod->namespace, "pod", pod->name, "error",
                answer->message);
}

static void on_answer(void *context, const Answer *answer)
{
    g_autofree Errand *errand = context;
    Worker *worker = errand->worker;
    g_queue_unlink(&errand->agency->errands, &errand->link);
    send_waiting(errand->agency);
    if (!worker)
        return;
    worker->report.errand = NULL;
    worker_wake(worker);
    if (!answer_is_ok(answer)) {
        note_failure(worker, answer);
        return;
    }
    errand->agency->is_failing = false;
    worker->report.retry = 0;
    if (errand->removes)
        worker->report.has_removed = true;
    else
        note_written(&worker->report, answer->object);
}

/* The uid keeps either request from a new pod of the same name. */
static void send_one(Worker *worker)
{
    Agency *agency = worker->agent->agency;
    Report *report = &worker->report;
    const Object *pod = &life_pod(worker->life)->meta;
    g_auto(Arena) arena = {0};
    uint64_t digest = 0;
    Value *status = next_status(worker, &arena, &digest), *body = value_new(&arena, VALUE_MAP);
    Call call = {.resource = agency->pods, .namespace = pod->namespace, .name = pod->name, .body = body};
    if (status) {
        value_set_text(&arena, value_ensure(&arena, body, "metadata", VALUE_MAP), "uid", pod->uid);
        value_add(body, "status", status);
        call.method = "PATCH";
        call.subresource = "status";
        call.manager = "kubelet";
        if (digest == report->sent)
            report->repaired = loop_now();
        report->sent = digest;
    } else if (needs_removal(worker)) {
        value_set_int(&arena, body, "gracePeriodSeconds", 0);
        value_set_text(&arena, value_ensure(&arena, body, "preconditions", VALUE_MAP), "uid", pod->uid);
        call.method = "DELETE";
        call.ignores_object = true;
    } else {
        return;
    }
    Errand *errand = report->errand = g_new(Errand, 1);
    *errand =
        (Errand){agency, worker, !status, {.data = errand}, client_call(agency->client, &call, on_answer, errand)};
    g_queue_push_tail_link(&agency->errands, &errand->link);
}

static void send_waiting(Agency *agency)
{
    while (agency->errands.length < MOST_REQUESTS && agency->reports.head) {
        Worker *worker = g_steal_pointer(&g_queue_pop_head_link(&agency->reports)->data);
        if (agent_is_active(worker->agent))
            send_one(worker);
    }
}

Instant report_consider(Worker *worker, Arena *arena)
{
    Agency *agency = worker->agent->agency;
    Report *report = &worker->report;
    uint64_t digest = 0;
    if (report->errand || report->turn.data || !(next_status(worker, arena, &digest) || needs_removal(worker)))
        return INSTANT_NEVER;
    Instant due = MAX(report->due, digest == report->sent ? report->repaired + repair_period : INSTANT_UNSET);
    if (due > loop_now())
        return due;
    report->turn.data = worker;
    g_queue_push_tail_link(&agency->reports, &report->turn);
    send_waiting(agency);
    return INSTANT_NEVER;
}

void report_forget(Worker *worker)
{
    Agency *agency = worker->agent->agency;
    Report *report = &worker->report;
    if (report->turn.data)
        g_queue_unlink(&agency->reports, &report->turn);
    if (report->errand)
        report->errand->worker = NULL;
}

void report_cancel_all(Agency *agency)
{
    while (agency->errands.head) {
        g_autofree Errand *errand = g_queue_pop_head_link(&agency->errands)->data;
        client_cancel(agency->client, errand->request);
    }
}
