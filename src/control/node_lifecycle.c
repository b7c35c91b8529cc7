/* Marks a silent node Unknown and its pods not Ready, and keeps each node's taints in step with its conditions.
 * The NoExecute taint, which sets eviction going, is given by the node's zone, to one node at a time. */
#include "control/node_lifecycle.h"

#include "control/condition_taints.h"
#include "control/controller.h"
#include "control/documents.h"

void control_hear_from(Control *control, const Node *node, Instant moment)
{
    agenda_recall(control->agenda, key_of(&node->meta))->since = moment;
}

static void set_unknown(Pass *pass, Value *conditions, NodeCondition which)
{
    Arena *arena = pass->arena;
    Value *condition = value_find(conditions, "type", node_condition_name(which));
    if (!condition) {
        condition = value_append(conditions, value_new(arena, VALUE_MAP));
        value_set_text(arena, condition, "type", node_condition_name(which));
    }
    value_set_text(arena, condition, "status", truth_name(TRUTH_UNKNOWN));
    value_set_text(arena, condition, "reason", "NodeStatusUnknown");
    value_set_text(arena, condition, "message", "Kubelet stopped posting node status.");
    value_set_text(arena, condition, "lastTransitionTime", instant_format(arena, pass->now));
}

static void declare_lost(Pass *pass, const Node *node)
{
    Value *status = document_map(pass->arena, object_document(pass->arena, &node->meta), "status");
    Value *conditions = value_ensure(pass->arena, status, "conditions", VALUE_LIST);
    for (NodeCondition which = 0; which < NODE_KUBELET_CONDITIONS; which++)
        set_unknown(pass, conditions, which);
    value_set(pass_patch_status(pass, &node->meta), "conditions", value_alias(pass->arena, conditions));
}

/* Returns whether the node is about to be lost. */
static bool watch_heartbeats(Pass *pass, const Node *node)
{
    Instant *heard = &pass->memory->since;
    if (!*heard || !pass_has_reached(pass, instant_after(*heard, NODE_GRACE_SECONDS)))
        return false;
    if (node_is_lost(node))
        *heard = INSTANT_UNSET;
    else
        declare_lost(pass, node);
    return pass_has_acted(pass);
}

static void put_taints_right(Pass *pass, const Node *node, Shedding shedding)
{
    if (!condition_taints_are_right(node, shedding))
        value_set(document_map(pass->arena, pass_patch(pass, &node->meta), "spec"), "taints",
                  condition_taints_list(pass->arena, node, shedding, pass->now));
}

static void mark_pods_unready(Pass *pass, const Node *node)
{
    Objects pods = catalog_by_arrival(catalog_on_node(pass->catalog, KIND_POD, node->meta.name), pass->arena);
    SPAN_EACH (object, pods) {
        const Pod *pod = (const Pod *)*object;
        if (pod->ready || (pod->phase == PHASE_RUNNING && !pod->unready))
            pass_set_unready(pass, pod);
    }
}

static void reconcile_node(Pass *pass, const Object *object)
{
    const Node *node = (const Node *)object;
    if (!node) {
        *pass->memory = (Memory){0};
        return;
    }
    if (watch_heartbeats(pass, node))
        return;
    put_taints_right(pass, node, zones_are_all_down(&pass->control->zones) ? SHEDDING_OFF : SHEDDING_AS_IS);
    /* A kubelet that is there to say that its node is not Ready has the last word on its pods. */
    if (node_is_lost(node) || (pass->memory->has_fallen && !node_is_ready(node)))
        mark_pods_unready(pass, node);
    pass->memory->has_fallen = false;
}

static void reconcile_zone(Pass *pass, G_GNUC_UNUSED const Object *none)
{
    if (pass->batch.key.kind != KIND_OTHER) /* A zone is no object, and its kind also stands for every kind. */
        return;
    const Zones *zones = &pass->control->zones;
    const Zone *zone = zones_find(zones, pass->batch.key);
    Instant *last_taint = &pass->memory->since;
    if (!zone) {
        *last_taint = INSTANT_UNSET;
        return;
    }
    const Node *node = zone_first_waiting(zone);
    int64_t pace = zone_pace(zones, zone);
    if (!node || pace < 0 || (*last_taint && !pass_has_reached(pass, instant_after(*last_taint, pace))))
        return;
    put_taints_right(pass, node, SHEDDING_ON);
    *last_taint = pass->now;
}

static const char *why_braked(Arena *arena, const Zones *zones, const Zone *zone)
{
    if (zones_are_all_down(zones))
        return "Kubernetes evicts no pods while no node is Ready";
    return arena_printf(arena,
                        "Kubernetes evicts no pods while %" G_GINT64_FORMAT " of the %" G_GINT64_FORMAT
                        " nodes%s%s are not Ready",
                        zone->unready, zone->ready + zone->unready, *zone->key.name ? " in zone " : "", zone->key.name);
}

static int compare_brakes(const void *a, const void *b)
{
    uint64_t x = ((const Brake *)a)->node->meta.serial, y = ((const Brake *)b)->node->meta.serial;
    return (x > y) - (x < y);
}

Brakes control_brakes(const Control *control, Arena *arena)
{
    const Zones *zones = &control->zones;
    Brakes brakes = {0};
    if (zones->waiting == 0)
        return brakes;
    TABLE_EACH (const Zone, zone, &zones->table) {
        if (zone_first_waiting(zone) && zone_pace(zones, zone) < 0)
            span_append(arena, brakes, (Brake){zone_first_waiting(zone), why_braked(arena, zones, zone)});
    }
    if (brakes.n > 1)
        qsort(brakes.items, brakes.n, sizeof(Brake), compare_brakes);
    if (zones_are_all_down(zones))
        brakes.n = MIN(brakes.n, 1);
    return brakes;
}

static void mark_unready_nodes(Control *control)
{
    Objects nodes = catalog_by_arrival(catalog_all(control->catalog, KIND_NODE), &control->scratch);
    SPAN_EACH (node, nodes) {
        if (node_is_ready((const Node *)*node))
            continue;
        agenda_mark(control->agenda, key_of(*node));
        agenda_mark(control->agenda, zone_key((const Node *)*node));
    }
}

/* Its turn comes after the timers that have run out, so the brake sees all the nodes that fell together. */
static void mark_zone(Control *control, const Node *node)
{
    const Zone *zone = node ? zones_find(&control->zones, zone_key(node)) : NULL;
    if (node && (!zone || zone_first_waiting(zone)))
        agenda_mark(control->agenda, zone_key(node));
}

static void observe_node(Control *control, const Object *old, const Object *new)
{
    const Node *before = (const Node *)old, *after = (const Node *)new;
    Zones *zones = &control->zones;
    bool were_all_down = zones_are_all_down(zones);
    zones_observe(zones, before, after);
    if (were_all_down != zones_are_all_down(zones) && zones->unready > 0)
        mark_unready_nodes(control);
    if (!after || !node_is_ready(after) || !condition_taints_are_right(after, SHEDDING_AS_IS)) {
        Memory *memory = agenda_recall(control->agenda, key_of(after ? new : old));
        memory->has_fallen |= before && after && node_is_ready(before) && !node_is_ready(after);
    }
    if (!after || zones->waiting > 0) {
        mark_zone(control, before);
        mark_zone(control, after);
    }
}

const Controller node_controller = {KIND_NODE, reconcile_node, observe_node, WATCH(KIND_NODE)};
const Controller zone_controller = {KIND_OTHER, reconcile_zone};
