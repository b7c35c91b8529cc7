/* A row for each workload, with the reason when it is not what it should be. */
#include "base/table.h"
#include "control/jobs/job.h"
#include "control/workloads/daemon_set.h"
#include "control/workloads/deployment.h"
#include "control/workloads/revision.h"
#include "plan/outcome_parts.h"

typedef struct {
    Key key;
    Symbol kind_name;         /* Tells custom kinds apart. */
    const Workload *workload; /* NULL when the input lacks it. */
    WorkloadOutcome outcome;
} Row;

typedef struct {
    const World *world;
    Arena *arena;
    Table by_key;
    SPAN(Row *) rows;
} Rows;

int64_t outcome_desired(const Catalog *catalog, const Workload *workload)
{
    if (workload->meta.deleted)
        return 0;
    if (workload->meta.kind == KIND_DAEMON_SET)
        return daemon_set_desired(catalog, workload);
    return workload->meta.kind == KIND_JOB ? job_desired(workload) : workload->replicas;
}

Key outcome_top_owner(const Catalog *catalog, Key key)
{
    const Object *set = key.kind == KIND_REPLICA_SET ? catalog_get(catalog, key.kind, key.namespace, key.name) : NULL;
    bool is_deployed = set && set->owner.kind == KIND_DEPLOYMENT &&
                       catalog_get(catalog, KIND_DEPLOYMENT, set->namespace, set->owner.name);
    return is_deployed ? key_of_owner(set) : key;
}

static bool is_same_row(const void *a, const void *b)
{
    const Row *x = a, *y = b;
    return key_equal(x->key, y->key) && (x->key.kind != KIND_OTHER || x->kind_name == y->kind_name);
}

static Row *row_for(Rows *rows, Key key, Symbol custom_kind)
{
    Row wanted = {outcome_top_owner(rows->world->catalog, key), custom_kind};
    Row *row = table_find(&rows->by_key, key_hash(wanted.key), is_same_row, &wanted);
    if (row)
        return row;
    key = wanted.key;
    row = arena_copy(rows->arena, &wanted, sizeof wanted);
    row->workload =
        kind_is_workload(key.kind) ? catalog_get(rows->world->catalog, key.kind, key.namespace, key.name) : NULL;
    row->outcome =
        (WorkloadOutcome){key.namespace, key.kind == KIND_OTHER ? custom_kind : kind_name(key.kind), key.name};
    table_add(&rows->by_key, key_hash(key), row);
    span_append(rows->arena, rows->rows, row);
    return row;
}

/* NULL for a pod that is part of no workload. */
static Row *row_of_pod(Rows *rows, const Pod *pod)
{
    const Owner *owner = &pod->meta.owner;
    return *owner->name && owner->kind != KIND_NODE ? row_for(rows, key_of_owner(&pod->meta), owner->kind_name) : NULL;
}

static int compare_arrivals(const void *a, const void *b)
{
    uint64_t x = (*(const Object *const *)a)->serial, y = (*(const Object *const *)b)->serial;
    return (x > y) - (x < y);
}

static void add_pod(Rows *rows, const Pod *pod)
{
    Row *row = pod_is_finished(pod) ? NULL : row_of_pod(rows, pod);
    if (!row)
        return;
    span_append(rows->arena, row->outcome.pods, pod);
    if (pod->meta.deleted)
        return;
    row->outcome.desired++; /* Stands for an owner that the input lacks. */
    row->outcome.ready += pod->ready || (rows->world->scheduler_only && *pod->node && !pod->unready);
    row->outcome.pending += !*pod->node;
}

static const char *refusal_of(const World *world, const Workload *workload)
{
    const char *refusal = control_refusal(world->control, key_of(&workload->meta));
    CATALOG_EACH (Object, set, catalog_owned_by(world->catalog, KIND_REPLICA_SET, &workload->meta))
        refusal = refusal ? refusal : control_refusal(world->control, key_of(set));
    return refusal;
}

