#include "plan/question.h"

#include "control/workloads/daemon_set.h"
#include "plan/outcome_parts.h"
#include "plan/target.h"

static bool has_idle_workload(const Catalog *catalog)
{
    for (Kind kind = KIND_REPLICATION_CONTROLLER; kind <= KIND_JOB; kind++) {
        Kind child = kind == KIND_DEPLOYMENT ? KIND_REPLICA_SET : KIND_POD;
        CATALOG_EACH (Object, workload, catalog_all(catalog, kind)) {
            if (!*workload->owner.name && catalog_owned_by(catalog, child, workload)->n == 0)
                return true;
        }
    }
    return false;
}

static bool others_wait(const Catalog *catalog, const Pod *pod)
{
    CATALOG_EACH (Pod, other, catalog_on_node(catalog, KIND_POD, SYMBOL_EMPTY)) {
        if (other != pod && pod_is_active(other))
            return true;
    }
    return has_idle_workload(catalog);
}

static void ask_about_pod(Question *question, QuestionKind kind, const Pod *pod, Arena *arena)
{
    PendingGroup group = {0};
    span_append(arena, group.pods, pod);
    span_append(arena, question->groups, group);
    question->kind = kind;
}

/* subject is NULL for all. Bad news is kept whatever its subject, since the whole outcome is then in doubt. */
static void keep_notes(Question *question, const Outcome *outcome, const char *subject, Arena *arena)
{
    SPAN_EACH (note, outcome->notes) {
        if (subject && !note->is_bad_news && !g_str_equal(note->subject, subject))
            continue;
        span_append(arena, question->notes, *note);
        question->has_bad_news |= note->is_bad_news;
    }
}

/* A lost pod is not Pending, and is bad news all the same. subject is NULL for all. */
static void note_losses(Question *question, const Catalog *catalog, const Outcome *outcome, const char *subject,
                        Arena *arena)
{
    const Removal *first = NULL;
    size_t lost = 0;
    SPAN_EACH (removal, outcome->removed) {
        const Object *pod = &removal->pod->meta;
        if (removal->replaced || (subject && !g_str_equal(outcome_subject(catalog, key_of_owner(pod), arena), subject)))
            continue;
        first = first ? first : removal;
        lost++;
    }
    if (!first)
        return;
    const char *others = lost > 1 ? arena_printf(arena, "; 'berth plan' lists all %zu lost pods", lost) : "";
    const char *message =
        arena_printf(arena, "pod %s is removed and not replaced (%s%s%s)%s", object_key(arena, &first->pod->meta),
                     first->cause, *first->detail ? ": " : "", first->detail, others);
    span_append(arena, question->notes, (Note){subject ? subject : "", message, true});
    question->has_bad_news = true;
}

static void keep_workload(Question *question, const WorkloadOutcome *workload, Arena *arena)
{
    span_append(arena, question->workloads, *workload);
    question->has_bad_news |= workload->cannot_create;
}

static Objections daemon_objections(const DaemonReach *reach, const Node *node, const char *selection, Arena *arena)
{
    Objections objections = {0};
    if (*reach->only_node && !g_str_equal(reach->only_node, node->meta.name))
        span_append(arena, objections,
                    (Objection){PLUGIN_NODE_NAME, "", arena_printf(arena, "nodeName is %s", reach->only_node), ""});
    SPAN_EACH (taint, node->taints) {
        if (!taint_repels(taint) || tolerations_match(reach->spec->tolerations, taint))
            continue;
        const char *rule = arena_printf(arena, "taint %s is not tolerated", taint_format(arena, taint));
        span_append(arena, objections, (Objection){PLUGIN_TAINT_TOLERATION, "", rule, ""});
    }
    if (!pod_spec_selects_node(reach->spec, node))
        span_append(arena, objections, (Objection){PLUGIN_NODE_AFFINITY, "", selection, ""});
    return objections;
}

/* The controller makes no pod for these nodes, so the scheduler is never asked about them. */
static Explanation explain_daemon_set(const Catalog *catalog, const Workload *set, Arena *arena)
{
    DaemonReach reach = daemon_set_reach(arena, set);
    const NodeSelector *affinity = &reach.spec->node_affinity.required;
    g_autoptr(GString) selection = g_string_new("it selects only nodes with ");
    if (reach.spec->node_selector.n > 0)
        selector_format(selection, &reach.spec->node_selector);
    if (affinity->given)
        node_selector_format(g_string_append(selection, reach.spec->node_selector.n ? " and " : ""), affinity);
    const char *rule = arena_strdup(arena, selection->str);
    Explanation explanation = {0};
    CATALOG_EACH (Node, node, catalog_all(catalog, KIND_NODE)) {
        Objections objections = daemon_objections(&reach, node, rule, arena);
        if (objections.n > 0)
            span_append(arena, explanation.nodes, (NodeReport){node, objections});
    }
    return explanation;
}

