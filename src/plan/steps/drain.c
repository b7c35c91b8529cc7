/* kubectl cordon, uncordon and drain */
#include "api/names.h"
#include "control/documents.h"
#include "plan/outcome_parts.h"
#include "plan/steps/verb.h"
#include "registry/eviction.h"

static void set_unschedulable(const Run *run, Objects nodes, bool unschedulable)
{
    Value *patch = value_new(run->arena, VALUE_MAP);
    value_set(document_map(run->arena, patch, "spec"), "unschedulable",
              unschedulable ? value_new_bool(run->arena, true) : value_new(run->arena, VALUE_NULL));
    SPAN_EACH (node, nodes) {
        if (((const Node *)*node)->unschedulable != unschedulable)
            requests_patch(run->world, *node, patch);
        arena_reset(&run->world->scratch);
    }
}

static bool run_cordon(const Run *run)
{
    Objects nodes;
    if (!lookup_selected(run, &nodes))
        return false;
    set_unschedulable(run, nodes, run->step->verb == &cordon_verb);
    return true;
}

static bool parse_drain(const Parse *parse, Words arguments)
{
    Selector *pod_selector = arena_new(parse->arena, Selector, 1);
    parse->step->detail = pod_selector;
    return selection_parse_nodes(parse, arguments) && selection_parse_labels(parse, OPTION_POD_SELECTOR, pod_selector);
}

static void block(const Run *run, const Pod *pod, BlockageKind kind, const char *reason, const Budget *budget)
{
    world_block(run->world, (Blockage){run->step->text, pod, reason, kind, budget ? budget->meta.name : ""});
}

static bool is_daemon(const Pod *pod)
{
    return g_str_equal(pod->meta.owner.kind_name, kind_name(KIND_DAEMON_SET)) && !pod_is_finished(pod);
}

/* In kubectl's words, or NULL. It names only the first flag that a pod needs, where this names each. */
static const char *flags_needed(const Run *run, const Pod *pod)
{
    static const char daemon[] = "cannot delete DaemonSet-managed Pods (use --ignore-daemonsets to ignore)";
    static const char storage[] = "cannot delete Pods with local storage (use --delete-emptydir-data to override)";
    static const char bare[] = "cannot delete Pods that declare no controller (use --force to override)";
    const char *const *options = run->step->options;
    if (is_daemon(pod))
        return options[OPTION_IGNORE_DAEMON_SETS] ? NULL : daemon;
    if (pod->is_mirror || pod_is_finished(pod))
        return NULL;
    bool loses_data = pod->spec->has_empty_dir && !options[OPTION_DELETE_EMPTY_DIR];
    bool loses_pod = !*pod->meta.owner.name && !options[OPTION_FORCE];
    if (loses_data && loses_pod)
        return arena_printf(run->arena, "%s; %s", storage, bare);
    return loses_data ? storage : loses_pod ? bare : NULL;
}

/* The pods that are to go, by name. None if kubectl refuses the node. */
static Pods list_pods(const Run *run, Symbol node)
{
    Objects all = catalog_by_arrival(catalog_on_node(run->world->catalog, KIND_POD, node), run->arena);
    qsort(all.items, all.n, sizeof(void *), names_compare_objects);
    Pods pods = {0};
    bool is_refused = false, skips_terminating = flags_number(run->step, OPTION_SKIP_WAIT, 0) > 0;
    SPAN_EACH (object, all) {
        const Pod *pod = (const Pod *)*object;
        if (!selector_matches(run->step->detail, pod->meta.labels) || (skips_terminating && pod->meta.deleted))
            continue;
        const char *refusal = flags_needed(run, pod);
        if (refusal)
            block(run, pod, BLOCKED_FOR_A_FLAG, refusal, NULL);
        is_refused |= refusal != NULL;
        if (is_daemon(pod) || pod->is_mirror)
            continue;
        arena_defer(run->arena, (GDestroyNotify)pod_unref, pod_ref(pod));
        span_append(run->arena, pods, pod);
    }
    return is_refused ? (Pods){0} : pods;
}

