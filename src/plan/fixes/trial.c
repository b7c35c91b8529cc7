#include "plan/fixes/trial.h"

#include "doc/writer.h"
#include "plan/difference.h"
#include "plan/step.h"
#include "plan/world_state.h"

enum { MOST_PODS_DELETED = 20 };

typedef struct {
    World *world;
    const Subject *subject;
    Arena *arena;
    Fix *fix;
    bool needs_hands; /* Some of it is not kubectl's to do... */
    bool has_no_step; /* ...nor `plan --do`'s. */
} Run;

static bool run_step(Run *run, const char *command)
{
    g_autoptr(GError) error = NULL;
    const Step *step = step_parse(run->arena, command, "default", &error);
    return step && step_run(run->world, step, NULL, &error);
}

static bool run_command(Run *run, const char *command)
{
    span_append(run->arena, run->fix->commands, command);
    span_append(run->arena, run->fix->preview, command);
    span_append(run->arena, run->fix->steps, arena_printf(run->arena, FIX_STEP_RUN "%s", command));
    return run_step(run, command);
}

static void tell(Run *run, const char *words, const Value *manifest)
{
    run->needs_hands = run->has_no_step = true;
    span_append(run->arena, run->fix->steps, words);
    if (!manifest)
        return;
    g_autoptr(GString) text = g_string_new(run->fix->manifest);
    writer_yaml(g_string_append(text, text->len ? "---\n" : ""), manifest);
    run->fix->manifest = arena_strdup(run->arena, text->str);
}

static bool is_admitted(World *world, Kind kind, Value *document)
{
    g_auto(Faults) faults = {0};
    Request request = requests_new(world, &faults);
    return registry_create(&request, kind_resource(kind), document);
}

static bool run_chore(Run *run, const Chore *chore)
{
    World *world = run->world;
    tell(run, chore->words, chore->node ? NULL : chore->document);
    if (chore->node) {
        const Object *node = catalog_find(world->catalog, KIND_NODE, "", chore->node);
        if (!node)
            return false;
        requests_patch(world, node, chore->document);
    } else {
        Value *document = value_copy(&world->scratch, chore->document);
        if (!is_admitted(world, chore->kind, document))
            return false;
        world_store(world, object_new(chore->kind, document));
    }
    world_settle(world);
    return true;
}

static Value *with_spec(Arena *arena, const Object *object, const Value *spec)
{
    Value *document = object_document(arena, object);
    value_remove(document, "status");
    value_set(document, "spec", value_copy(arena, spec));
    return document;
}

/* The pod's spec has been through admission, and may rest on classes that the input lacks. So the new one is refused
 * only where the old one would pass. */
static bool recreate_pod(World *world, const Pod *pod, const Amendment *amendment)
{
    Arena *arena = &world->scratch;
    AUTO_UNREF const Object *old = object_ref(&pod->meta);
    Value *document = with_spec(arena, old, amendment->after), *admitted = value_copy(arena, document);
    if (is_admitted(world, KIND_POD, admitted))
        value_set(document, "spec", value_alias(arena, value_get(admitted, "spec")));
    else if (is_admitted(world, KIND_POD, with_spec(arena, old, amendment->before)))
        return false;
    world_remove(world, old);
    world_store(world, object_new(KIND_POD, document));
    return true;
}

static bool recreate_pods(Run *run, const Amendment *amendment)
{
    const Subject *subject = run->subject;
    const Owner *owner = &subject->pod->meta.owner;
    Arena *arena = run->arena;
    tell(run,
         *owner->name ? arena_printf(arena, "Make this change to the pod template of %s %s, which is not in the input.",
                                     owner->kind_name, owner->name)
                      : arena_printf(arena,
                                     "A pod cannot be changed so. Put these lines in the manifest of %s, delete "
                                     "the pod and create it again.",
                                     amendment->name),
         amendment_manifest(arena, amendment));
    SPAN_EACH (peer, subject->peers) {
        const Pod *pod = catalog_get(run->world->catalog, KIND_POD, amendment->namespace, (*peer)->meta.name);
        if (pod && !*pod->node && !recreate_pod(run->world, pod, amendment))
            return false;
        arena_reset(&run->world->scratch);
    }
    world_settle(run->world);
    return subject->peers.n > 0;
}

