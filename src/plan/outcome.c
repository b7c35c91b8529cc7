#include "base/error.h"
#include "control/workloads/daemon_set.h"
#include "plan/limits.h"
#include "plan/outcome_parts.h"

static const char *const cause_names[] = {
    [CAUSE_SCALE_DOWN] = "ScaleDown",
    [CAUSE_ROLLOUT] = "Rollout",
    [CAUSE_CLEANUP] = "Cleanup",
    [CAUSE_DELETION] = "Deletion",
    [CAUSE_OWNER_DELETED] = "OwnerDeleted",
    [CAUSE_TERMINATING] = "Terminating",
    [CAUSE_JOB_FAILED] = "JobFailed",
    [CAUSE_DRAIN] = "Drain",
    [CAUSE_PREEMPTION] = "Preemption",
    [CAUSE_TAINT_EVICTION] = "TaintEviction",
    [CAUSE_NODE_ADMISSION] = "NodeAdmission",
    [CAUSE_MISSING_NODE] = "MissingNode",
};

const Pod *outcome_pod_now(const Catalog *catalog, const Pod *pod)
{
    const Pod *now = catalog_current(catalog, &pod->meta);
    return now && now->meta.serial == pod->meta.serial ? now : NULL;
}

static void add_pods(Outcome *outcome, World *world, Arena *arena)
{
    Objects unbound = catalog_by_arrival(catalog_on_node(world->catalog, KIND_POD, SYMBOL_EMPTY), arena);
    span_reserve(arena, outcome->pods, world->placed->len + unbound.n);
    for (size_t i = 0; i < world->placed->len; i++) {
        const Pod *pod = outcome_pod_now(world->catalog, world->placed->pdata[i]);
        if (pod && *pod->node && !pod_is_finished(pod))
            *span_next(outcome->pods) = (PodOutcome){pod, NULL, DECISION_PLACE};
    }
    SPAN_EACH (object, unbound) {
        const Pod *pod = (const Pod *)*object;
        if (!pod_is_active(pod))
            continue;
        Rng rng = world->rng;
        const char *message = engine_message(world_engine(world), pod, arena);
        *span_next(outcome->pods) = (PodOutcome){pod, message ? message : "it fits, and has not been scheduled yet",
                                                 engine_decide(world_engine(world), pod, &rng, arena).kind};
        outcome->pending++;
    }
}

static bool has_finished_pods(const Catalog *catalog)
{
    CATALOG_EACH (Pod, pod, catalog_all(catalog, KIND_POD)) {
        if (pod_is_finished(pod))
            return true;
    }
    return false;
}

static size_t count_unfinished(const CatalogList *pods)
{
    size_t count = 0;
    CATALOG_EACH (Pod, pod, pods)
        count += !pod_is_finished(pod);
    return count;
}

static void add_nodes(Outcome *outcome, const World *world, Arena *arena)
{
    /* Pods lie in memory in the order of arrival, so a pass over all costs far less than one node by node. */
    bool must_count = has_finished_pods(world->catalog);
    Objects nodes = catalog_by_arrival(catalog_all(world->catalog, KIND_NODE), arena);
    span_reserve(arena, outcome->nodes, nodes.n);
    SPAN_EACH (node, nodes) {
        NodeOutcome *row = span_next(outcome->nodes);
        row->node = (const Node *)*node;
        const CatalogList *pods = catalog_on_node(world->catalog, KIND_POD, (*node)->name);
        row->pods = must_count ? count_unfinished(pods) : pods->n;
        outcome->scheduled += row->pods;
    }
}

static bool has_daemon_on(const Catalog *catalog, const Workload *set, Symbol node)
{
    Symbol places[] = {node, SYMBOL_EMPTY};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        CATALOG_EACH (Pod, pod, catalog_on_node(catalog, KIND_POD, places[i])) {
            if (key_equal(key_of_owner(&pod->meta), key_of(&set->meta)) && pod_is_active(pod) &&
                daemon_pod_node(pod) == node)
                return true;
        }
    }
    return false;
}

static int64_t count_missing(const World *world, const Workload *owner)
{
    const Catalog *catalog = world->catalog;
    bool has_failed = owner->meta.kind == KIND_JOB && owner->job.failed > owner->job.backoff_limit;
    int64_t missing = has_failed || owner->job.is_managed_elsewhere ? owner->replicas : outcome_desired(catalog, owner);
    if (world->control)
        return missing - control_count_pods(world->control, key_of(&owner->meta)).active;
    CATALOG_EACH (Pod, pod, catalog_owned_by(catalog, KIND_POD, &owner->meta))
        missing -= pod_is_active(pod);
    return missing;
}

