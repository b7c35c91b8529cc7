/* Marks a silent node Unknown and its pods not Ready, and keeps each node's taints in step with its conditions.
 * The NoExecute taint, which sets eviction going, is given by the node's zone, to one node at a time. */
#include "control/nodes/node_lifecycle.h"

#include "control/controller.h"
#include "control/documents.h"
#include "control/nodes/condition_taints.h"

void control_hear_from(Control *control, const Node *node, Instant moment)
{
    agenda_recall(control->agenda, key_of(&node->meta))->since = moment;
}

static void set_unknown(Pass *pass, const Node *node, Value *status, NodeCondition which)
{
    Arena *arena = pass->arena;
    Condition unknown = {node_condition_name(which), truth_name(TRUTH_UNKNOWN), "NodeStatusUnknown",
                         "Kubelet stopped posting node status."};
    if (node->conditions[which] == TRUTH_UNSTATED && pass_is_live(pass)) {
        unknown.reason = "NodeStatusNeverUpdated";
        unknown.message = "Kubelet never posted node status.";
        value_set_text(arena, document_condition(arena, status, unknown, pass->now), "lastHeartbeatTime",
                       instant_format(arena, node->meta.created));
    } else if (node->conditions[which] != TRUTH_UNKNOWN) {
        document_condition(arena, status, unknown, pass->now);
    }
}

static void declare_lost(Pass *pass, const Node *node)
{
    Value *status = document_map(pass->arena, object_document(pass->arena, &node->meta), "status");
    for (NodeCondition which = 0; which < NODE_KUBELET_CONDITIONS; which++)
        set_unknown(pass, node, status, which);
    value_set(pass_patch_status(pass, &node->meta), "conditions", value_remove(status, "conditions"));
}

static Duration grace_period(const Pass *pass, const Node *node)
{
    const Timings *timings = &pass->control->timings;
    bool is_starting = pass_is_live(pass) && node->conditions[NODE_READY] == TRUTH_UNSTATED;
    return is_starting ? timings->node_startup_grace_period : timings->node_monitor_grace_period;
}

/* Returns whether the node is about to be lost. */
static bool watch_heartbeats(Pass *pass, const Node *node)
{
    Instant *heard = &pass->memory->since;
    Duration grace = grace_period(pass, node);
    /* So late a verdict means that this process was frozen or cut off, and could have heard nothing. */
    if (*heard && pass_is_live(pass) && pass->now > *heard + 2 * grace)
        *heard = pass->now;
    if (!*heard || !pass_has_reached(pass, *heard + grace))
        return false;
    if (node_is_lost(node))
        *heard = INSTANT_UNSET;
    else
        declare_lost(pass, node);
    return pass_has_acted(pass);
}

/* On a live cluster each of these labels has a copy under its former name, which old manifests select by. */
static const char *const renamed_labels[][2] = {
    {"kubernetes.io/os", "beta.kubernetes.io/os"},
    {"kubernetes.io/arch", "beta.kubernetes.io/arch"},
};

static bool lacks_former_labels(const Control *control, const Node *node)
{
    for (size_t i = 0; control->is_live && i < G_N_ELEMENTS(renamed_labels); i++) {
        Symbol value = labels_find(node->meta.labels, renamed_labels[i][0]);
        if (value && value != labels_find(node->meta.labels, renamed_labels[i][1]))
            return true;
    }
    return false;
}

static void put_right(Pass *pass, const Node *node, Shedding shedding)
{
    bool lacks_labels = lacks_former_labels(pass->control, node);
    if (!lacks_labels && condition_taints_are_right(node, shedding, pass_is_live(pass)))
        return;
    Value *patch = pass_patch(pass, &node->meta);
    value_set(document_map(pass->arena, patch, "spec"), "taints",
              condition_taints_list(pass->arena, node, shedding, pass_is_live(pass), pass->now));
    for (size_t i = 0; lacks_labels && i < G_N_ELEMENTS(renamed_labels); i++) {
        Symbol value = labels_find(node->meta.labels, renamed_labels[i][0]);
        if (value)
            document_label(pass->arena, patch, renamed_labels[i][1], value);
    }
}

static void mark_pods_unready(Pass *pass, const Node *node)
{
    Objects pods = catalog_by_arrival(catalog_on_node(pass->catalog, KIND_POD, node->meta.name), pass->arena);
    SPAN_EACH (object, pods) {
        const Pod *pod = (const Pod *)*object;
        if (!pod->ready && (pod->phase != PHASE_RUNNING || pod->unready || pass_is_live(pass)))
            continue;
        pass_set_unready(pass, pod);
        pass_on_success(pass, *object, "NodeNotReady", "Node is not ready");
        pass_last(pass)->on_success.is_warning = true;
    }
}

static void tell_news(Pass *pass, const Node *node)
{
    Symbol name = node->meta.name;
    if (pass->memory->is_new)
        pass_event(pass, &node->meta, "RegisteredNode", "Node %s event: Registered Node %s in Controller", name, name);
    if (pass->memory->has_fallen && node_is_lost(node))
        pass_event(pass, &node->meta, "NodeNotReady", "Node %s status is now: NodeNotReady", name);
    pass->memory->is_new = pass->memory->has_fallen = pass->memory->was_deleted = false;
}

