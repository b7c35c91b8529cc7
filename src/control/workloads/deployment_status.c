/* A Deployment's status is the sum of its ReplicaSets', and its conditions say how the rollout is going. */
#include "api/condition.h"
#include "control/documents.h"
#include "control/draft.h"
#include "control/workloads/census.h"
#include "control/workloads/deployment.h"
#include "control/workloads/deployment_history.h"

#define PROGRESSING "Progressing"
#define COMPLETE "NewReplicaSetAvailable"
#define TIMED_OUT "ProgressDeadlineExceeded"
#define PAUSED "DeploymentPaused"

typedef struct {
    int64_t replicas, updated, ready, available;
} Counts;

typedef struct {
    Draft draft;
    const Workload *deployment, *current; /* current is NULL until its template has a ReplicaSet. */
    Counts before, now;
} Report;

static const char *progress_reason(const Report *report)
{
    return value_text_at(draft_condition(&report->draft, PROGRESSING), "reason");
}

/* One that says nothing new keeps its times. */
static void set_condition(const Report *report, Condition condition)
{
    const Value *former = draft_condition(&report->draft, condition.type);
    if (!value_text_is(value_get(former, "status"), condition.status) ||
        !value_text_is(value_get(former, "reason"), condition.reason))
        draft_set_condition(&report->draft, condition, "lastUpdateTime");
}

static Condition progress(const Report *report, const char *status, const char *reason, const char *predicate)
{
    const Object *subject = report->current ? &report->current->meta : &report->deployment->meta;
    return (Condition){
        PROGRESSING, status, reason,
        arena_printf(report->draft.pass->arena, "%s \"%s\" %s.", kind_name(subject->kind), subject->name, predicate)};
}

/* The deadline counts from the latest of these. */
static void note_progress(const Report *report)
{
    draft_set_condition(&report->draft, progress(report, "True", "ReplicaSetUpdated", "is progressing"),
                        "lastUpdateTime");
}

static void note_new_revision(const Report *report)
{
    Arena *arena = report->draft.pass->arena;
    const Object *set = &report->current->meta;
    if (history_was_rolled_back_to(arena, report->current)) {
        note_progress(report);
        return;
    }
    bool was_found = set->created < report->deployment->meta.created;
    Condition condition = {
        PROGRESSING, "True", was_found ? "FoundNewReplicaSet" : "NewReplicaSetCreated",
        arena_printf(arena, "%s new replica set \"%s\"", was_found ? "Found" : "Created", set->name)};
    draft_set_condition(&report->draft, condition, "lastUpdateTime");
}

static void note_pause(const Report *report)
{
    const char *reason = progress_reason(report);
    if (report->deployment->paused && !g_str_equal(reason, TIMED_OUT))
        set_condition(report, (Condition){PROGRESSING, "Unknown", PAUSED, "Deployment is paused"});
    else if (!report->deployment->paused && g_str_equal(reason, PAUSED))
        set_condition(report, (Condition){PROGRESSING, "Unknown", "DeploymentResumed", "Deployment is resumed"});
}

static bool is_complete(const Report *report)
{
    int64_t wanted = report->deployment->replicas;
    return report->now.updated == wanted && report->now.replicas == wanted && report->now.available == wanted;
}

static bool has_progressed(Counts before, Counts now)
{
    return now.updated > before.updated || now.replicas - now.updated < before.replicas - before.updated ||
           now.ready > before.ready || now.available > before.available;
}

static void judge_rollout(const Report *report, int64_t deadline_seconds)
{
    bool had_ended = g_str_equal(progress_reason(report), COMPLETE);
    if (had_ended && report->now.replicas == report->now.updated)
        return; /* Scaling, or a pod that fails later, is no rollout. */
    if (is_complete(report)) {
        set_condition(report, progress(report, "True", COMPLETE, "has successfully progressed"));
    } else if (has_progressed(report->before, report->now)) {
        note_progress(report);
    } else if (!had_ended) {
        Instant latest = value_instant(value_get(draft_condition(&report->draft, PROGRESSING), "lastUpdateTime"));
        if (latest && pass_has_reached(report->draft.pass, instant_after(latest, deadline_seconds + 1)))
            set_condition(report, progress(report, "False", TIMED_OUT, "has timed out progressing"));
    }
}

static void note_availability(const Report *report)
{
    const Workload *deployment = report->deployment;
    if (report->now.available >= deployment->replicas - deployment_max_unavailable(deployment))
        set_condition(report, (Condition){"Available", "True", "MinimumReplicasAvailable",
                                          "Deployment has minimum availability."});
    else
        set_condition(report, (Condition){"Available", "False", "MinimumReplicasUnavailable",
                                          "Deployment does not have minimum availability."});
}