static int64_t count_not_made_from(const Catalog *catalog, const Object *owner, const Revision *revision,
                                   bool awaits_terminating)
{
    int64_t count = 0;
    CATALOG_EACH (Pod, pod, catalog_owned_by(catalog, KIND_POD, owner))
        count += (awaits_terminating ? !pod_is_finished(pod) : pod_is_active(pod)) &&
                 !(revision && revision_made(revision, pod));
    return count;
}

int64_t outcome_count_outdated(const Catalog *catalog, const Workload *workload)
{
    Kind kind = workload->meta.deleted ? KIND_OTHER : workload->meta.kind;
    if (kind == KIND_STATEFUL_SET || kind == KIND_DAEMON_SET)
        return count_not_made_from(catalog, &workload->meta, revision_current(catalog, workload),
                                   kind == KIND_STATEFUL_SET);
    if (kind != KIND_DEPLOYMENT)
        return 0;
    const Workload *current = deployment_current_set(catalog, workload);
    int64_t outdated = 0;
    CATALOG_EACH (Workload, set, catalog_owned_by(catalog, KIND_REPLICA_SET, &workload->meta))
        outdated +=
            set == current ? 0 : count_not_made_from(catalog, &set->meta, NULL, workload->strategy != UPDATE_ROLLING);
    return outdated;
}

static const char *count_of_pods(Arena *arena, int64_t count, const char *singular, const char *plural)
{
    return arena_printf(arena, "%" G_GINT64_FORMAT " %s", count, count == 1 ? singular : plural);
}

/* What keeps some of its pods from being Ready, or NULL. */
static const char *trouble_with_pods(Arena *arena, const Standing *standing)
{
    const WorkloadOutcome *row = &standing->outcome;
    int64_t unready = standing->pods - row->ready - row->pending;
    if (row->pending > 0)
        return count_of_pods(arena, row->pending, "pod is Pending", "pods are Pending");
    if (standing->terminating > 0)
        return count_of_pods(arena, standing->terminating, "pod stays Terminating", "pods stay Terminating");
    return unready > 0 ? count_of_pods(arena, unready, "pod is not Ready", "pods are not Ready") : NULL;
}

static const char *why_outdated(Arena *arena, const Standing *row)
{
    const Workload *workload = row->workload;
    const char *kept = count_of_pods(arena, row->outdated, "pod keeps the old template", "pods keep the old template");
    const char *trouble = trouble_with_pods(arena, row);
    if (workload->paused)
        return arena_printf(arena, "the rollout is paused: %s", kept);
    if (workload->strategy == UPDATE_ON_DELETE)
        return arena_printf(arena, "%s until deleted, as the strategy is OnDelete", kept);
    if (!trouble && workload->stateful.partition > 0)
        return arena_printf(arena, "%s, below partition %d", kept, workload->stateful.partition);
    if (!trouble)
        return arena_printf(arena, "the rollout is not complete: %s", kept);
    const char *limits =
        workload->meta.kind == KIND_DEPLOYMENT
            ? arena_printf(arena, " (maxSurge is %" G_GINT64_FORMAT " and maxUnavailable %" G_GINT64_FORMAT ")",
                           deployment_max_surge(workload), deployment_max_unavailable(workload))
            : "";
    return arena_printf(arena, "the rollout is stuck: %s while %s%s", kept, trouble, limits);
}

static const char *why_short(Arena *arena, Standing *row)
{
    const Workload *workload = row->workload;
    const char *trouble = trouble_with_pods(arena, row);
    int64_t missing = row->outcome.desired - row->pods;
    row->outcome.only_waits = missing <= 0 && row->outcome.pending > 0;
    if (row->outcome.ready >= row->outcome.desired && row->outcome.pending == 0) /* The rest are on lost nodes. */
        return NULL;
    if (missing <= 0)
        return trouble;
    if (trouble && workload && workload->meta.kind == KIND_STATEFUL_SET && !workload->stateful.is_parallel)
        return arena_printf(arena, "%s, and %s, as it starts its pods in order", trouble,
                            count_of_pods(arena, missing, "more is not created", "more are not created"));
    if (workload && workload->paused)
        return "it is paused, and starts no new template";
    return count_of_pods(arena, missing, "pod is missing", "pods are missing");
}

