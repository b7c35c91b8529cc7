#include "plan/world_state.h"

static bool lacks_owner(const World *world, const Pod *pod)
{
    const Owner *owner = &pod->meta.owner;
    return kind_is_workload(owner->kind) && !catalog_get(world->catalog, owner->kind, pod->meta.namespace, owner->name);
}

static bool daemon_may_return(const World *world, const Pod *pod)
{
    const Node *node = catalog_get(world->catalog, KIND_NODE, SYMBOL_EMPTY, pod->node);
    return node && pod_spec_selects_node(pod->spec, node) &&
           !taints_first_repelling(node->taints, pod->spec->tolerations);
}

/* Does what the pod's owner would, were it in the input. Returns whether there is a new pod. */
static bool stand_in(World *world, const Pod *pod)
{
    const Owner *owner = &pod->meta.owner;
    if (!lacks_owner(world, pod) || watchdog_has_stopped(world->watchdog, key_of_owner(&pod->meta)) ||
        (owner->kind == KIND_DAEMON_SET && !daemon_may_return(world, pod)))
        return false;
    AUTO_UNREF Pod *model = pod_copy(pod);
    symbol_unref(model->last_applied);
    *model =
        (Pod){.meta = model->meta, .spec = model->spec, .node = model->node, .nominated_node = model->nominated_node};
    model->meta.created = world->now;
    symbol_assign(&model->node, SYMBOL_EMPTY);
    symbol_assign(&model->nominated_node, SYMBOL_EMPTY);
    bool keeps_name = owner->kind == KIND_STATEFUL_SET;
    const char *name = keeps_name ? pod->meta.name : arena_printf(&world->scratch, "%s-", owner->name);
    const char *refusal = requests_create_replica(world, model, name, keeps_name);
    if (refusal)
        world_remark(world, key_of_owner(&pod->meta),
                     arena_printf(&world->scratch, "cannot replace a pod: %s", refusal));
    return !refusal;
}

static bool is_unreachable(const Node *node)
{
    SPAN_EACH (taint, node->taints) {
        if (g_str_equal(taint->key, TAINT_UNREACHABLE))
            return true;
    }
    return false;
}

static bool lacks_a_claim(const World *world, const Pod *pod)
{
    SPAN_EACH (use, pod->spec->claims) {
        if (!use->is_ephemeral && !catalog_get(world->catalog, KIND_CLAIM, pod->meta.namespace, use->name))
            return true;
    }
    return false;
}

/* successor is the pod's next version, whose reference this takes, or NULL. */
static void depart(World *world, const Pod *pod, Cause cause, const char *detail, const Pod *successor)
{
    Departure departure = {pod_ref(pod), cause, symbol_new(detail), (world->now - world->began) / INSTANT_SECOND};
    watchdog_see_loss(world->watchdog, world->catalog, pod, cause, detail);
    if (successor)
        world_store(world, &successor->meta);
    else
        world_remove(world, &pod->meta);
    departure.had_owner = kind_is_workload(pod->meta.owner.kind) && !lacks_owner(world, pod);
    departure.has_stand_in =
        (!cause_is_voluntary(cause) || cause == CAUSE_DELETION) && !pod->meta.deleted && stand_in(world, pod);
    g_array_append_val(world->departures, departure);
}

void departure_remove(World *world, const Pod *pod, Cause cause, const char *detail)
{
    if (pod_is_finished(pod)) { /* Nothing is lost with it. */
        world_remove(world, &pod->meta);
        return;
    }
    const Node *node = catalog_get(world->catalog, KIND_NODE, SYMBOL_EMPTY, pod->node);
    if (node && is_unreachable(node))
        world_remark(world, key_of(&node->meta),
                     "is unreachable: its deleted pods are taken to be gone, but stay Terminating until the node "
                     "returns or is deleted, and a StatefulSet does not replace them until then");
    if (pod->phase == PHASE_RUNNING && kind_is_workload(pod->meta.owner.kind) && lacks_a_claim(world, pod))
        world_remark(world, key_of_owner(&pod->meta),
                     "the claims of its pods are not in the input, so berth cannot tell where a replacement may go; "
                     "add pvc, pv and sc to the dump");
    depart(world, pod, cause, detail, NULL);
}

void departure_fail(World *world, const Pod *pod, const char *detail)
{
    Pod *failed = pod_copy(pod);
    failed->phase = PHASE_FAILED;
    depart(world, pod, CAUSE_NODE_ADMISSION, detail, failed);
}
