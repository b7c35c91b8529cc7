/* Remedies that take other pods out of the way, or let a controller make more. */
#include "api/policy.h"
#include "control/documents.h"
#include "control/workloads/deployment.h"
#include "plan/fixes/remedy.h"
#include "plan/step.h"

static bool is_guarded(const Scene *scene, const Pod *pod)
{
    g_auto(Arena) arena = {0};
    Objects budgets = catalog_selecting(scene->catalog, KIND_BUDGET, pod->meta.namespace, pod->meta.labels, &arena);
    SPAN_EACH (budget, budgets) {
        if (((const Budget *)*budget)->disruptions_allowed <= 0)
            return true;
    }
    return false;
}

static bool may_remove(const Scene *scene, const Pod *pod)
{
    return pod && pod_is_active(pod) && subject_may_name(scene->subject, pod) && !pod->is_mirror &&
           pod->meta.owner.kind != KIND_DAEMON_SET && !g_str_equal(pod->meta.namespace, "kube-system") &&
           pod->spec->priority <= scene->pod->spec->priority && !subject_owns(scene->subject, scene->catalog, pod) &&
           !is_guarded(scene, pod);
}

static bool is_replaced(const Pod *pod)
{
    return kind_is_workload(pod->meta.owner.kind);
}

static void remove_pod(Proposal *proposal, const Scene *scene, const Pod *pod)
{
    Arena *arena = scene->arena;
    const char *name = object_key(arena, &pod->meta);
    Clause clause = is_replaced(pod)
                        ? (Clause){CHANGE_MOVE, .text = arena_printf(arena, "move pod %s off %s", name, pod->node)}
                        : (Clause){CHANGE_DELETE, .text = arena_printf(arena, "delete pod %s", name)};
    if (proposal_add(arena, proposal, clause))
        span_append(arena, proposal->later_commands,
                    arena_printf(arena, "kubectl delete pod %s -n %s", step_quote(arena, pod->meta.name),
                                 step_quote(arena, pod->meta.namespace)));
}

bool remedy_remove_holder(Proposal *proposal, const Scene *scene, const Culprit *culprit)
{
    if (!may_remove(scene, culprit->pod))
        return false;
    size_t had = proposal->later_commands.n;
    remove_pod(proposal, scene, culprit->pod);
    bool goes_unnoticed = culprit->kind == CULPRIT_REPELLED && proposal->later_commands.n > had;
    return !goes_unnoticed || scene_nudge(scene, proposal);
}

static int64_t share_of(const Pod *pod, const char *resource)
{
    return g_str_equal(resource, "pods") ? 1 : amounts_get(pod->spec->requests, resource);
}

/* One that would be replaced before one that would not, then the smaller, then the younger. */
static bool is_easier_to_move(const Pod *a, const Pod *b, const char *resource)
{
    if (is_replaced(a) != is_replaced(b))
        return is_replaced(a);
    int64_t x = share_of(a, resource), y = share_of(b, resource);
    return x != y ? x < y : a->meta.serial > b->meta.serial;
}

bool remedy_make_room(Proposal *proposal, const Scene *scene, const Culprit *culprit)
{
    int64_t need = share_of(scene->pod, culprit->key);
    const Pod *best = NULL;
    CATALOG_EACH (Pod, pod, catalog_on_node(scene->catalog, KIND_POD, scene->node->meta.name)) {
        if (need - share_of(pod, culprit->key) <= culprit->amount && may_remove(scene, pod) &&
            (!best || is_easier_to_move(pod, best, culprit->key)))
            best = pod;
    }
    if (best)
        remove_pod(proposal, scene, best);
    return best != NULL;
}

/* The lowest class that outranks both the pod and some other pod on these nodes. */
static const PriorityClass *next_class(const Scene *scene)
{
    int32_t lowest = INT32_MAX;
    SPAN_EACH (node, scene->alike) {
        CATALOG_EACH (Pod, pod, catalog_on_node(scene->catalog, KIND_POD, (*node)->meta.name)) {
            if (pod->spec->priority < lowest && pod_is_active(pod) &&
                !subject_owns(scene->subject, scene->catalog, pod))
                lowest = pod->spec->priority;
        }
    }
    int32_t bar = MAX(lowest, scene->pod->spec->priority);
    const PriorityClass *best = NULL;
    CATALOG_EACH (PriorityClass, class, catalog_all(scene->catalog, KIND_PRIORITY_CLASS)) {
        if (class->value > bar && !class->never_preempts && !priority_class_built_in(class->meta.name) &&
            (!best || class->value < best->value))
            best = class;
    }
    const PriorityClass *critical = priority_class_built_in(PRIORITY_NODE_CRITICAL);
    return !best && subject_is(scene->subject, KIND_DAEMON_SET) && critical->value > bar ? critical : best;
}

