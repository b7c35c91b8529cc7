#include "control/job.h"

#include "control/documents.h"
#include "control/ownership.h"
#include "control/scale_down.h"

#define COMPLETION_INDEX "batch.kubernetes.io/job-completion-index"

enum { FIRST_BACKOFF_SECONDS = 10, LONGEST_BACKOFF_SECONDS = 600 };

typedef struct {
    int64_t first, last;
} Interval;

typedef SPAN(Interval) Intervals;

int64_t job_desired(const Workload *job)
{
    if (job->job.is_finished || job->paused)
        return 0;
    if (job->job.completions < 0)
        return job->job.succeeded > 0 ? 0 : job->replicas;
    return CLAMP(job->job.completions - job->job.succeeded, 0, job->replicas);
}

/* From the form that a Job's status has: 1,3-5,7 */
static void read_intervals(Arena *arena, const char *text, Intervals *intervals)
{
    while (g_ascii_isdigit(*text)) {
        char *end;
        int64_t first = g_ascii_strtoll(text, &end, 10),
                last = *end == '-' ? g_ascii_strtoll(end + 1, &end, 10) : first;
        span_append(arena, *intervals, (Interval){first, MIN(last, INT32_MAX)});
        text = end + (*end == ',');
    }
}

static int compare_intervals(const void *a, const void *b)
{
    int64_t x = ((const Interval *)a)->first, y = ((const Interval *)b)->first;
    return (x > y) - (x < y);
}

/* The indexes that are done or have a pod, in order, and then all past the last. */
static Intervals taken_indexes(Pass *pass, const Workload *job)
{
    Intervals taken = {0};
    const Value *status = value_get(object_document(pass->arena, &job->meta), "status");
    read_intervals(pass->arena, value_text_at(status, "completedIndexes"), &taken);
    read_intervals(pass->arena, value_text_at(status, "failedIndexes"), &taken);
    CATALOG_EACH (Pod, pod, catalog_owned_by(pass->catalog, KIND_POD, &job->meta)) {
        Symbol index = labels_find(pod->meta.labels, COMPLETION_INDEX);
        bool is_going = pod->meta.deleted && !job->job.awaits_termination;
        if (index && (pod->phase == PHASE_SUCCEEDED || (pod->phase != PHASE_FAILED && !is_going)))
            read_intervals(pass->arena, index, &taken);
    }
    span_append(pass->arena, taken, (Interval){job->job.completions, INT32_MAX});
    qsort(taken.items, taken.n, sizeof(Interval), compare_intervals);
    return taken;
}

static Value *with_index(Arena *arena, const Workload *job, int64_t index)
{
    Value *patch = value_new(arena, VALUE_MAP);
    const char *text = arena_printf(arena, "%" G_GINT64_FORMAT, index);
    const char *host = arena_printf(arena, "%s-%s", job->meta.name, text);
    document_label(arena, patch, COMPLETION_INDEX, text);
    document_annotate(arena, patch, COMPLETION_INDEX, text);
    value_set_text(arena, value_get(patch, "metadata"), "generateName", arena_printf(arena, "%s-", host));
    value_set_text(arena, document_map(arena, patch, "spec"), "hostname", host);
    return patch;
}

/* One for each of the lowest free indexes, up to count. */
static Value *index_variants(Pass *pass, const Workload *job, int64_t count)
{
    Value *variants = value_new(pass->arena, VALUE_LIST);
    Intervals taken = taken_indexes(pass, job);
    int64_t index = 0;
    SPAN_EACH (interval, taken) {
        for (; index < interval->first && count > 0; index++, count--)
            value_append(variants, with_index(pass->arena, job, index));
        index = MAX(index, interval->last + 1);
    }
    return variants;
}

static void create_pods(Pass *pass, const Workload *job, int64_t count)
{
    const Value *variants = job->job.is_indexed ? index_variants(pass, job, count) : NULL;
    if (variants && !variants->first)
        return;
    Value *pod = document_from_template(pass->arena, KIND_POD, template_of(pass->arena, &job->meta), NULL, &job->meta);
    pass_create(pass, KIND_POD, pod, variants ? value_count(variants) : (size_t)count)->variants = variants;
}

