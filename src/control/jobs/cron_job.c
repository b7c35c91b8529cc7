/* Starts a CronJob's Jobs on its schedule, keeps its status, and prunes its history. */
#include "api/cron_job.h"

#include "api/condition.h"
#include "control/controller.h"
#include "control/documents.h"

#define SOURCE "cronjob-controller"
#define ANNOTATION_SCHEDULED "batch.kubernetes.io/cronjob-scheduled-timestamp"

enum { MANY_MISSED = 100 };

typedef struct {
    const Object *object;
    const char *ending; /* "Complete", "Failed", or NULL while it runs. */
    Instant started, completed;
    Instant scheduled; /* Unset for one that was made by hand from the CronJob. */
} Run;

typedef SPAN(Run) Runs;

typedef struct {
    Pass *pass;
    const Object *owner;
    Value *spec;
    Value *status; /* As it is to be. */
    Runs runs;
} Sync;

static Run run_of(Arena *arena, const Object *job)
{
    const Value *document = object_document(arena, job), *status = value_get(document, "status");
    Run run = {job, NULL, value_instant(value_get(status, "startTime")),
               value_instant(value_get(status, "completionTime")),
               value_instant(value_get(value_at(document, "metadata.annotations"), ANNOTATION_SCHEDULED))};
    VALUE_EACH (condition, value_get(status, "conditions")) {
        const char *type = value_text_at(condition, "type");
        if (condition_is_true(condition) && (g_str_equal(type, "Complete") || g_str_equal(type, "Failed")))
            run.ending = type;
    }
    return run;
}

/* The earliest first; one that never started counts as the latest. */
static int compare_runs(const void *a, const void *b)
{
    const Run *x = a, *y = b;
    if (x->started == y->started)
        return strcmp(x->object->name, y->object->name);
    return x->started && (!y->started || x->started < y->started) ? -1 : 1;
}

static Runs runs_of(Pass *pass, const Object *owner)
{
    Runs runs = {0};
    CATALOG_EACH (Object, job, catalog_owned_by(pass->catalog, KIND_JOB, owner)) {
        if (job->owner.uid == owner->uid)
            span_append(pass->arena, runs, run_of(pass->arena, job));
    }
    if (runs.n > 1)
        qsort(runs.items, runs.n, sizeof(Run), compare_runs);
    return runs;
}

static Value *active_list(const Sync *sync)
{
    return value_ensure(sync->pass->arena, sync->status, "active", VALUE_LIST);
}

static void delete_job(const Sync *sync, const Object *job)
{
    pass_delete(sync->pass, job, CAUSE_CLEANUP, "");
    pass_on_success(sync->pass, sync->owner, "SuccessfulDelete", "Deleted job {name}");
    pass_on_failure(sync->pass, sync->owner, "FailedDelete", "Deleted job: {error}");
}

/* Whether the status has all that it needs of a run. Else a pruned start could be made again. */
static bool is_on_record(const Sync *sync, const Run *run)
{
    return !value_find(active_list(sync), "uid", run->object->uid) &&
           run->scheduled <= value_instant(value_get(sync->status, "lastScheduleTime")) &&
           (!g_str_equal(run->ending, "Complete") ||
            run->completed <= value_instant(value_get(sync->status, "lastSuccessfulTime")));
}

static void prune(const Sync *sync, const char *ending, const char *limit)
{
    int64_t room = value_int(value_get(sync->spec, limit), INT64_MAX);
    for (size_t i = sync->runs.n; i-- > 0;) {
        const Run *run = &sync->runs.items[i];
        if (g_strcmp0(run->ending, ending) == 0 && !run->object->deleted && room-- <= 0 && is_on_record(sync, run))
            delete_job(sync, run->object);
    }
}

static void review_run(const Sync *sync, const Run *run)
{
    Pass *pass = sync->pass;
    Value *active = active_list(sync), *listed = value_find(active, "uid", run->object->uid);
    if (listed && run->ending) {
        value_unlink(active, listed);
        pass_event(pass, sync->owner, "SawCompletedJob", "Saw completed job: %s, condition: %s", run->object->name,
                   run->ending);
    } else if (!listed && !run->ending && !run->object->deleted && run->scheduled) {
        Value *reference = value_append(active, document_reference(pass->arena, run->object));
        value_set_text(pass->arena, reference, "apiVersion", kind_api_version(KIND_JOB));
        value_set_text(pass->arena, reference, "resourceVersion",
                       arena_printf(pass->arena, "%" G_GINT64_FORMAT, run->object->version));
    } else if (!listed && !run->ending && !run->object->deleted) {
        pass_warn(pass, sync->owner, "UnexpectedJob", "Saw a job that the controller did not create or forgot: %s",
                  run->object->name);
    }
    if (g_strcmp0(run->ending, "Complete") == 0 &&
        run->completed > value_instant(value_get(sync->status, "lastSuccessfulTime")))
        value_set_text(pass->arena, sync->status, "lastSuccessfulTime", instant_format(pass->arena, run->completed));
}

