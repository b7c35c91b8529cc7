/* Keeps the status of each PodDisruptionBudget, which preemption and eviction go by. */
#include "api/names.h"
#include "api/policy.h"
#include "control/controller.h"
#include "control/documents.h"

/* An evicted pod counts as gone for this long, though it has not been deleted. */
#define DISRUPTION_LAPSE (120 * INSTANT_SECOND)
#define REST_FOR_EACH_POD 5

typedef struct {
    int64_t expected, desired, healthy, allowed;
} Count;

/* The workload whose replicas a pod is one of, or NULL when the catalog lacks it. */
static const Workload *scaled_owner(const Catalog *catalog, const Pod *pod)
{
    const Object *meta = &pod->meta;
    const Workload *owner = kind_is_workload(meta->owner.kind)
                                ? catalog_get(catalog, meta->owner.kind, meta->namespace, meta->owner.name)
                                : NULL;
    if (!owner || owner->meta.owner.kind != KIND_DEPLOYMENT)
        return owner;
    const Workload *deployment = catalog_get(catalog, KIND_DEPLOYMENT, meta->namespace, owner->meta.owner.name);
    return deployment ? deployment : owner;
}

/* The replicas that the pods' controllers ask for. One that is not in the catalog is taken to ask for what it has.
 * A DaemonSet or a Job has no such number, which makes the answer 0: nothing may be disrupted. */
static int64_t expected_by_owners(const Catalog *catalog, Pods pods)
{
    g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
    const Object *sibling = NULL; /* The latest pod whose owner was counted. Most come next to theirs. */
    int64_t expected = 0;
    SPAN_EACH (pod, pods) {
        const Owner *reference = &(*pod)->meta.owner;
        if (reference->kind == KIND_DAEMON_SET || reference->kind == KIND_JOB)
            return 0;
        if (sibling && key_equal(key_of_owner(sibling), key_of_owner(&(*pod)->meta)))
            continue;
        const Workload *owner = scaled_owner(catalog, *pod);
        sibling = owner ? &(*pod)->meta : NULL;
        if (!owner)
            expected += *reference->name && pod_is_active(*pod);
        else if (g_hash_table_add(counted, (Workload *)owner))
            expected += owner->replicas;
    }
    return MIN(expected, INT32_MAX);
}

static Count count_pods(Pass *pass, const Budget *budget, Pods pods, Symbols disrupted)
{
    Count count = {0};
    SPAN_EACH (pod, pods)
        count.healthy += (*pod)->ready && !(*pod)->meta.deleted && !symbols_contain(disrupted, (*pod)->meta.name);
    if (budget->max_unavailable.given) {
        count.expected = expected_by_owners(pass->catalog, pods);
        count.desired = MAX(count.expected - portion_rounded_up(budget->max_unavailable, count.expected), 0);
    } else if (budget->min_available.given) {
        count.expected = budget->min_available.is_percent ? expected_by_owners(pass->catalog, pods) : (int64_t)pods.n;
        count.desired = MIN(portion_rounded_up(budget->min_available, count.expected), INT32_MAX);
    }
    count.allowed = count.expected > 0 ? MAX(count.healthy - count.desired, 0) : 0;
    return count;
}

static void write_count(Arena *arena, Value *status, Count count)
{
    value_set_int(arena, status, "disruptionsAllowed", count.allowed);
    value_set_int(arena, status, "currentHealthy", count.healthy);
    value_set_int(arena, status, "desiredHealthy", count.desired);
    value_set_int(arena, status, "expectedPods", count.expected);
}

/* Why the replicas that a pod is one of cannot be counted, or NULL. A plan guesses instead; an eviction must not. */
static const char *why_unscaled(Pass *pass, const Object *pod)
{
    const Owner *reference = &pod->owner;
    if (!*reference->name)
        return NULL;
    if (reference->kind == KIND_OTHER)
        return arena_printf(pass->arena, "berth does not read the scale of %s %s", reference->kind_name,
                            reference->name);
    if (!kind_is_workload(reference->kind) || reference->kind == KIND_DAEMON_SET || reference->kind == KIND_JOB)
        return arena_printf(pass->arena, "%s does not implement the scale subresource",
                            resource_full_name(pass->arena, kind_resource(reference->kind)));
    const Object *owner = catalog_get(pass->catalog, reference->kind, pod->namespace, reference->name);
    return owner && owner->uid == reference->uid
               ? NULL
               : arena_printf(pass->arena, "found no controllers for pod \"%s\"", pod->name);
}

static const char *why_uncountable(Pass *pass, const Budget *budget, Pods pods, const Pod **unmanaged)
{
    const Pod *culprit = NULL; /* The first to arrive, so that the message stays the same. */
    Symbol checked = NULL;
    if (!budget->max_unavailable.given && !budget->min_available.is_percent)
        return NULL;
    SPAN_EACH (pod, pods) {
        const Object *meta = &(*pod)->meta;
        if (!*meta->owner.name)
            *unmanaged = *pod;
        if (meta->owner.uid == checked || (culprit && culprit->meta.serial < meta->serial))
            continue;
        if (why_unscaled(pass, meta))
            culprit = *pod;
        else
            checked = meta->owner.uid;
    }
    return culprit ? why_unscaled(pass, &culprit->meta) : NULL;
}