static void tell_of_removal(Pass *pass, Symbol name)
{
    AUTO_UNREF const Object *stand_in = object_new(KIND_NODE, document_new(pass->arena, KIND_NODE, "", name, NULL));
    pass_event(pass, stand_in, "RemovingNode", "Node %s event: Removing Node %s from Controller", name, name);
}

static void reconcile_node(Pass *pass, const Object *object)
{
    const Node *node = (const Node *)object;
    Memory *memory = pass->memory;
    if (!node) {
        if (memory->was_deleted && pass_is_live(pass))
            tell_of_removal(pass, pass->batch.key.name);
        *memory = (Memory){0};
        return;
    }
    if (watch_heartbeats(pass, node))
        return;
    tell_news(pass, node);
    put_right(pass, node, zones_are_all_down(&pass->control->zones) ? SHEDDING_OFF : SHEDDING_AS_IS);
    if (node_is_lost(node)) /* A kubelet that says that its node is not Ready still has the last word on its pods. */
        mark_pods_unready(pass, node);
}

/* Nodes that fall together are seen one by one, as are those that return, and the brake must go by them all. */
static bool has_seen_the_extent(Pass *pass)
{
    Instant *look = &pass->memory->next_look;
    *look = *look ? *look : pass->now + pass->control->timings.node_monitor_period;
    return pass_has_reached(pass, *look);
}

static void reconcile_zone(Pass *pass, G_GNUC_UNUSED const Object *none)
{
    if (pass->batch.key.kind != KIND_OTHER) /* A zone is no object, and its kind also stands for every kind. */
        return;
    const Zones *zones = &pass->control->zones;
    const Zone *zone = zones_find(zones, pass->batch.key);
    Instant *last_taint = &pass->memory->since;
    if (!zone) {
        *pass->memory = (Memory){0};
        return;
    }
    const Node *node = zone_first_waiting(zone);
    Duration pace = zone_pace(zones, zone, &pass->control->timings);
    if (!node || pace < 0) {
        *pass->memory = (Memory){.since = *last_taint};
        return;
    }
    if (pass_is_live(pass) && !has_seen_the_extent(pass))
        return;
    /* If the node whose turn it was still waits, the patch has failed, and it keeps its turn. */
    bool is_retry = pass_is_live(pass) && pass->memory->turn == node->meta.serial;
    if (*last_taint && !is_retry && !pass_has_reached(pass, *last_taint + pace))
        return;
    put_right(pass, node, SHEDDING_ON);
    *last_taint = pass->now;
    pass->memory->turn = node->meta.serial;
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
        if (zone_first_waiting(zone) && zone_pace(zones, zone, &control->timings) < 0)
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
    if (node && (!zone || zone_first_waiting(zone) || control->is_live))
        agenda_mark(control->agenda, zone_key(node));
}

static void observe_node(Control *control, const Object *old, const Object *new)
{
    const Node *before = (const Node *)old, *after = (const Node *)new;
    Zones *zones = &control->zones;
    bool were_all_down = zones_are_all_down(zones), were_any_waiting = zones->waiting > 0;
    zones_observe(zones, before, after);
    if (were_all_down != zones_are_all_down(zones) && zones->unready > 0)
        mark_unready_nodes(control);
    if (!after || !node_is_ready(after) || !condition_taints_are_right(after, SHEDDING_AS_IS, control->is_live) ||
        lacks_former_labels(control, after)) {
        Memory *memory = agenda_recall(control->agenda, key_of(after ? new : old));
        memory->has_fallen |= before && after && node_is_ready(before) && !node_is_ready(after);
    }
    if (!after || zones->waiting > 0 || (control->is_live && were_any_waiting)) {
        mark_zone(control, before);
        mark_zone(control, after);
    }
}

/* A heartbeat counts from when it is seen, so no clock but this one matters, and a restart gives every node its whole
 * grace period. */
static void observe_heartbeat(Control *control, const Object *before, const Object *after)
{
    if (!after && before->kind == KIND_NODE)
        agenda_recall(control->agenda, key_of(before))->was_deleted = true;
    if (!after)
        return;
    const Node *node = catalog_get(control->catalog, KIND_NODE, SYMBOL_EMPTY, after->name);
    bool is_beat = !before;
    if (before && after->kind == KIND_LEASE)
        is_beat = ((const Lease *)before)->renewed != ((const Lease *)after)->renewed;
    else if (before)
        is_beat = ((const Node *)before)->ready_reported != node->ready_reported ||
                  ((const Node *)before)->conditions[NODE_READY] != node->conditions[NODE_READY];
    if (node && is_beat)
        control_hear_from(control, node, control->now);
    if (!before && after->kind == KIND_NODE)
        agenda_recall(control->agenda, key_of(after))->is_new = true;
}

const Controller node_controller = {KIND_NODE, reconcile_node, observe_node, WATCH(KIND_NODE),
                                    .source = "node-controller"};
const Controller zone_controller = {KIND_OTHER, reconcile_zone};
const Controller heartbeat_monitor = {KIND_LEASE, .observe = observe_heartbeat, WATCH(KIND_NODE) | WATCH(KIND_LEASE)};