static void note_replica_failure(const Report *report)
{
    const Pass *pass = report->draft.pass;
    const Workload *failing = NULL;
    CATALOG_EACH (Workload, set, catalog_owned_by(pass->catalog, KIND_REPLICA_SET, &report->deployment->meta)) {
        if (set->reported.is_failing && (!failing || set == report->current))
            failing = set;
    }
    if (!failing) {
        draft_drop_condition(&report->draft, "ReplicaFailure");
        return;
    }
    const Value *failure = condition_of(object_document(pass->arena, &failing->meta), "ReplicaFailure");
    set_condition(report, (Condition){"ReplicaFailure", value_text_at(failure, "status"),
                                      value_text_at(failure, "reason"), value_text_at(failure, "message")});
}

static void add_up(Report *report)
{
    const Draft *draft = &report->draft;
    report->before = (Counts){draft_count(draft, "replicas"), draft_count(draft, "updatedReplicas"),
                              draft_count(draft, "readyReplicas"), draft_count(draft, "availableReplicas")};
    Counts *now = &report->now;
    int64_t wanted = 0;
    CATALOG_EACH (Workload, set, catalog_owned_by(draft->pass->catalog, KIND_REPLICA_SET, draft->object)) {
        wanted += set->replicas;
        now->replicas += set->reported.replicas;
        now->ready += set->reported.ready;
        now->available += set->reported.available;
    }
    now->updated = report->current ? report->current->reported.replicas : 0;
    draft_set_count(draft, "observedGeneration", draft->object->generation);
    draft_set_count(draft, "replicas", now->replicas);
    draft_set_count(draft, "updatedReplicas", now->updated);
    draft_set_count(draft, "readyReplicas", now->ready);
    draft_set_count(draft, "availableReplicas", now->available);
    draft_set_count(draft, "unavailableReplicas", CLAMP(wanted - now->available, 0, INT32_MAX));
}

static bool has_new_revision(const Report *report)
{
    return report->current && report->current->deployed.revision > 0 &&
           report->current->deployed.revision != report->deployment->deployed.revision;
}

static void note_rollout(const Report *report, const char *refusal)
{
    Pass *pass = report->draft.pass;
    const Workload *deployment = report->deployment;
    int64_t deadline_seconds = value_int(value_at(report->draft.document, "spec.progressDeadlineSeconds"), INT32_MAX);
    if (deadline_seconds == INT32_MAX) {
        draft_drop_condition(&report->draft, PROGRESSING);
        return;
    }
    note_pause(report);
    if (deployment->paused)
        return;
    if (refusal && !report->current) {
        const char *name = deployment_next_set(pass, deployment).name;
        set_condition(report, (Condition){PROGRESSING, "False", REASON_SET_NOT_CREATED,
                                          arena_printf(pass->arena, SET_NOT_CREATED "%s", name, refusal)});
        return;
    }
    if (has_new_revision(report) || (report->current && !draft_condition(&report->draft, PROGRESSING)))
        note_new_revision(report);
    judge_rollout(report, deadline_seconds);
}

/* Clients take observedGeneration to mean that the revision and the conditions are those of the latest template. */
static bool is_being_taken_up(const Pass *pass, const Workload *deployment, const Workload *current)
{
    if (current)
        return current->deployed.revision <= history_last_revision(pass->catalog, deployment, current);
    return deployment->strategy == UPDATE_ROLLING && !deployment->paused;
}

/* Unlike a change to the Deployment itself, one to its status may set an annotation without starting a generation. */
static void write_status(const Report *report)
{
    Pass *pass = report->draft.pass;
    bool has_written = draft_write(&report->draft);
    if (!has_new_revision(report))
        return;
    if (!has_written)
        pass_patch_status(pass, report->draft.object);
    document_annotate_number(pass->arena, (Value *)pass_last(pass)->document, ANNOTATION_REVISION,
                             report->current->deployed.revision);
}

static void reconcile(Pass *pass, const Object *object)
{
    const Workload *deployment = (const Workload *)object;
    if (!census_is_due(pass, deployment, 0))
        return;
    const Workload *current = deployment_current_set(pass->catalog, deployment);
    const char *refusal = control_refusal(pass->control, key_of(object));
    if (!object->deleted && !refusal && is_being_taken_up(pass, deployment, current))
        return;
    Report report = {draft_of_status(pass, object), deployment, current};
    add_up(&report);
    note_availability(&report);
    if (!object->deleted) {
        note_rollout(&report, refusal);
        note_replica_failure(&report);
    }
    write_status(&report);
    if (!object->deleted && (deployment->paused || is_complete(&report)))
        history_prune(pass, deployment, current);
}

const Controller deployment_status = {KIND_DEPLOYMENT, reconcile, .duty = DUTY_STATUS};
