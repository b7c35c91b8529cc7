#include "plan/world_state.h"

static bool lacks_owner(const World *world, const Pod *pod)
{
    const Owner *owner = &pod->meta.owner;
    return kind_is_workload(owner->kind) && !catalog_get(world->catalog, owner->kind, pod->meta.namespace, owner->name);
}

static bool daemon_may_return(const World *world, const Pod *pod)
{
    const Node *node = catalog_node_of(world->catalog, pod);
    return node && pod_spec_selects_node(pod->spec, node) &&
           !taints_first_repelling(node->taints, pod->spec->tolerations);
}

/* Its owner makes no other until it is gone. */
static bool holds_its_place(const Pod *pod)
{
    return pod->meta.owner.kind == KIND_STATEFUL_SET || pod->meta.owner.kind == KIND_DAEMON_SET;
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
    model->meta.deleted = INSTANT_UNSET;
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

bool world_lacks_claim_of(const World *world, const Pod *pod)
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
    bool wants_another =
        kind_is_workload(pod->meta.owner.kind) && cause != CAUSE_OWNER_DELETED && cause != CAUSE_SCALE_DOWN;
    if (pod->phase == PHASE_RUNNING && wants_another && world_lacks_claim_of(world, pod))
        world_remark(world, key_of_owner(&pod->meta),
                     "the claims of its pods are not in the input, so berth cannot tell where a replacement may go; "
                     "add pvc, pv and sc to the dump");
    bool is_held_up = successor && successor->lingers && holds_its_place(pod);
    if (successor)
        world_store(world, &successor->meta);
    else
        world_remove(world, &pod->meta);
    departure.had_owner = kind_is_workload(pod->meta.owner.kind) && !lacks_owner(world, pod);
    departure.has_stand_in = (!cause_is_voluntary(cause) || cause == CAUSE_DELETION) && !pod->meta.deleted &&
                             !is_held_up && stand_in(world, pod);
    g_array_append_val(world->departures, departure);
}

/* How the time to an eviction from a lost node adds up. */
static const char *with_timeline(World *world, const Pod *pod, const Node *node, const char *detail)
{
    const Taint *taint = taints_find(node->taints, TAINT_UNREACHABLE, EFFECT_NO_EXECUTE);
    const Toleration *toleration = taint ? tolerations_match(pod->spec->tolerations, taint) : NULL;
    if (!taint || !g_str_has_prefix(detail, TAINT_UNREACHABLE) || pod->meta.created > world->began)
        return detail;
    int64_t silent = MAX(node->ready_changed - world->began, 0) / INSTANT_SECOND;
    int64_t tolerated = toleration ? MAX(toleration->seconds, 0) : 0;
    int64_t queued = (world->now - world->began) / INSTANT_SECOND - silent - tolerated;
    if (silent + queued <= 0 || queued < 0)
        return detail;
    Arena *arena = &world->scratch;
    return arena_printf(arena, "%s; %s%s%" G_GINT64_FORMAT " s tolerated", detail,
                        silent ? arena_printf(arena, "%" G_GINT64_FORMAT " s of silence + ", silent) : "",
                        queued ? arena_printf(arena, "%" G_GINT64_FORMAT " s behind other nodes + ", queued) : "",
                        tolerated);
}

static void linger(World *world, const Pod *pod, const Node *node, Cause cause, const char *detail)
{
    if (pod->meta.owner.kind == KIND_STATEFUL_SET && !taints_find(node->taints, TAINT_OUT_OF_SERVICE, EFFECT_ANY))
        world_remark(world, key_of_owner(&pod->meta),
                     "a pod on a lost node stays Terminating, and is not replaced, until the node returns, is "
                     "deleted or gets the taint " TAINT_OUT_OF_SERVICE);
    if (pod->meta.deleted)
        return;
    Pod *next = pod_copy(pod);
    next->meta.deleted = instant_after(world->now, MIN(pod->spec->grace_seconds, INT32_MAX));
    next->preempted = cause == CAUSE_PREEMPTION;
    next->lingers = true;
    depart(world, pod, cause, detail, next);
}

void departure_remove(World *world, const Pod *pod, Cause cause, const char *detail)
{
    const Node *node = catalog_node_of(world->catalog, pod);
    bool is_stranded = node_is_lost(node) && !pod_is_finished(pod);
    if (is_stranded)
        detail = with_timeline(world, pod, node, detail);
    if (is_stranded && (pod->spec->grace_seconds > 0 || pod->meta.deleted)) /* No grace needs no confirmation. */
        linger(world, pod, node, cause, detail);
    else
        departure_force(world, pod, cause, detail);
}

void departure_force(World *world, const Pod *pod, Cause cause, const char *detail)
{
    if (!pod_is_finished(pod) && !pod->lingers) {
        depart(world, pod, cause, detail, NULL);
        return;
    }
    AUTO_UNREF const Pod *gone = pod_ref(pod);
    world_remove(world, &gone->meta);
    if (gone->lingers && holds_its_place(gone))
        stand_in(world, gone);
}

void departure_fail(World *world, const Pod *pod, const char *detail)
{
    Pod *failed = pod_copy(pod);
    failed->phase = PHASE_FAILED;
    depart(world, pod, CAUSE_NODE_ADMISSION, detail, failed);
}
