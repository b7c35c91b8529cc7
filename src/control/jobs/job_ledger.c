#include "control/jobs/job_ledger.h"

#include "control/documents.h"
#include "control/jobs/job_pods.h"
#include "control/workloads/census.h"

#define UNCOUNTED "uncountedTerminatedPods"

enum { MOST_UNCOUNTED = 500 }; /* Keeps the status small. The rest wait for the next pass. */

static Value *uncounted(const JobLedger *ledger)
{
    return document_map(ledger->draft.pass->arena, ledger->draft.status, UNCOUNTED);
}

static GHashTable *tracked_by_uid(Pods pods)
{
    GHashTable *tracked = g_hash_table_new(NULL, NULL);
    SPAN_EACH (pod, pods) {
        if ((*pod)->is_tracked)
            g_hash_table_insert(tracked, (char *)(*pod)->meta.uid, (Pod *)*pod);
    }
    return tracked;
}

/* Counts the listed pods that have lost their finalizer, and takes the others out of tracked. Returns both together. */
static int64_t settle_list(JobLedger *ledger, const char *outcome, GHashTable *tracked)
{
    Arena *arena = ledger->draft.pass->arena;
    const Value *listed = value_remove(uncounted(ledger), outcome);
    int64_t total = draft_count(&ledger->draft, outcome) + (int64_t)value_count(listed), counted = total;
    VALUE_EACH (uid, listed) {
        void *pod;
        if (!g_hash_table_steal_extended(tracked, symbol_find(value_text(uid)), NULL, &pod))
            continue;
        value_append(value_ensure(arena, uncounted(ledger), outcome, VALUE_LIST), value_alias(arena, uid));
        span_append(arena, ledger->to_release, pod);
        counted--;
    }
    draft_set_count(&ledger->draft, outcome, MIN(counted, INT32_MAX));
    return total;
}

static Ending ending_of(const JobLedger *ledger, const Pod *pod)
{
    return job_ending(ledger->draft.pass->arena, ledger->job, value_get(ledger->spec, "podFailurePolicy"), pod);
}

static int compare_times(const void *a, const void *b)
{
    const Ending *x = a, *y = b;
    return x->at != y->at ? (x->at > y->at) - (x->at < y->at) : x->has_succeeded - y->has_succeeded;
}

static int compare_indexes(const void *a, const void *b)
{
    const Ending *x = a, *y = b;
    return (x->index > y->index) - (x->index < y->index);
}

/* Of one index, the pod that has most failures behind it comes last. */
static int compare_attempts(const void *a, const void *b)
{
    const Ending *x = a, *y = b;
    int64_t lead = (x->failures + x->ignored_failures) - (y->failures + y->ignored_failures);
    return x->index != y->index ? compare_indexes(a, b) : lead ? (lead > 0) - (lead < 0) : compare_times(a, b);
}

static void sort_endings(Endings endings, GCompareFunc compare)
{
    if (endings.n > 1)
        qsort(endings.items, endings.n, sizeof(Ending), compare);
}

static void survey(JobLedger *ledger, GHashTable *unlisted)
{
    Arena *arena = ledger->draft.pass->arena;
    Endings ended = {0};
    SPAN_EACH (each, ledger->pods) {
        const Pod *pod = *each;
        ledger->tracked += pod->is_tracked;
        ledger->terminating += pod->meta.deleted && !pod_is_finished(pod);
        ledger->ready += pod_is_active(pod) && pod->ready;
        if (pod_is_active(pod))
            span_append(arena, ledger->active, pod);
        if (pod->is_tracked && job_pod_has_ended(ledger->job, pod))
            span_append(arena, ended, ending_of(ledger, pod));
    }
    sort_endings(ended, compare_times);
    SPAN_EACH (ending, ended) {
        job_streak_add(&ledger->streak, ending);
        if (g_hash_table_contains(unlisted, ending->pod->meta.uid))
            span_append(arena, ledger->fresh, *ending);
    }
    sort_endings(ledger->fresh, compare_attempts);
}

static bool counts_as_failure(const JobLedger *ledger, const Ending *ending)
{
    return !ending->has_succeeded && ending->ruling != RULING_IGNORE &&
           (!ledger->job->job.is_indexed || ending->index >= 0);
}

static void add_up_indexes(JobLedger *ledger)
{
    Arena *arena = ledger->draft.pass->arena;
    int64_t completions = ledger->job->job.completions;
    Indexes *completed = &ledger->completed_indexes, *failed = &ledger->failed_indexes;
    indexes_read(arena, completed, value_text_at(ledger->draft.status, "completedIndexes"));
    indexes_read(arena, failed, value_text_at(ledger->draft.status, "failedIndexes"));
    indexes_settle(failed, completions);
    SPAN_EACH (ending, ledger->fresh) {
        if (ending->has_succeeded && !indexes_have(*failed, ending->index))
            indexes_add(arena, completed, ending->index);
    }
    indexes_settle(completed, completions);
    SPAN_EACH (ending, ledger->fresh) {
        bool is_spent = ending->ruling == RULING_FAIL_INDEX || ending->failures >= ledger->limit_per_index;
        if (ledger->limit_per_index >= 0 && counts_as_failure(ledger, ending) && is_spent &&
            !indexes_have(*completed, ending->index))
            indexes_add(arena, failed, ending->index);
    }
    indexes_settle(failed, completions);
    ledger->succeeded = indexes_count(*completed);
}

