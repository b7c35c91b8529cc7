/* A simulated node starts each pod that it accepts, which is then Ready for good, and lets a terminating one go. */
#include "control/documents.h"
#include "plan/world_state.h"
#include "registry/node_admission.h"

/* One that runs and is said not to be Ready stays so: nothing tells that it would recover. */
static bool awaits_start(const Pod *pod)
{
    return *pod->node && pod_is_active(pod) && !pod->ready && !(pod->unready && pod->phase != PHASE_PENDING);
}

static bool is_accepted(const Pod *pod)
{
    return pod->phase != PHASE_PENDING || pod->started || pod->ready;
}

bool nodes_have_work_on(const Pod *pod)
{
    return pod->meta.deleted || awaits_start(pod);
}

static void set_running(Pod *pod, Instant now)
{
    pod->phase = PHASE_RUNNING;
    pod->started = pod->started ? pod->started : now;
    pod->ready = true;
    pod->unready = false;
    pod->ready_since = now;
}

static void start(World *world, const Pod *pod)
{
    Pod *next = pod_copy(pod);
    set_running(next, world->now);
    world_store(world, &next->meta);
}

static void refuse(World *world, const Pod *pod, NodeRefusal refusal)
{
    if (refusal.taint) /* The eviction controller deletes it in the same instant. */
        departure_remove(world, pod, CAUSE_TAINT_EVICTION, refusal.message);
    else
        departure_fail(world, pod, arena_printf(&world->scratch, "%s: %s", refusal.reason, refusal.message));
}

void nodes_bind(World *world, const Pod *pod, const Node *node)
{
    Pod *next = pod_copy(pod);
    symbol_assign(&next->node, node->meta.name);
    symbol_assign(&next->nominated_node, SYMBOL_EMPTY);
    NodeRefusal refusal =
        world->scheduler_only ? (NodeRefusal){0} : node_admission_check_os(node, pod, &world->scratch);
    if (!refusal.reason)
        set_running(next, world->now);
    g_ptr_array_add(world->placed, next);
    world_put(world, &next->meta);
    if (refusal.reason)
        refuse(world, next, refusal);
}

static int compare_ages(const void *a, const void *b)
{
    return object_compare_age(*(const Object *const *)a, *(const Object *const *)b);
}

/* All the pods that wait on one node, oldest first. */
static void admit_pods(World *world, const Node *node)
{
    Arena *arena = &world->scratch;
    const CatalogList *pods = catalog_on_node(world->catalog, KIND_POD, node->meta.name);
    NodeLoad load = node_load_new(arena, node);
    Pods waiting;
    span_reserve(arena, waiting, pods->n);
    CATALOG_EACH (Pod, pod, pods) {
        if (is_accepted(pod) && pod_is_active(pod))
            node_load_add(&load, pod);
        if (awaits_start(pod))
            *span_next(waiting) = pod;
    }
    qsort(waiting.items, waiting.n, sizeof(void *), compare_ages);
    SPAN_EACH (pod, waiting) {
        NodeRefusal refusal = is_accepted(*pod) ? (NodeRefusal){0} : node_admission_check(&load, *pod);
        if (refusal.reason) {
            refuse(world, *pod, refusal);
            continue;
        }
        if (!is_accepted(*pod))
            node_load_add(&load, *pod);
        start(world, *pod);
    }
}

static bool is_current(const World *world, const Pod *pod)
{
    return catalog_get(world->catalog, KIND_POD, pod->meta.namespace, pod->meta.name) == pod;
}

bool nodes_run(World *world)
{
    if (world->for_nodes->len == 0)
        return false;
    g_autoptr(GPtrArray) pods = world->for_nodes;
    world->for_nodes = g_ptr_array_new_with_free_func((GDestroyNotify)pod_unref);
    for (size_t i = 0; i < pods->len; i++) {
        const Pod *pod = pods->pdata[i];
        if (pod->meta.deleted && is_current(world, pod))
            departure_remove(world, pod, CAUSE_TERMINATING, "");
    }
    for (size_t i = 0; i < pods->len; i++) {
        const Pod *pod = pods->pdata[i];
        const Node *node =
            is_current(world, pod) ? catalog_get(world->catalog, KIND_NODE, SYMBOL_EMPTY, pod->node) : NULL;
        if (node)
            admit_pods(world, node);
        arena_reset(&world->scratch);
    }
    return true;
}

void world_fail_node(World *world, const Node *node)
{
    Arena *arena = &world->scratch;
    Value *document = object_document(arena, &node->meta);
    Value *taint = value_new(arena, VALUE_MAP);
    value_set(taint, "key", value_new_text(arena, TAINT_UNREACHABLE));
    value_set(taint, "effect", value_new_text(arena, effect_name(EFFECT_NO_EXECUTE)));
    value_append(value_ensure(arena, document_map(arena, document, "spec"), "taints", VALUE_LIST), taint);
    world_store(world, object_new(KIND_NODE, document));
}