static void finish(Pass *pass, const Workload *job, const char *type, const char *reason)
{
    Arena *arena = pass->arena;
    Value *conditions = value_ensure(arena, pass_patch_status(pass, &job->meta), "conditions", VALUE_LIST);
    const char *types[] = {g_str_equal(type, "Failed") ? "FailureTarget" : "SuccessCriteriaMet", type};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        Value *condition = value_append(conditions, value_new(arena, VALUE_MAP));
        value_set_text(arena, condition, "type", types[i]);
        value_set_text(arena, condition, "status", "True");
        value_set_text(arena, condition, "reason", reason);
    }
}

/* Pods come and go, so the counts of those that ended live in the status. Returns whether it was behind. */
static bool record_endings(Pass *pass, const Workload *job, const Roster *roster)
{
    Memory *memory = pass->memory;
    int64_t failed = MAX(memory->failed, job->job.ignores_disruptions ? 0 : roster->failed);
    int64_t succeeded = MAX(memory->succeeded, roster->succeeded);
    if (failed <= job->job.failed && succeeded <= job->job.succeeded) {
        memory->failed = memory->succeeded = 0;
        return false;
    }
    if (memory->failed > job->job.failed)
        memory->since = pass->now;
    Value *status = pass_patch_status(pass, &job->meta);
    value_set_int(pass->arena, status, "failed", MAX(failed, job->job.failed));
    value_set_int(pass->arena, status, "succeeded", MAX(succeeded, job->job.succeeded));
    return true;
}

static bool is_backing_off(Pass *pass, const Workload *job)
{
    int64_t seconds = MIN(FIRST_BACKOFF_SECONDS << CLAMP(job->job.failed - 1, 0, 6), LONGEST_BACKOFF_SECONDS);
    if (pass->memory->since && pass_has_reached(pass, instant_after(pass->memory->since, seconds)))
        pass->memory->since = INSTANT_UNSET;
    return pass->memory->since;
}

static bool is_running(const Workload *job)
{
    return job && !job->job.is_finished && !job->job.is_managed_elsewhere;
}

static void reconcile(Pass *pass, const Object *object)
{
    const Workload *job = (const Workload *)object;
    if (!is_running(job)) {
        *pass->memory = (Memory){.was_deleted = pass->memory->was_deleted};
        return;
    }
    const Roster *roster = ownership_claim(pass, job);
    if (!roster || record_endings(pass, job, roster))
        return;
    bool has_enough = job->job.succeeded >= (job->job.completions < 0 ? 1 : job->job.completions);
    /* With no completions given, the first success starts no more pods and stops none. */
    int64_t desired = has_enough && !job->paused && job->job.completions < 0 ? roster->active : job_desired(job);
    int64_t missing = desired - roster->active - (job->job.awaits_termination ? roster->terminating : 0);
    if (job->job.failed > job->job.backoff_limit) {
        scale_down(pass, job, roster->active, CAUSE_JOB_FAILED, "its Job passed its backoffLimit");
        finish(pass, job, "Failed", "BackoffLimitExceeded");
    } else if (has_enough && roster->active == 0) {
        finish(pass, job, "Complete", "CompletionsReached");
    } else if (roster->active > desired) {
        scale_down(pass, job, roster->active - desired, CAUSE_SCALE_DOWN, job->paused ? "its Job is suspended" : "");
    } else if (!is_backing_off(pass, job) && missing > 0) {
        create_pods(pass, job, missing);
    }
}

/* A pod that is deleted has failed, unless the Job had it to spare. */
static void observe_pod(Control *control, const Object *before, const Object *after)
{
    const Pod *was = (const Pod *)before, *is = (const Pod *)after;
    if (!was || before->owner.kind != KIND_JOB || !pod_is_active(was) || (is && pod_is_active(is)))
        return;
    const Workload *job = catalog_get(control->catalog, KIND_JOB, before->namespace, before->owner.name);
    if (!is_running(job))
        return;
    Memory *memory = agenda_recall(control->agenda, key_of(&job->meta));
    bool was_needed = rosters_find(&control->rosters, key_of(&job->meta))->active < job_desired(job);
    if (is && is->phase == PHASE_SUCCEEDED)
        memory->succeeded = MIN(MAX(memory->succeeded, job->job.succeeded), INT32_MAX - 1) + 1;
    else if ((is && is->phase == PHASE_FAILED) || (was_needed && !job->job.ignores_disruptions))
        memory->failed = MIN(MAX(memory->failed, job->job.failed), INT32_MAX - 1) + 1;
}

const Controller job_controller = {KIND_JOB, reconcile, observe_pod, WATCH(KIND_POD)};
