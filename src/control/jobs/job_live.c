/* A Job on a live cluster. Each pass writes the status first, and acts on pods only once that has succeeded. */
#include "control/jobs/job.h"
#include "control/jobs/job_pods.h"
#include "control/jobs/job_verdict.h"
#include "control/workloads/census.h"
#include "control/workloads/ownership.h"
#include "control/workloads/scale_down.h"

enum { MOST_CREATIONS = 500 }; /* Between two passes, so that the status does not fall far behind. */

/* Returns whether it has just been suspended or resumed. activeDeadlineSeconds counts from the latest start. */
static bool note_suspension(const JobLedger *ledger)
{
    const Draft *draft = &ledger->draft;
    bool is_suspended = ledger->job->paused;
    bool has_changed = is_suspended != draft_condition_is_true(draft, "Suspended") && !ledger->job->job.is_finished;
    if (has_changed && is_suspended)
        draft_set_condition(draft, (Condition){"Suspended", "True", "JobSuspended", "Job suspended"}, "lastProbeTime");
    else if (has_changed)
        draft_set_condition(draft, (Condition){"Suspended", "False", "JobResumed", "Job resumed"}, "lastProbeTime");
    if (!is_suspended && (has_changed || !value_get(draft->status, "startTime")))
        draft_set_text(draft, "startTime", instant_format(draft->pass->arena, draft->pass->now));
    return has_changed;
}

static void delete_pods(const JobLedger *ledger, Pods pods, Cause cause)
{
    SPAN_EACH (pod, pods) {
        pass_delete(ledger->draft.pass, &(*pod)->meta, cause, "");
        pass_tell_of_pods(ledger->draft.pass, ledger->job);
    }
}

/* Without its finalizer, a pod's deletion is no failure. */
static void dismiss(const JobLedger *ledger, Pods pods)
{
    SPAN_EACH (pod, pods) {
        if ((*pod)->is_tracked)
            pass_drop_finalizer(ledger->draft.pass, &(*pod)->meta, FINALIZER_JOB_TRACKING);
    }
    delete_pods(ledger, pods, CAUSE_SCALE_DOWN);
}

/* The active pods whose index the Job lacks, or has a better pod for. */
static Pods misplaced(const JobLedger *ledger)
{
    Pass *pass = ledger->draft.pass;
    Pods surplus = {0};
    g_autoptr(GHashTable) holders = g_hash_table_new(NULL, NULL);
    SPAN_EACH (pod, ledger->active) {
        int64_t index = job_pod_index(ledger->job, *pod);
        const Pod *rival = g_hash_table_lookup(holders, GINT_TO_POINTER(index)), *loser = index < 0 ? *pod : NULL;
        if (rival && !loser)
            loser = scale_down_choose(pass, ledger->job, (Pods){(const Pod *[]){rival, *pod}, 2}, 1).items[0];
        if (loser)
            span_append(pass->arena, surplus, loser);
        if (loser != *pod)
            g_hash_table_insert(holders, GINT_TO_POINTER(index), (Pod *)*pod);
    }
    return surplus;
}

static Indexes taken_indexes(const JobLedger *ledger)
{
    Arena *arena = ledger->draft.pass->arena;
    Indexes taken = {0};
    SPAN_EACH (interval, ledger->completed_indexes)
        span_append(arena, taken, *interval);
    SPAN_EACH (interval, ledger->failed_indexes)
        span_append(arena, taken, *interval);
    SPAN_EACH (pod, ledger->pods) {
        if (!job_pod_has_ended(ledger->job, *pod))
            indexes_add(arena, &taken, job_pod_index(ledger->job, *pod));
    }
    indexes_settle(&taken, ledger->job->job.completions);
    return taken;
}