static Eviction judge(const Run *run, const Pod *pod)
{
    return run->step->options[OPTION_DISABLE_EVICTION] ? (Eviction){EVICTION_FREE}
                                                       : eviction_judge(run->world->catalog, pod, run->arena);
}

static void charge(const Run *run, const Budget *budget)
{
    Value *patch = value_new(run->arena, VALUE_MAP);
    value_set_int(run->arena, document_map(run->arena, patch, "status"), "disruptionsAllowed",
                  budget->disruptions_allowed - 1);
    requests_patch(run->world, &budget->meta, patch);
}

/* kubectl asks for all at once. Leaves in pods those that are refused, and returns how many were not. */
static size_t evict(const Run *run, Pods *pods)
{
    bool needs_no_kubelet = flags_number(run->step, OPTION_GRACE_PERIOD, -1) == 0;
    size_t n_before = pods->n;
    pods->n = 0;
    for (size_t i = 0; i < n_before; i++) {
        const Pod *pod = outcome_pod_now(run->world->catalog, pods->items[i]);
        if (!pod || (pod->meta.deleted && !needs_no_kubelet))
            continue;
        Eviction eviction = judge(run, pod);
        if (eviction.refusal) {
            *span_next(*pods) = pods->items[i];
            continue;
        }
        if (eviction.verdict == EVICTION_CHARGED)
            charge(run, eviction.budget);
        const char *detail = pod->spec->has_empty_dir ? "its emptyDir is erased" : "";
        if (needs_no_kubelet)
            departure_force(run->world, pod, CAUSE_DRAIN, detail);
        else
            departure_remove(run->world, pod, CAUSE_DRAIN, detail);
        arena_reset(&run->world->scratch);
    }
    return n_before - pods->n;
}

static void explain_stay(const Run *run, const Pod *pod)
{
    if (pod->meta.deleted) {
        if (flags_number(run->step, OPTION_SKIP_WAIT, 0) <= 0)
            block(run, pod, BLOCKED_TERMINATING,
                  "it stays Terminating, as its node does not answer (use --skip-wait-for-delete-timeout not to wait)",
                  NULL);
        return;
    }
    Eviction eviction = judge(run, pod);
    block(run, pod, eviction.verdict == EVICTION_AMBIGUOUS ? BLOCKED_BY_SEVERAL_BUDGETS : BLOCKED_BY_BUDGET,
          eviction.refusal, eviction.budget);
}

/* kubectl tries again every five seconds, so a pod goes once replacements have refilled its budget. It does not wait
 * for replacements otherwise: what it evicts from one node may still be down when it comes to the next. */
static void drain_node(const Run *run, Symbol node)
{
    Pods all = list_pods(run, node);
    if (all.n == 0)
        return;
    Pods left = {arena_copy(run->arena, all.items, all.n * sizeof(void *)), all.n};
    evict(run, &left);
    while (left.n > 0) {
        settle_further(run->world);
        if (evict(run, &left) == 0)
            break;
    }
    SPAN_EACH (listed, all) {
        const Pod *pod = outcome_pod_now(run->world->catalog, *listed);
        if (pod)
            explain_stay(run, pod);
    }
}

static bool run_drain(const Run *run)
{
    Objects nodes;
    if (!lookup_selected(run, &nodes))
        return false;
    set_unschedulable(run, nodes, true);
    SPAN_EACH (node, nodes)
        drain_node(run, (*node)->name);
    return true;
}

const StepVerb cordon_verb = {"cordon", "NAME, or -l SELECTOR", TAKES(SELECTOR), selection_parse_nodes, run_cordon};
const StepVerb uncordon_verb = {"uncordon", "NAME, or -l SELECTOR", TAKES(SELECTOR), selection_parse_nodes, run_cordon};

const StepVerb drain_verb = {
    "drain",
    "NAME, or -l SELECTOR",
    TAKES(SELECTOR) | TAKES(POD_SELECTOR) | TAKES(IGNORE_DAEMON_SETS) | TAKES(DELETE_EMPTY_DIR) | TAKES(FORCE) |
        TAKES(DISABLE_EVICTION) | TAKES(GRACE_PERIOD) | TAKES(SKIP_WAIT),
    parse_drain,
    run_drain,
};