static const char *why_job_is_idle(const Workload *job)
{
    if (job->job.is_finished && job->job.failed > job->job.backoff_limit)
        return "it has failed: more pods failed or were removed than its backoffLimit allows";
    return job->paused && !job->job.is_finished ? "it is suspended" : NULL;
}

void outcome_explain(const World *world, Standing *row, Arena *arena)
{
    WorkloadOutcome *outcome = &row->outcome;
    if (!world->control) {
        bool is_short = outcome->desired > row->pods;
        outcome->reason = is_short ? "no controller runs, so its missing pods are not created" : why_short(arena, row);
        return;
    }
    const char *refusal = row->workload ? refusal_of(world, row->workload) : NULL;
    outcome->cannot_create = refusal != NULL;
    if (refusal)
        outcome->reason = arena_strdup(arena, refusal);
    else if (row->outdated > 0)
        outcome->reason = why_outdated(arena, row);
    else if (row->workload && row->workload->meta.kind == KIND_JOB && outcome->desired == 0)
        outcome->reason = why_job_is_idle(row->workload);
    else
        outcome->reason = why_short(arena, row);
}

static WorkloadOutcome conclude(const Rows *rows, const Row *row)
{
    Standing standing = {row->workload, (int64_t)row->outcome.pods.n, .outcome = row->outcome};
    SPAN_EACH (pod, row->outcome.pods)
        standing.terminating += (*pod)->meta.deleted != INSTANT_UNSET;
    if (row->workload) {
        standing.outcome.desired = outcome_desired(rows->world->catalog, row->workload);
        standing.outdated = outcome_count_outdated(rows->world->catalog, row->workload);
    }
    if (!standing.outcome.reason)
        outcome_explain(rows->world, &standing, rows->arena);
    return standing.outcome;
}

static int compare_rows(const void *a, const void *b)
{
    const WorkloadOutcome *x = a, *y = b;
    int order = strcmp(x->namespace, y->namespace);
    order = order ? order : strcmp(x->kind, y->kind);
    return order ? order : strcmp(x->name, y->name);
}

void outcome_add_workloads(Outcome *outcome, const World *world, Arena *arena)
{
    Rows rows = {world, arena};
    for (Kind kind = KIND_REPLICATION_CONTROLLER; kind <= KIND_JOB; kind++) {
        CATALOG_EACH (Object, workload, catalog_all(world->catalog, kind))
            row_for(&rows, key_of(workload), NULL);
    }
    CATALOG_EACH (Pod, pod, catalog_all(world->catalog, KIND_POD))
        add_pod(&rows, pod);
    SPAN_EACH (removal, outcome->removed) {
        Row *row = removal->replaced ? NULL : row_of_pod(&rows, removal->pod);
        if (row)
            row->outcome.desired++;
    }
    Loops loops = watchdog_loops(world->watchdog);
    SPAN_EACH (loop, loops)
        row_for(&rows, loop->key, NULL)->outcome.reason = "it never settles";

    span_reserve(arena, outcome->workloads, rows.rows.n);
    SPAN_EACH (row, rows.rows) {
        Pods pods = (*row)->outcome.pods;
        if (pods.n > 1)
            qsort(pods.items, pods.n, sizeof(void *), compare_arrivals);
        *span_next(outcome->workloads) = conclude(&rows, *row);
    }
    qsort(outcome->workloads.items, outcome->workloads.n, sizeof(WorkloadOutcome), compare_rows);
    table_clear(&rows.by_key, NULL);
}