static const Object *listed_job(const Sync *sync, const Value *reference)
{
    const Object *job =
        catalog_find(sync->pass->catalog, KIND_JOB, sync->owner->namespace, value_text_at(reference, "name"));
    return job && value_text_is(value_get(reference, "uid"), job->uid) ? job : NULL;
}

static void forget_missing(const Sync *sync)
{
    Value *active = active_list(sync);
    VALUE_EACH (reference, active) {
        if (listed_job(sync, reference))
            continue;
        const char *name = value_text_at(reference, "name");
        pass_confirm_gone(sync->pass, KIND_JOB, sync->owner->namespace, name, value_text_at(reference, "uid"));
        pass_event(sync->pass, sync->owner, "MissingJob", "Active job went missing: %s", name);
        value_unlink(active, reference);
    }
}

/* The latest start that has come and is still owed, or INSTANT_UNSET. Earlier ones are given up. */
static Instant start_owed(const Sync *sync, const Schedule *schedule)
{
    Pass *pass = sync->pass;
    Instant since = value_instant(value_get(sync->status, "lastScheduleTime"));
    since = since ? since : sync->owner->created;
    int64_t deadline = value_int(value_get(sync->spec, "startingDeadlineSeconds"), -1);
    Instant latest = schedule_latest(schedule, since, pass->now);
    pass_has_reached(pass, schedule_next(schedule, latest ? latest : since));
    if (!latest || (deadline >= 0 && instant_after(latest, deadline) < pass->now))
        return INSTANT_UNSET;
    Instant first = schedule_next(schedule, deadline >= 0 && instant_after(since, deadline) < pass->now
                                                ? pass->now - deadline * INSTANT_SECOND
                                                : since);
    if (first < latest && (latest - first) / (schedule_next(schedule, first) - first) >= MANY_MISSED)
        pass_warn(pass, sync->owner, "TooManyMissedTimes",
                  "too many missed start times. Set or decrease .spec.startingDeadlineSeconds or check clock skew");
    return latest;
}

/* False if the concurrencyPolicy keeps a new Job waiting. */
static bool make_way(const Sync *sync)
{
    const char *policy = value_text_at(sync->spec, "concurrencyPolicy");
    Value *active = active_list(sync);
    if (active->first && g_str_equal(policy, "Forbid")) {
        pass_event(sync->pass, sync->owner, "JobAlreadyActive",
                   "Not starting job because prior execution is running and concurrency policy is Forbid");
        return false;
    }
    VALUE_EACH (reference, g_str_equal(policy, "Replace") ? active : NULL) {
        delete_job(sync, listed_job(sync, reference));
        value_unlink(active, reference);
    }
    return true;
}

static void create_job(const Sync *sync, const Schedule *schedule, const char *name, Instant start)
{
    Pass *pass = sync->pass;
    Value *job = document_from_template(pass->arena, KIND_JOB, value_get(sync->spec, "jobTemplate"), name, sync->owner);
    value_remove(value_get(job, "metadata"), "finalizers");
    document_annotate(pass->arena, job, ANNOTATION_SCHEDULED, schedule_format(pass->arena, schedule, start));
    pass_create(pass, KIND_JOB, job, 1);
    pass_on_success(pass, sync->owner, "SuccessfulCreate", "Created job {name}");
    pass_on_failure(pass, sync->owner, "FailedCreate", "Error creating job: {error}");
}