static void ask_about_workload(Question *question, const Catalog *catalog, const Outcome *outcome,
                               const WorkloadOutcome *workload, Arena *arena)
{
    question->kind = QUESTION_WORKLOAD;
    keep_workload(question, workload, arena);
    const char *subject = arena_printf(arena, "%s/%s/%s", workload->namespace, workload->kind, workload->name);
    keep_notes(question, outcome, subject, arena);
    note_losses(question, catalog, outcome, subject, arena);
    g_autoptr(GHashTable) own = g_hash_table_new(NULL, NULL);
    SPAN_EACH (pod, workload->pods)
        g_hash_table_add(own, (void *)*pod);
    PendingGroups groups = pending_groups(outcome, arena);
    SPAN_EACH (group, groups) {
        if (g_hash_table_contains(own, group->pods.items[0]))
            span_append(arena, question->groups, *group);
    }
    const Workload *daemons = catalog_find(catalog, KIND_DAEMON_SET, workload->namespace, workload->name);
    if (daemons && kind_named(workload->kind) == KIND_DAEMON_SET)
        question->passed_over = explain_daemon_set(catalog, daemons, arena);
}

static void ask_about_everything(Question *question, const Catalog *catalog, const Outcome *outcome, Arena *arena)
{
    question->kind = QUESTION_EVERYTHING;
    question->groups = pending_groups(outcome, arena);
    keep_notes(question, outcome, NULL, arena);
    note_losses(question, catalog, outcome, NULL, arena);
    SPAN_EACH (workload, outcome->workloads) {
        if (workload->cannot_create)
            keep_workload(question, workload, arena);
    }
}

/* target is NULL for everything. */
static bool ask_after_settling(World *world, const Target *target, Arena *arena, Question *question, GError **error)
{
    world_settle(world);
    const Outcome *outcome = outcome_new(world, arena, error);
    if (!outcome)
        return false;
    question->scheduled = outcome->scheduled;
    const Catalog *catalog = world_catalog(world);
    if (!target) {
        ask_about_everything(question, catalog, outcome, arena);
        return true;
    }
    const Pod *pod = target_pod(target, catalog, error);
    const WorkloadOutcome *workload = pod || *error ? NULL : target_workload(target, catalog, outcome, arena, error);
    if (pod)
        ask_about_pod(question, QUESTION_CREATED_POD, pod, arena);
    else if (workload)
        ask_about_workload(question, catalog, outcome, workload, arena);
    else if (!*error)
        return target_not_found(target, catalog, outcome, error);
    return !*error;
}

bool question_pose(World *world, const char *name, const char *namespace, Arena *arena, Question *question,
                   GError **error)
{
    *question = (Question){0};
    if (!name)
        return ask_after_settling(world, NULL, arena, question, error);
    const Catalog *catalog = world_catalog(world);
    Target target;
    if (!target_named(name, namespace, catalog, arena, &target, error))
        return false;
    const Pod *pod = target_pod(&target, catalog, error);
    if (!pod)
        return !*error && ask_after_settling(world, &target, arena, question, error);
    ask_about_pod(question, QUESTION_GIVEN_POD, pod, arena);
    question->others_wait = others_wait(catalog, pod);
    return true;
}

static const Pod *as_if_new(const Pod *pod)
{
    Pod *copy = pod_copy(pod);
    symbol_assign(&copy->node, SYMBOL_EMPTY);
    symbol_assign(&copy->nominated_node, SYMBOL_EMPTY);
    copy->meta.deleted = copy->started = copy->ready_since = INSTANT_UNSET;
    copy->phase = PHASE_PENDING;
    copy->ready = copy->preempted = false;
    return copy;
}

Explanation question_explain(World *world, const Pod *pod, uint64_t seed, Arena *arena)
{
    Rng rng = {seed};
    if (!*pod->node && pod_is_active(pod))
        return engine_explain(world_engine(world), pod, &rng, arena);
    AUTO_UNREF const Pod *fresh = as_if_new(pod);
    world_mark(world);
    world_remove(world, &pod->meta);
    Explanation explanation = engine_explain(world_engine(world), fresh, &rng, arena);
    world_undo(world);
    return explanation;
}