/* An index that is backing off keeps its place among those that may run. */
static void create_indexed(const JobLedger *ledger, int64_t count)
{
    Pass *pass = ledger->draft.pass;
    Indexes taken = taken_indexes(ledger);
    Value *variants = value_new(pass->arena, VALUE_LIST);
    size_t made = 0;
    for (int64_t index = indexes_first_free(taken, 0);
         index < ledger->job->job.completions && count > 0 && made < MOST_CREATIONS;
         index = indexes_first_free(taken, index + 1), count--) {
        const Ending *last = job_ledger_predecessor(ledger, index);
        if (last && !pass_has_reached(pass, job_backoff_end(last->at, last->failures + last->ignored_failures + 1)))
            continue;
        Value *variant = value_append(variants, job_index_variant(pass->arena, ledger->job, index));
        if (ledger->limit_per_index >= 0)
            job_pass_on_failures(pass->arena, variant, last);
        made++;
    }
    job_create_pods(pass, ledger->job, made, variants);
}

static bool is_backing_off(const JobLedger *ledger)
{
    const Memory *streak = &ledger->streak;
    return ledger->limit_per_index < 0 && streak->failed > 0 &&
           !pass_has_reached(ledger->draft.pass, job_backoff_end(streak->since, streak->failed));
}

static void keep_running(const JobLedger *ledger)
{
    Pass *pass = ledger->draft.pass;
    const Workload *job = ledger->job;
    int64_t active = (int64_t)ledger->active.n, wanted = job_pods_wanted(job, ledger->succeeded, active);
    int64_t missing = wanted - active - (job->job.awaits_termination ? ledger->terminating : 0);
    Pods surplus = job->job.is_indexed ? misplaced(ledger) : (Pods){0};
    if (surplus.n > 0)
        dismiss(ledger, surplus);
    else if (active > wanted)
        dismiss(ledger, scale_down_choose(pass, job, ledger->active, active - wanted));
    else if (missing <= 0 || is_backing_off(ledger))
        return;
    else if (job->job.is_indexed)
        create_indexed(ledger, missing);
    else
        job_create_pods(pass, job, MIN(missing, MOST_CREATIONS), NULL);
}

static void reconcile(Pass *pass, const Object *object)
{
    const Workload *job = (const Workload *)object;
    if (!job_is_open(job)) {
        *pass->memory = (Memory){0};
        return;
    }
    if (!ownership_claim(pass, job) || !census_is_due(pass, job, 0))
        return;
    JobLedger ledger = job_ledger_open(pass, job);
    bool has_switched = note_suspension(&ledger);
    JobVerdict verdict = job_verdict(&ledger);
    job_ledger_enter(&ledger, verdict.course);
    bool is_over = job_pronounce(&ledger, verdict);
    draft_write(&ledger.draft);
    if (has_switched)
        pass_event(pass, object, job->paused ? "Suspended" : "Resumed", job->paused ? "Job suspended" : "Job resumed");
    if (is_over && verdict.course == COURSE_FAILING)
        pass_warn(pass, object, verdict.reason, "%s", verdict.message);
    else if (is_over)
        pass_event(pass, object, "Completed", "Job completed");
    job_ledger_release(&ledger);
    if (verdict.course == COURSE_RUNNING)
        keep_running(&ledger);
    else
        delete_pods(&ledger, ledger.active, CAUSE_JOB_FAILED);
}

/* A pod loses its finalizer just once, and then leaves its mark on the back-off. */
static void observe_pod(Control *control, const Pod *before, const Pod *after)
{
    const Workload *job = before && before->is_tracked ? job_tracking(control->catalog, before) : NULL;
    if (!job || (after && after->is_tracked) || !job_pod_has_ended(job, before))
        return;
    Ending ending = job_ending(&control->scratch, job, NULL, before);
    job_streak_add(agenda_recall(control->agenda, key_of(&job->meta)), &ending);
}

static void observe(Control *control, const Object *before, const Object *after)
{
    if ((after ? after : before)->kind == KIND_POD)
        observe_pod(control, (const Pod *)before, (const Pod *)after);
    else if (!after) /* A namesake starts afresh. */
        *agenda_recall(control->agenda, key_of(before)) = (Memory){0};
}

const Controller live_job_controller = {KIND_JOB, reconcile, observe, WATCH(KIND_POD) | WATCH(KIND_JOB),
                                        .source = "job-controller"};