/* A Job is named after its minute, so one start is never made twice. It joins status.active once its uid is seen. */
static void follow_schedule(const Sync *sync)
{
    Pass *pass = sync->pass;
    Schedule schedule;
    const char *text = value_text_at(sync->spec, "schedule"), *complaint = schedule_parse(text, &schedule);
    schedule.zone = ((const CronJob *)sync->owner)->zone;
    const char *zone_name = value_text_at(sync->spec, "timeZone");
    if (*zone_name && !schedule.zone) {
        pass_warn(pass, sync->owner, "UnknownTimeZone", "invalid timeZone: \"%s\": unknown time zone %s", zone_name,
                  zone_name);
        return;
    }
    if (complaint) {
        pass_warn(pass, sync->owner, "UnparseableSchedule", "unparseable schedule: \"%s\" : it %s", text, complaint);
        return;
    }
    Instant start = start_owed(sync, &schedule);
    if (!start)
        return;
    const char *name =
        arena_printf(pass->arena, "%s-%" G_GINT64_FORMAT, sync->owner->name, start / (60 * INSTANT_SECOND));
    const Object *namesake = catalog_find(pass->catalog, KIND_JOB, sync->owner->namespace, name);
    if (namesake ? namesake->owner.uid != sync->owner->uid : !make_way(sync))
        return;
    if (!namesake)
        create_job(sync, &schedule, name, start);
    value_set_text(pass->arena, sync->status, "lastScheduleTime", instant_format(pass->arena, start));
}

/* Returns whether there was anything to write. */
static bool write_status(const Sync *sync, const Value *old)
{
    Arena *arena = sync->pass->arena;
    if (!active_list(sync)->first)
        value_remove(sync->status, "active");
    Value *changes = document_map_patch(arena, old, sync->status);
    Value *status = changes->first ? pass_patch_status(sync->pass, sync->owner) : NULL;
    VALUE_EACH (change, changes)
        value_add(status, change->key, value_alias(arena, change));
    return status;
}

static Sync sync_of(Pass *pass, const Object *object)
{
    Value *document = object_document(pass->arena, object);
    return (Sync){pass, object, value_get(document, "spec"), document_map(pass->arena, document, "status"),
                  runs_of(pass, object)};
}

static void reconcile(Pass *pass, const Object *object)
{
    if (!object)
        return;
    Sync sync = sync_of(pass, object);
    const Value *old = value_copy(pass->arena, sync.status);
    SPAN_EACH (run, sync.runs)
        review_run(&sync, run);
    forget_missing(&sync);
    /* What has ended is recorded first, since a new Job may be refused until an old one is pruned. */
    if (write_status(&sync, old) || object->deleted || value_bool(value_get(sync.spec, "suspend"), false))
        return;
    follow_schedule(&sync);
    write_status(&sync, old);
}

/* It has a key of its own, so that a Job that cannot be deleted holds up no start. */
static void prune_history(Pass *pass, const Object *object)
{
    if (!object)
        return;
    Sync sync = sync_of(pass, object);
    prune(&sync, "Complete", "successfulJobsHistoryLimit");
    prune(&sync, "Failed", "failedJobsHistoryLimit");
}

static void mark(Control *control, const Object *object)
{
    if (!object || (object->kind != KIND_CRON_JOB && object->owner.kind != KIND_CRON_JOB))
        return;
    Key key = object->kind == KIND_CRON_JOB ? key_of(object) : key_of_owner(object);
    agenda_mark(control->agenda, key);
    agenda_mark(control->agenda, key_for(key, DUTY_EXPIRY));
}

/* The first start of a schedule that has just been edited, or INSTANT_UNSET. */
static Instant first_start_after_edit(Control *control, const Object *before, const Object *after)
{
    if (!before || !after || after->kind != KIND_CRON_JOB || before->generation == after->generation)
        return INSTANT_UNSET;
    const Value *old = value_get(object_document(&control->scratch, before), "spec");
    const Value *new = value_get(object_document(&control->scratch, after), "spec");
    const char *text = value_text_at(new, "schedule");
    bool is_same = g_str_equal(value_text_at(old, "schedule"), text) &&
                   g_str_equal(value_text_at(old, "timeZone"), value_text_at(new, "timeZone"));
    Schedule schedule;
    if (is_same || schedule_parse(text, &schedule) || !((const CronJob *)after)->zone)
        return INSTANT_UNSET;
    schedule.zone = ((const CronJob *)after)->zone;
    return schedule_next(&schedule, control->now);
}

/* Editing a schedule does not by itself start the Job that the new one would have started earlier. */
static void observe(Control *control, const Object *before, const Object *after)
{
    Instant start = first_start_after_edit(control, before, after);
    if (start) {
        agenda_wake_at(control->agenda, key_of(after), start);
        agenda_mark(control->agenda, key_for(key_of(after), DUTY_EXPIRY));
        return;
    }
    mark(control, before);
    mark(control, after);
}

const Controller cron_job_controller = {
    KIND_CRON_JOB, reconcile, observe, WATCH(KIND_CRON_JOB) | WATCH(KIND_JOB), .source = SOURCE,
};
const Controller cron_job_history = {KIND_CRON_JOB, prune_history, .duty = DUTY_EXPIRY, SOURCE};
