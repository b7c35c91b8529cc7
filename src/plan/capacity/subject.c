#include "plan/capacity/subject.h"

#include "base/error.h"
#include "control/documents.h"
#include "plan/outcome_parts.h"
#include "plan/target.h"

static const Pod *hold(Arena *arena, const Pod *pod)
{
    arena_defer(arena, (GDestroyNotify)pod_unref, pod);
    return pod;
}

/* With no status and no node: a dump does not tell a nodeName that its author wrote from one that was bound. */
static const Pod *as_model(const World *world, const Pod *pod, Arena *arena)
{
    Pod *model = pod_copy(pod);
    *model =
        (Pod){.meta = model->meta, .spec = model->spec, .node = model->node, .nominated_node = model->nominated_node};
    model->meta.created = world->now;
    model->meta.deleted = INSTANT_UNSET;
    symbol_assign(&model->node, SYMBOL_EMPTY);
    symbol_assign(&model->nominated_node, SYMBOL_EMPTY);
    return hold(arena, model);
}

/* A Job may be finished, suspended or near its last completion, so its controller is not asked for more pods. The
 * model's owner is of no kind that berth runs, which keeps that controller from adopting or deleting the copies. */
static void model_job(World *world, const Workload *job, Arena *arena, Subject *subject)
{
    Arena *scratch = &world->scratch;
    Value *document = document_from_template(scratch, KIND_POD, template_of(scratch, &job->meta), NULL, &job->meta);
    g_auto(Faults) faults = {0};
    Request request = requests_new(world, &faults);
    if (!registry_create(&request, kind_resource(KIND_POD), document)) {
        const Fault *fault = &faults.errors.items[0];
        subject->refusal =
            arena_printf(arena, "cannot create a pod: %s%s%s", fault->field, *fault->field ? ": " : "", fault->message);
        return;
    }
    Pod *model = (Pod *)object_new(KIND_POD, document);
    model->meta.owner.kind = KIND_OTHER;
    subject->model = hold(arena, model);
}

static void name_subject(Subject *subject, const WorkloadOutcome *row, Arena *arena)
{
    subject->key = (Key){kind_named(row->kind), symbol_in(arena, row->namespace), symbol_in(arena, row->name)};
    subject->workload = *row;
    subject->workload.namespace = subject->key.namespace;
    subject->workload.name = subject->key.name;
    subject->workload.kind = arena_strdup(arena, row->kind);
    subject->workload.reason = row->reason ? arena_strdup(arena, row->reason) : NULL;
    subject->workload.pods = (Pods){0};
}

/* The row of the workload that controls the given one, or failing that its own. */
static const WorkloadOutcome *top_row(const Catalog *catalog, const Outcome *outcome, Key key, const char *kind)
{
    Key top = outcome_top_owner(catalog, key);
    kind = top.kind == key.kind ? kind : kind_name(top.kind);
    SPAN_EACH (row, outcome->workloads) {
        if (row->namespace == top.namespace && row->name == top.name && g_str_equal(row->kind, kind))
            return row;
    }
    return NULL;
}

/* example is the pod that was named, or NULL. */
static bool choose_workload(World *world, const WorkloadOutcome *row, const Pod *example, Arena *arena,
                            Subject *subject, GError **error)
{
    name_subject(subject, row, arena);
    Key key = subject->key;
    example = example || row->pods.n == 0 ? example : row->pods.items[row->pods.n - 1];
    bool is_built_in = kind_is_workload(key.kind) && (!example || example->meta.owner.kind != KIND_OTHER);
    const Workload *workload = is_built_in ? catalog_get(world->catalog, key.kind, key.namespace, key.name) : NULL;
    if (workload && key.kind == KIND_JOB)
        model_job(world, workload, arena, subject);
    else if (!workload && example)
        subject->model = as_model(world, example, arena);
    else if (!workload)
        return error_set(error, BERTH_ERROR_USAGE, "the input has neither %s %s/%s nor a running pod of it to copy",
                         row->kind, row->namespace, row->name);
    return true;
}

static bool choose_pod(World *world, const Outcome *outcome, const Pod *pod, Arena *arena, Subject *subject,
                       GError **error)
{
    const Object *meta = &pod->meta;
    const Pod *now = catalog_get(world->catalog, KIND_POD, meta->namespace, meta->name);
    const Object *latest = now ? &now->meta : meta; /* Settling may have had it adopted. */
    const WorkloadOutcome *row = top_row(world->catalog, outcome, key_of_owner(latest), latest->owner.kind_name);
    if (row)
        return choose_workload(world, row, now ? now : pod, arena, subject, error);
    bool is_there = now && pod_is_active(now);
    WorkloadOutcome own = {
        meta->namespace,
        "Pod",
        meta->name,
        .desired = 1,
        .ready = is_there && now->ready,
        .pending = is_there && !*now->node,
    };
    name_subject(subject, &own, arena);
    subject->model = as_model(world, pod, arena);
    return true;
}

bool subject_find(World *world, const CapacityQuestion *question, Arena *arena, Subject *subject, GError **error)
{
    *subject = (Subject){0};
    const Catalog *catalog = world->catalog;
    g_auto(Arena) scratch = {0};
    Target target;
    if (!target_named(question->name, question->namespace, catalog, &scratch, &target, error))
        return false;
    const Pod *pod = target_pod(&target, catalog, error);
    if (*error)
        return false;
    if (pod) /* Settling may remove it. */
        hold(&scratch, pod_ref(pod));

    world_settle(world);
    const Outcome *outcome = outcome_new(world, &scratch, error);
    if (outcome && !pod)
        pod = target_pod(&target, catalog, error);
    if (!outcome || *error)
        return false;
    if (pod)
        return choose_pod(world, outcome, pod, arena, subject, error);
    const WorkloadOutcome *row = target_workload(&target, catalog, outcome, &scratch, error);
    if (!row)
        return !*error && target_not_found(&target, catalog, outcome, error);
    const WorkloadOutcome *top =
        top_row(catalog, outcome, (Key){kind_named(row->kind), row->namespace, row->name}, row->kind);
    return choose_workload(world, top ? top : row, NULL, arena, subject, error);
}