static bool recreate_job(Run *run, const Amendment *amendment)
{
    Arena *arena = run->arena;
    tell(run,
         arena_printf(arena,
                      "A Job's template cannot be changed. Put these lines in the manifest of %s, delete the "
                      "Job and create it again.",
                      amendment->name),
         amendment_manifest(arena, amendment));
    AUTO_UNREF const Object *job =
        object_new(KIND_JOB, with_spec(arena, &run->subject->workload->meta, amendment->after));
    if (!run_step(run, arena_printf(arena, "delete job %s -n %s", step_quote(arena, amendment->name),
                                    step_quote(arena, amendment->namespace))))
        return false;
    world_put(run->world, job);
    world_settle(run->world);
    return true;
}

/* A StatefulSet that starts its pods in order waits for a Pending one, even when its template has changed. A
 * ReplicaSet, and a set that updates OnDelete, replace no pod at all. */
static bool delete_stale_pods(Run *run, const Amendment *amendment)
{
    const Subject *subject = run->subject;
    if (!subject_is(subject, amendment->kind) || amendment->name != subject->workload->meta.name ||
        amendment->kind == KIND_DEPLOYMENT ||
        value_equal(value_get(amendment->before, "template"), value_get(amendment->after, "template")))
        return true;
    SubjectStanding standing = subject_standing(subject, run->world, run->arena);
    g_autoptr(GString) names = g_string_new(NULL);
    size_t count = 0;
    SPAN_EACH (pod, standing.pods) {
        bool is_stale = !*(*pod)->node && (*pod)->meta.serial <= subject->last_settled;
        if (is_stale && subject_may_name(subject, *pod) && count++ < MOST_PODS_DELETED)
            g_string_append_printf(names, " %s", step_quote(run->arena, (*pod)->meta.name));
    }
    return count == 0 || run_command(run, arena_printf(run->arena, "kubectl delete pod%s -n %s", names->str,
                                                       step_quote(run->arena, amendment->namespace)));
}

static bool run_amendment(Run *run, const Amendment *amendment)
{
    if (!amendment_is_changed(amendment))
        return true;
    if (amendment_is_patchable(amendment))
        return run_command(run, amendment_command(run->arena, amendment)) && delete_stale_pods(run, amendment);
    return amendment->kind == KIND_JOB ? recreate_job(run, amendment) : recreate_pods(run, amendment);
}

static bool add_nodes(Run *run, const Proposal *proposal)
{
    Arena *arena = run->arena;
    const char *step = arena_printf(arena, "add nodes --like %s --count %" G_GINT64_FORMAT,
                                    step_quote(arena, proposal->model_node), proposal->new_nodes);
    run->needs_hands = true;
    span_append(arena, run->fix->preview, step);
    span_append(arena, run->fix->steps,
                arena_printf(arena,
                             "Grow the pool of %s by %" G_GINT64_FORMAT ", with the same size, labels and taints.",
                             proposal->model_node, proposal->new_nodes));
    return run_step(run, step);
}

static bool run_all(Run *run, const Proposal *proposal)
{
    bool ok = true;
    SPAN_EACH (chore, proposal->chores)
        ok = ok && run_chore(run, chore);
    SPAN_EACH (command, proposal->commands)
        ok = ok && run_command(run, *command);
    SPAN_EACH (amendment, proposal->amendments)
        ok = ok && run_amendment(run, amendment);
    SPAN_EACH (command, proposal->later_commands)
        ok = ok && run_command(run, *command);
    ok = ok && (!proposal->nudge || run_command(run, proposal->nudge));
    return ok && (proposal->new_nodes == 0 || add_nodes(run, proposal));
}

static void read_removals(Run *run, const Difference *difference)
{
    FixEffects *effects = &run->fix->effects;
    SPAN_EACH (removal, difference->removed) {
        const Pod *pod = removal->pod;
        if (!*pod->node || pod->meta.serial > run->subject->last_settled)
            continue; /* It ran only within the trial, if at all. */
        if (subject_owns(run->subject, run->world->catalog, pod) || g_str_equal(removal->cause, "Rollout"))
            effects->restarted++;
        else if (removal->replaced && *pod->meta.owner.name)
            span_append(run->arena, effects->evicted, object_key(run->arena, &pod->meta));
        else
            span_append(run->arena, effects->lost, object_key(run->arena, &pod->meta));
    }
}