static bool only_served_a_dead_node(const Catalog *catalog, const Departure *departure)
{
    const Pod *pod = departure->pod;
    return (pod->meta.owner.kind == KIND_DAEMON_SET || pod->is_mirror) &&
           (departure->cause == CAUSE_MISSING_NODE ||
            node_is_lost(catalog_get(catalog, KIND_NODE, SYMBOL_EMPTY, pod->node)));
}

static bool has_successor(const Catalog *catalog, const Object *pod)
{
    const Pod *namesake = catalog_get(catalog, KIND_POD, pod->namespace, pod->name);
    return namesake && pod_is_active(namesake);
}

/* An owner that ends some pods short is taken to have lost the last that it did. missing counts them down. */
static bool is_replaced(const World *world, const Departure *departure, GHashTable *missing)
{
    const Catalog *catalog = world->catalog;
    const Object *pod = &departure->pod->meta;
    if (cause_is_voluntary(departure->cause) || departure->has_stand_in)
        return true;
    if (only_served_a_dead_node(catalog, departure))
        return true;
    if (pod->owner.kind == KIND_STATEFUL_SET && has_successor(catalog, pod))
        return true;
    const Workload *owner = kind_is_workload(pod->owner.kind)
                                ? catalog_get(catalog, pod->owner.kind, pod->namespace, pod->owner.name)
                                : NULL;
    if (!owner) /* Nobody misses the pod of a workload that has since been deleted. */
        return departure->had_owner;
    if (owner->meta.kind == KIND_DAEMON_SET)
        return has_daemon_on(catalog, owner, departure->pod->node);
    int64_t *count = g_hash_table_lookup(missing, owner);
    if (!count) {
        count = g_memdup2(&(int64_t){count_missing(world, owner)}, sizeof *count);
        g_hash_table_insert(missing, (Workload *)owner, count);
    }
    return (*count)-- <= 0;
}

Removals outcome_removals(const World *world, size_t first, Arena *arena)
{
    g_autoptr(GHashTable) missing = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    size_t n = world->departures->len - first;
    Removals removals = {arena_new(arena, Removal, n), n};
    for (size_t i = n; i-- > 0;) {
        const Departure *departure = &g_array_index(world->departures, Departure, first + i);
        removals.items[i] = (Removal){departure->pod, cause_names[departure->cause], departure->detail,
                                      departure->after_seconds, is_replaced(world, departure, missing)};
    }
    return removals;
}

Blockages outcome_blockages(const World *world, size_t first, Arena *arena)
{
    Blockages blockages = {0};
    for (size_t i = first; i < world->blockages->len; i++)
        span_append(arena, blockages, g_array_index(world->blockages, Blockage, i));
    return blockages;
}

bool outcome_check_size(const World *world, Arena *arena, GError **error)
{
    if (!world->is_too_large)
        return true;
    const Workload *largest = NULL;
    int64_t most = 0;
    for (Kind kind = KIND_REPLICATION_CONTROLLER; kind <= KIND_JOB; kind++) {
        CATALOG_EACH (Workload, workload, catalog_all(world->catalog, kind)) {
            int64_t desired = outcome_desired(world->catalog, workload);
            if (desired >= most) {
                largest = workload;
                most = desired;
            }
        }
    }
    const char *example = largest ? arena_printf(arena, "; %s %s asks for %" G_GINT64_FORMAT " replicas",
                                                 kind_name(largest->meta.kind), object_key(arena, &largest->meta), most)
                                  : "";
    return error_set(error, BERTH_ERROR_LIMIT, "the plan needs more than %d pods, the limit for one run%s", MAX_PODS,
                     example);
}

const Outcome *outcome_new(World *world, Arena *arena, GError **error)
{
    if (!outcome_check_size(world, arena, error))
        return NULL;
    Outcome *outcome = arena_new(arena, Outcome, 1);
    add_pods(outcome, world, arena);
    add_nodes(outcome, world, arena);
    outcome->removed = outcome_removals(world, 0, arena);
    outcome->blocked = outcome_blockages(world, 0, arena);
    outcome_add_workloads(outcome, world, arena);
    outcome_add_notes(outcome, world, arena);
    return outcome;
}

bool outcome_is_bad_news(const Outcome *outcome)
{
    bool is_bad = outcome->pending > 0 || outcome->blocked.n > 0;
    SPAN_EACH (removal, outcome->removed)
        is_bad = is_bad || !removal->replaced;
    SPAN_EACH (workload, outcome->workloads)
        is_bad = is_bad || workload->cannot_create;
    SPAN_EACH (note, outcome->notes)
        is_bad = is_bad || note->is_bad_news;
    return is_bad;
}
