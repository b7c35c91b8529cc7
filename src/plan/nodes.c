/* A simulated node starts each pod that it accepts, which is then Ready for good, and lets a terminating one go.
 * A lost one does neither. */
#include "control/nodes/condition_taints.h"
#include "control/nodes/node_lifecycle.h"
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
    bool is_heard = !world->scheduler_only && !node_is_lost(node);
    NodeRefusal refusal = is_heard ? node_admission_check_os(node, pod, &world->scratch) : (NodeRefusal){0};
    if (world->scheduler_only || (is_heard && !refusal.reason))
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

/* The pods that await their start on a node, and the load of those that it has accepted. */
typedef struct {
    Pods waiting;
    NodeLoad load;
} Doorstep;

static Doorstep doorstep_of(World *world, const Node *node)
{
    const CatalogList *pods = catalog_on_node(world->catalog, KIND_POD, node->meta.name);
    Doorstep doorstep = {.load = node_load_new(&world->scratch, node)};
    span_reserve(&world->scratch, doorstep.waiting, pods->n);
    CATALOG_EACH (Pod, pod, pods) {
        if (is_accepted(pod) && pod_is_active(pod))
            node_load_add(&doorstep.load, pod);
        if (awaits_start(pod))
            *span_next(doorstep.waiting) = pod;
    }
    return doorstep;
}

/* A pod that is not refused joins the load. */
static NodeRefusal admit(NodeLoad *load, const Pod *pod)
{
    if (is_accepted(pod))
        return (NodeRefusal){0};
    NodeRefusal refusal = node_admission_check(load, pod);
    if (!refusal.reason)
        node_load_add(load, pod);
    return refusal;
}

/* All the pods that wait on one node, oldest first. */
static void admit_pods(World *world, const Node *node)
{
    Doorstep doorstep = doorstep_of(world, node);
    qsort(doorstep.waiting.items, doorstep.waiting.n, sizeof(void *), compare_ages);
    SPAN_EACH (pod, doorstep.waiting) {
        NodeRefusal refusal = admit(&doorstep.load, *pod);
        if (refusal.reason)
            refuse(world, *pod, refusal);
        else
            start(world, *pod);
    }
}

/* If the node refuses none, their order does not matter. A view that only the catalog holds needs no new version. */
static void start_all_or_none(World *world, const Node *node)
{
    Doorstep doorstep = doorstep_of(world, node);
    SPAN_EACH (pod, doorstep.waiting) {
        if ((*pod)->meta.refs > 1 || admit(&doorstep.load, *pod).reason)
            return;
    }
    SPAN_EACH (pod, doorstep.waiting)
        set_running((Pod *)*pod, world->now);
}

void nodes_start_early(World *world)
{
    CATALOG_EACH (Node, node, catalog_all(world->catalog, KIND_NODE)) {
        if (!node_is_lost(node) && catalog_on_node(world->catalog, KIND_POD, node->meta.name)->n > 0)
            start_all_or_none(world, node);
        arena_reset(&world->scratch);
    }
}

static bool is_current(const World *world, const Object *object)
{
    return catalog_current(world->catalog, object) == object;
}

/* A node that is Ready again has kept its pods running, and now learns which of them were deleted. */
static void resume(World *world, const Node *node)
{
    Objects pods = catalog_by_arrival(catalog_on_node(world->catalog, KIND_POD, node->meta.name), &world->scratch);
    SPAN_EACH (object, pods) {
        const Pod *pod = (const Pod *)*object;
        if (nodes_have_work_on(pod))
            g_ptr_array_add(world->for_nodes, (Pod *)pod_ref(pod));
        else if (pod_is_active(pod) && !pod->ready)
            start(world, pod);
    }
}

static void let_go(World *world, const Object *object)
{
    if (!is_current(world, object))
        return;
    if (object->kind == KIND_NODE)
        resume(world, (const Node *)object);
    else if (object->deleted)
        departure_remove(world, (const Pod *)object, CAUSE_TERMINATING, "");
}

static void let_in(World *world, const Object *object)
{
    if (object->kind != KIND_POD || !is_current(world, object))
        return;
    const Node *node = catalog_get(world->catalog, KIND_NODE, SYMBOL_EMPTY, ((const Pod *)object)->node);
    if (node && !node_is_lost(node))
        admit_pods(world, node);
    arena_reset(&world->scratch);
}

bool nodes_run(World *world)
{
    if (world->for_nodes->len == 0)
        return false;
    g_autoptr(GPtrArray) objects = world->for_nodes;
    world->for_nodes = g_ptr_array_new_with_free_func((GDestroyNotify)object_unref);
    for (size_t i = 0; i < objects->len; i++)
        let_go(world, objects->pdata[i]);
    for (size_t i = 0; i < objects->len; i++)
        let_in(world, objects->pdata[i]);
    return true;
}

void world_fail_node(World *world, const Node *node)
{
    if (!world->queue)
        world_start(world);
    if (world->control)
        control_hear_from(world->control, node, world->now);
}

static void remark_on_taint(World *world, const Node *node, const Taint *taint, const char *fate)
{
    g_auto(Arena) arena = {0};
    world_remark(world, key_of(&node->meta),
                 arena_printf(&arena, "Kubernetes %s the taint %s, as %s", fate, taint_format(&arena, taint),
                              condition_taints_ground(&arena, node, taint)));
}

/* Whoever writes a taint that the node's conditions overrule should hear why it has no effect. */
static void remark_on_overruled_taints(World *world, Taints before, const Node *node)
{
    SPAN_EACH (taint, node->taints) {
        if (condition_taints_mandate(node, taint) == MANDATE_STRAY && !taints_find(before, taint->key, taint->effect))
            remark_on_taint(world, node, taint, "removes");
    }
    SPAN_EACH (taint, before) {
        if (taint->effect == EFFECT_NO_SCHEDULE && condition_taints_mandate(node, taint) == MANDATE_DUE &&
            !taints_find(node->taints, taint->key, taint->effect))
            remark_on_taint(world, node, taint, "puts back");
    }
}

void nodes_observe(World *world, const Node *before, const Node *after)
{
    remark_on_overruled_taints(world, before ? before->taints : (Taints){0}, after);
    if (before && !node_is_ready(before) && node_is_ready(after))
        g_ptr_array_add(world->for_nodes, (Object *)object_ref(&after->meta));
}