static void read_effects(Run *run, const Difference *difference, const SubjectStanding *standing)
{
    Fix *fix = run->fix;
    g_autoptr(GHashTable) own = g_hash_table_new(NULL, NULL);
    SPAN_EACH (pod, standing->pods)
        g_hash_table_add(own, (void *)*pod);
    SPAN_EACH (pod, difference->placed) {
        bool has_waited = (*pod)->meta.serial <= run->subject->last_settled;
        bool is_own = g_hash_table_contains(own, *pod);
        if (is_own && (!fix->node || (run->subject->pod && (*pod)->meta.name == run->subject->pod->meta.name)))
            fix->node = arena_strdup(run->arena, (*pod)->node);
        else if (!is_own && (has_waited || (*pod)->meta.owner.kind == KIND_DAEMON_SET))
            span_append(run->arena, fix->effects.also_placed, object_key(run->arena, &(*pod)->meta));
    }
    SPAN_EACH (pod, difference->pending) {
        if (!g_hash_table_contains(own, *pod))
            span_append(run->arena, fix->effects.now_pending, object_key(run->arena, &(*pod)->meta));
    }
    const Workload *workload = run->subject->workload;
    SPAN_EACH (change, difference->workloads) {
        if (workload && g_str_equal(change->namespace, workload->meta.namespace) &&
            g_str_equal(change->name, workload->meta.name) && kind_named(change->kind) == workload->meta.kind)
            fix->effects.lowest_ready = change->lowest_ready;
    }
    read_removals(run, difference);
}

static void add_caveat(Run *run, const char *caveat)
{
    SPAN_EACH (other, run->fix->caveats) {
        if (g_str_equal(*other, caveat))
            return;
    }
    span_append(run->arena, run->fix->caveats, caveat);
}

static void finish(Run *run, const Proposal *proposal)
{
    Fix *fix = run->fix;
    fix->summary = proposal_summary(run->arena, proposal);
    *(run->needs_hands ? &fix->commands : &fix->steps) = (Lines){0};
    if (run->has_no_step)
        fix->preview = (Lines){0};
    SPAN_EACH (clause, proposal->clauses) {
        if (clause->caveat)
            add_caveat(run, clause->caveat);
    }
    SPAN_EACH (amendment, proposal->amendments) {
        const Object *object = catalog_get(run->world->catalog, amendment->kind, amendment->namespace, amendment->name);
        if (object && *object->owner.name && !subject_is(run->subject, KIND_JOB) && amendment_is_patchable(amendment))
            add_caveat(run,
                       arena_printf(run->arena, "%s belongs to %s %s: make the change there too, or it will not last.",
                                    amendment->name, object->owner.kind_name, object->owner.name));
    }
}

Trial trial_run(World *world, const Subject *subject, const SubjectStanding *before, const Proposal *proposal,
                Arena *arena)
{
    Trial trial = {.fix.effects = {.ready_before = before->ready, .lowest_ready = before->ready}};
    Run run = {world, subject, arena, &trial.fix};
    trial.has_run = run_all(&run, proposal) && !world->is_too_large;
    g_auto(Arena) scratch = {0};
    const Difference *difference = difference_since_mark(world, &scratch);
    trial.pods_touched = difference->placed.n + difference->removed.n + difference->pending.n;
    if (!trial.has_run)
        return trial;
    trial.standing = subject_standing(subject, world, arena);
    read_effects(&run, difference, &trial.standing);
    finish(&run, proposal);
    trial.fix.desired = trial.standing.desired;
    trial.fix.placed = trial.standing.placed;
    trial.fix.is_complete = standing_is_complete(&trial.standing);
    /* A pod that is moved and then finds no place only takes over the waiting. */
    bool robs_another = proposal_kinds(proposal) & 1U << CHANGE_MOVE && trial.fix.effects.now_pending.n > 0;
    trial.helps = trial.fix.node && (trial.fix.placed > before->placed || trial.fix.is_complete) && !robs_another;
    return trial;
}