bool remedy_raise_priority(Proposal *proposal, const Scene *scene, G_GNUC_UNUSED const Culprit *culprit)
{
    Arena *arena = scene->arena;
    const PriorityClass *class = next_class(scene);
    if (!class)
        return false;
    Value *spec = scene_spec(scene, proposal);
    value_set_text(arena, spec, "priorityClassName", class->meta.name);
    value_remove(spec, "priority");
    value_remove(spec, "preemptionPolicy");
    const char *text = arena_printf(arena, "give %s the priority class %s", scene_name(scene), class->meta.name);
    return proposal_add(arena, proposal, (Clause){CHANGE_PRIORITY, "", text});
}

static bool old_pods_run(const Scene *scene, const Workload *workload)
{
    const Workload *set =
        workload->meta.kind == KIND_DEPLOYMENT ? deployment_current_set(scene->catalog, workload) : NULL;
    SPAN_EACH (pod, scene->standing->pods) {
        bool is_old = set ? (*pod)->meta.owner.name != set->meta.name
                          : scene->pod && labels_find((*pod)->meta.labels, LABEL_REVISION_HASH) !=
                                              labels_find(scene->pod->meta.labels, LABEL_REVISION_HASH);
        if (is_old && *(*pod)->node)
            return true;
    }
    return false;
}

static bool may_wake_late(const Scene *scene)
{
    SPAN_EACH (pod, scene->standing->pods) {
        if ((*pod)->spec->anti_affinity.required.n > 0)
            return scene->pod && scene->pod->spec->anti_affinity.required.n == 0;
    }
    return false;
}

/* One more than are unavailable now lets an old pod go, and leave its place to a new one. */
bool remedy_allow_unavailable(Proposal *proposal, const Scene *scene, G_GNUC_UNUSED const Culprit *culprit)
{
    Arena *arena = scene->arena;
    bool is_daemon = subject_is(scene->subject, KIND_DAEMON_SET);
    if (!is_daemon && !subject_is(scene->subject, KIND_DEPLOYMENT))
        return false;
    const Object *meta = &scene->subject->workload->meta;
    const Workload *workload = catalog_current(scene->catalog, meta);
    if (!workload || workload->strategy != UPDATE_ROLLING || !old_pods_run(scene, workload))
        return false;
    int64_t count = MAX(scene->standing->desired - scene->standing->ready, 0) + 1;
    if (!is_daemon && count <= deployment_max_unavailable(workload))
        return false;
    Value *rolling = document_map(arena, proposal_amendment(arena, proposal, meta)->after,
                                  is_daemon ? "updateStrategy.rollingUpdate" : "strategy.rollingUpdate");
    value_set_int(arena, rolling, "maxUnavailable", count);
    if (is_daemon) /* It cannot have both. */
        value_set_int(arena, rolling, "maxSurge", 0);
    const char *text =
        arena_printf(arena, "allow maxUnavailable %d in the rollout of %s", (int)count, scene_name(scene));
    return proposal_add(arena, proposal,
                        (Clause){CHANGE_ROLLOUT, "", text, .caveat = may_wake_late(scene) ? LATE_WAKING : NULL});
}

/* The amount of "name=amount", whose name is left in item. */
static Quantity split_amount(char *item)
{
    Quantity quantity = {0};
    char *equals = strchr(item, '=');
    if (equals && quantity_parse(equals + 1, &quantity))
        *equals = '\0';
    return quantity;
}

/* The server's message has all the figures: "exceeded quota: q, requested: a=1,b=2, used: a=3,b=4, limited: ...". */
bool remedy_raise_quota(Proposal *proposal, const Scene *scene, G_GNUC_UNUSED const Culprit *culprit)
{
    Arena *arena = scene->arena;
    const char *message = scene->standing->refusal ? strstr(scene->standing->refusal, "exceeded quota: ") : NULL;
    g_auto(GStrv) parts = g_strsplit(message ? message : "", ", ", -1);
    if (g_strv_length(parts) != 4)
        return false;
    const char *name = arena_strdup(arena, strrchr(parts[0], ' ') + 1);
    g_auto(GStrv) requested = g_strsplit(strchr(parts[1], ' ') + 1, ",", -1);
    g_auto(GStrv) used = g_strsplit(strchr(parts[2], ' ') + 1, ",", -1);
    int64_t missing = MAX(scene->standing->desired - (int64_t)scene->standing->pods.n, 1);
    Value *patch = value_new(arena, VALUE_MAP);
    for (size_t i = 0; requested[i] && used[i]; i++) {
        Quantity hard = split_amount(requested[i]);
        if (__builtin_mul_overflow(hard.nanos, missing, &hard.nanos))
            return false;
        hard.nanos += split_amount(used[i]).nanos;
        const char *amount = quantity_format(arena, hard);
        value_set_text(arena, document_map(arena, patch, "spec.hard"), requested[i], amount);
        proposal_add(arena, proposal,
                     (Clause){CHANGE_QUOTA, arena_printf(arena, "%s %s", name, requested[i]),
                              arena_printf(arena, "raise %s in quota %s to %s", requested[i], name, amount)});
    }
    span_append(arena, proposal->commands,
                patch_command(arena, KIND_RESOURCE_QUOTA, scene->subject->workload->meta.namespace, name, patch));
    return true;
}
