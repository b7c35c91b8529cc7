/* Keeps the status of each PodDisruptionBudget, which preemption and eviction go by. */
#include "api/policy.h"
#include "control/controller.h"

typedef struct {
    int64_t expected, desired, healthy;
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

static Count count_pods(Pass *pass, const Budget *budget)
{
    Pods pods = catalog_pods_selected_unordered(pass->catalog, budget->meta.namespace, &budget->selector, pass->arena);
    Count count = {0};
    SPAN_EACH (pod, pods)
        count.healthy +=
            (*pod)->ready && !(*pod)->meta.deleted && !symbols_contain(budget->disrupted_pods, (*pod)->meta.name);
    if (budget->max_unavailable.given) {
        count.expected = expected_by_owners(pass->catalog, pods);
        count.desired = MAX(count.expected - portion_rounded_up(budget->max_unavailable, count.expected), 0);
    } else if (budget->min_available.given) {
        count.expected = budget->min_available.is_percent ? expected_by_owners(pass->catalog, pods) : (int64_t)pods.n;
        count.desired = MIN(portion_rounded_up(budget->min_available, count.expected), INT32_MAX);
    }
    return count;
}

static void reconcile(Pass *pass, const Object *object)
{
    const Budget *budget = (const Budget *)object;
    if (!budget)
        return;
    Count count = count_pods(pass, budget);
    int64_t allowed = count.expected > 0 ? MAX(count.healthy - count.desired, 0) : 0;
    if (allowed == budget->disruptions_allowed && count.healthy == budget->current_healthy &&
        count.desired == budget->desired_healthy && count.expected == budget->expected_pods)
        return;
    Value *status = pass_patch_status(pass, object);
    value_set_int(pass->arena, status, "disruptionsAllowed", allowed);
    value_set_int(pass->arena, status, "currentHealthy", count.healthy);
    value_set_int(pass->arena, status, "desiredHealthy", count.desired);
    value_set_int(pass->arena, status, "expectedPods", count.expected);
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
};
