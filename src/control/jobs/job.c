/* A plan's pods have no finalizers and leave no trace, so its Jobs count them as they end. job_live.c has the rest. */
#include "control/jobs/job.h"

#include "control/jobs/indexes.h"
#include "control/jobs/job_pods.h"
#include "control/workloads/ownership.h"
#include "control/workloads/scale_down.h"

int64_t job_desired(const Workload *job)
{
    return job->job.is_finished ? 0 : job_pods_wanted(job, job->job.succeeded, 0);
}

bool job_is_open(const Workload *job)
{
    return job && !job->job.closed && !job->meta.deleted && !job->job.is_managed_elsewhere;
}

const Workload *job_tracking(const Catalog *catalog, const Pod *pod)
{
    const Workload *job = catalog_get(catalog, KIND_JOB, pod->meta.namespace, pod->meta.owner.name);
    return job_is_open(job) && job->meta.uid == pod->meta.owner.uid ? job : NULL;
}

/* The indexes that are done or have a pod. */
static Indexes taken_indexes(Pass *pass, const Workload *job)
{
    Indexes taken = {0};
    const Value *status = value_get(object_document(pass->arena, &job->meta), "status");
    indexes_read(pass->arena, &taken, value_text_at(status, "completedIndexes"));
    indexes_read(pass->arena, &taken, value_text_at(status, "failedIndexes"));
    CATALOG_EACH (Pod, pod, catalog_owned_by(pass->catalog, KIND_POD, &job->meta)) {
        bool is_going = pod->meta.deleted && !job->job.awaits_termination;
        if (pod->phase == PHASE_SUCCEEDED || (pod->phase != PHASE_FAILED && !is_going))
            indexes_add(pass->arena, &taken, job_pod_index(job, pod));
    }
    indexes_settle(&taken, job->job.completions);
    return taken;
}

static void create_indexed(Pass *pass, const Workload *job, int64_t count)
{
    Value *variants = value_new(pass->arena, VALUE_LIST);
    Indexes taken = taken_indexes(pass, job);
    for (int64_t index = indexes_first_free(taken, 0); index < job->job.completions && count > 0;
         index = indexes_first_free(taken, index + 1), count--)
        value_append(variants, job_index_variant(pass->arena, job, index));
    job_create_pods(pass, job, value_count(variants), variants);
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
    if (pass->memory->since && pass_has_reached(pass, job_backoff_end(pass->memory->since, job->job.failed)))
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
    int64_t desired = job_pods_wanted(job, job->job.succeeded, roster->active);
    int64_t missing = desired - roster->active - (job->job.awaits_termination ? roster->terminating : 0);
    if (job->job.failed > job->job.backoff_limit) {
        scale_down(pass, job, roster->active, CAUSE_JOB_FAILED, "its Job passed its backoffLimit");
        finish(pass, job, "Failed", "BackoffLimitExceeded");
    } else if (job_has_enough(job, job->job.succeeded) && roster->active == 0) {
        finish(pass, job, "Complete", "CompletionsReached");
    } else if (roster->active > desired) {
        scale_down(pass, job, roster->active - desired, CAUSE_SCALE_DOWN, job->paused ? "its Job is suspended" : "");
    } else if (!is_backing_off(pass, job) && missing > 0) {
        if (job->job.is_indexed)
            create_indexed(pass, job, missing);
        else
            job_create_pods(pass, job, missing, NULL);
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