/* Takes out of status.disruptedPods those that have been deleted or have lapsed, and returns the rest. */
static Symbols review_disruptions(Pass *pass, const Budget *budget, Value *status)
{
    Symbols kept = {0};
    Value *entries = value_get(status, "disruptedPods");
    VALUE_EACH (entry, entries) {
        const Object *pod = catalog_find(pass->catalog, KIND_POD, budget->meta.namespace, entry->key);
        bool is_there = pod && !pod->deleted && selector_matches(&budget->selector, pod->labels);
        if (is_there && !pass_has_reached(pass, value_instant(entry) + DISRUPTION_LAPSE)) {
            span_append(pass->arena, kept, pod->name);
            continue;
        }
        if (is_there) /* Kubernetes has the namespace twice, and no name. */
            pass_warn(pass, pod, "NotDeleted", "Pod was expected by PDB %s/%s to be deleted but it wasn't",
                      pod->namespace, pod->namespace);
        value_unlink(entries, entry);
    }
    return kept;
}

static void set_condition(Pass *pass, Value *status, const char *failure)
{
    bool allows = value_int(value_get(status, "disruptionsAllowed"), 0) > 0;
    const char *reason = failure ? "SyncFailed" : allows ? "SufficientPods" : "InsufficientPods";
    Value *condition = document_condition(
        pass->arena, status,
        (Condition){"DisruptionAllowed", allows ? "True" : "False", reason, failure ? failure : ""}, pass->now);
    if (value_get(status, "observedGeneration"))
        value_set(condition, "observedGeneration", value_alias(pass->arena, value_get(status, "observedGeneration")));
}

static void report(Pass *pass, const Budget *budget, Pods pods)
{
    Arena *arena = pass->arena;
    const Object *object = &budget->meta;
    const Value *old = document_map(arena, object_document(arena, object), "status");
    Value *status = value_copy(arena, old);
    const Pod *unmanaged = NULL;
    const char *failure = why_uncountable(pass, budget, pods, &unmanaged);
    if (failure) {
        value_set_int(arena, status, "disruptionsAllowed", 0);
    } else {
        write_count(arena, status, count_pods(pass, budget, pods, review_disruptions(pass, budget, status)));
        value_set_int(arena, status, "observedGeneration", object->generation);
    }
    set_condition(pass, status, failure);
    if (value_equal(old, status))
        return;
    if (value_get(old, "disruptedPods"))
        value_set(status, "disruptedPods",
                  document_map_patch(arena, value_get(old, "disruptedPods"), value_get(status, "disruptedPods")));
    Value *patch = pass_patch_status(pass, object);
    VALUE_EACH (member, status)
        value_add(patch, member->key, value_alias(arena, member));
    if (pods.n == 0)
        pass_event(pass, object, "NoPods", "No matching pods found");
    if (failure)
        pass_warn(pass, object, "CalculateExpectedPodCountFailed",
                  "Failed to calculate the number of expected pods: %s", failure);
    else if (unmanaged)
        pass_warn(pass, object, "UnmanagedPods",
                  "Pod %s has no controller, so the status may be wrong: give minAvailable as a number",
                  unmanaged->meta.name);
}

static void reconcile(Pass *pass, const Object *object)
{
    const Budget *budget = (const Budget *)object;
    if (!pass_has_rested(pass) || !budget)
        return;
    Pods pods = catalog_pods_selected_unordered(pass->catalog, object->namespace, &budget->selector, pass->arena);
    pass_rest(pass, pods.n, REST_FOR_EACH_POD);
    if (pass_is_live(pass)) {
        report(pass, budget, pods);
        return;
    }
    Count count = count_pods(pass, budget, pods, budget->disrupted_pods);
    if (count.allowed != budget->disruptions_allowed || count.healthy != budget->current_healthy ||
        count.desired != budget->desired_healthy || count.expected != budget->expected_pods)
        write_count(pass->arena, pass_patch_status(pass, object), count);
}

static void mark_budgets_over(Control *control, const Object *object)
{
    if (!object)
        return;
    const LabelSet *labels = object->kind == KIND_POD ? object->labels : ((const Workload *)object)->template_labels;
    Objects budgets = catalog_selecting(control->catalog, KIND_BUDGET, object->namespace, labels, &control->scratch);
    SPAN_EACH (budget, budgets)
        agenda_mark(control->agenda, key_of(*budget));
}

static void observe(Control *control, const Object *before, const Object *after)
{
    if (control->counts[KIND_BUDGET] == 0)
        return;
    if ((after ? after : before)->kind == KIND_BUDGET) {
        agenda_mark(control->agenda, key_of(after ? after : before));
        return;
    }
    mark_budgets_over(control, after);
    if (!after || (before && before->labels != after->labels))
        mark_budgets_over(control, before);
}

const Controller budget_controller = {
    KIND_BUDGET,
    reconcile,
    observe,
    WATCH(KIND_BUDGET) | WATCH(KIND_POD) | WATCH(KIND_DEPLOYMENT) | WATCH(KIND_REPLICA_SET) |
        WATCH(KIND_REPLICATION_CONTROLLER) | WATCH(KIND_STATEFUL_SET),
    .source = "controllermanager",
};