JobLedger job_ledger_open(Pass *pass, const Workload *job)
{
    JobLedger ledger = {draft_of_status(pass, &job->meta), job, .pods = census_pods(pass, job),
                        .streak = *pass->memory};
    ledger.spec = value_get(ledger.draft.document, "spec");
    ledger.limit_per_index = value_int(value_get(ledger.spec, "backoffLimitPerIndex"), -1);
    g_autoptr(GHashTable) unlisted = tracked_by_uid(ledger.pods);
    ledger.succeeded = settle_list(&ledger, "succeeded", unlisted);
    ledger.failed = settle_list(&ledger, "failed", unlisted);
    survey(&ledger, unlisted);
    SPAN_EACH (ending, ledger.fresh) {
        ledger.succeeded += ending->has_succeeded;
        ledger.failed += counts_as_failure(&ledger, ending);
    }
    if (job->job.is_indexed)
        add_up_indexes(&ledger);
    return ledger;
}

const Ending *job_ledger_predecessor(const JobLedger *ledger, int64_t index)
{
    Endings fresh = ledger->fresh;
    if (ledger->limit_per_index < 0 || index < 0 || fresh.n == 0 || indexes_have(ledger->completed_indexes, index) ||
        indexes_have(ledger->failed_indexes, index))
        return NULL;
    const Ending *last = bsearch(&(Ending){.index = index}, fresh.items, fresh.n, sizeof(Ending), compare_indexes);
    while (last && last + 1 < fresh.items + fresh.n && last[1].index == index)
        last++;
    return last;
}

static void enter(JobLedger *ledger, const Ending *ending, size_t *room)
{
    Arena *arena = ledger->draft.pass->arena;
    const char *outcome = counts_as_failure(ledger, ending)                       ? "failed"
                          : ending->has_succeeded && !ledger->job->job.is_indexed ? "succeeded"
                                                                                  : NULL;
    if (outcome && *room == 0)
        return;
    if (outcome) {
        value_append(value_ensure(arena, uncounted(ledger), outcome, VALUE_LIST),
                     value_new_text(arena, ending->pod->meta.uid));
        --*room;
    }
    span_append(arena, ledger->to_release, ending->pod);
}

/* A failed pod is all that records how often its index has failed, so it is held until its successor exists. */
static void enter_fresh(JobLedger *ledger, Course course, size_t *room)
{
    Indexes running = {0};
    if (ledger->limit_per_index >= 0) {
        SPAN_EACH (pod, ledger->active)
            indexes_add(ledger->draft.pass->arena, &running, job_pod_index(ledger->job, *pod));
    }
    indexes_settle(&running, ledger->job->job.completions);
    SPAN_EACH (ending, ledger->fresh) {
        if (course != COURSE_RUNNING || job_ledger_predecessor(ledger, ending->index) != ending ||
            indexes_have(running, ending->index))
            enter(ledger, ending, room);
    }
}

/* A pod that is cut short by its Job's failure has failed too. One that the Job had no more need of counts as nothing.
 */
static void enter_unended(JobLedger *ledger, Course course, size_t *room)
{
    g_autoptr(GHashTable) released = tracked_by_uid(ledger->to_release);
    SPAN_EACH (each, ledger->pods) {
        const Pod *pod = *each;
        if (!pod->is_tracked || job_pod_has_ended(ledger->job, pod) || g_hash_table_contains(released, pod->meta.uid))
            continue;
        Ending ending = course == COURSE_FAILING ? ending_of(ledger, pod) : (Ending){pod, .ruling = RULING_IGNORE};
        enter(ledger, &ending, room);
    }
}

void job_ledger_enter(JobLedger *ledger, Course course)
{
    const Draft *draft = &ledger->draft;
    Arena *arena = draft->pass->arena;
    size_t room = MOST_UNCOUNTED - MIN(ledger->to_release.n, MOST_UNCOUNTED);
    enter_fresh(ledger, course, &room);
    if (course != COURSE_RUNNING)
        enter_unended(ledger, course, &room);
    draft_set_count(draft, "active", (int64_t)ledger->active.n);
    value_set_int(arena, draft->status, "ready", ledger->ready);
    value_set_int(arena, draft->status, "terminating", ledger->terminating);
    if (ledger->job->job.is_indexed) {
        draft_set_count(draft, "succeeded", ledger->succeeded);
        draft_set_text(draft, "completedIndexes", indexes_format(arena, ledger->completed_indexes));
    }
    if (ledger->limit_per_index >= 0)
        value_set_text(arena, draft->status, "failedIndexes", indexes_format(arena, ledger->failed_indexes));
}

void job_ledger_release(const JobLedger *ledger)
{
    SPAN_EACH (pod, ledger->to_release)
        pass_drop_finalizer(ledger->draft.pass, &(*pod)->meta, FINALIZER_JOB_TRACKING);
}
