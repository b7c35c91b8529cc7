/* Removes the pods whose end no kubelet will ever confirm: those on a node that does not exist, and those that are
 * terminating on a node that is down and has been declared out of service. */
#include "control/controller.h"

/* kube-controller-manager looks every 20 s, and a node must have been missing for 40 s. */
enum { OUT_OF_SERVICE_SECONDS = 20, MISSING_NODE_SECONDS = 60 };

static bool is_written_off(const Node *node)
{
    return !node || (!node_is_ready(node) && taints_find(node->taints, TAINT_OUT_OF_SERVICE, EFFECT_ANY));
}

static const Node *node_of(const Catalog *catalog, const Pod *pod)
{
    return catalog_get(catalog, KIND_NODE, SYMBOL_EMPTY, pod->node);
}

static bool is_garbage(const Catalog *catalog, const Pod *pod)
{
    if (!pod || !*pod->node || pod_is_finished(pod))
        return false;
    const Node *node = node_of(catalog, pod);
    return !node || (pod->meta.deleted && is_written_off(node));
}

static void reconcile(Pass *pass, const Object *object)
{
    const Pod *pod = (const Pod *)object;
    Instant *since = &pass->memory->garbage_since;
    if (!is_garbage(pass->catalog, pod)) {
        *since = INSTANT_UNSET;
        return;
    }
    *since = *since ? *since : pass->now;
    bool has_node = node_of(pass->catalog, pod);
    if (!pass_has_reached(pass, instant_after(*since, has_node ? OUT_OF_SERVICE_SECONDS : MISSING_NODE_SECONDS)))
        return;
    const char *detail =
        arena_printf(pass->arena, has_node ? "node %s is out of service" : "there is no node %s", pod->node);
    pass_delete(pass, object, has_node ? CAUSE_TERMINATING : CAUSE_MISSING_NODE, detail)->is_forced = true;
}

static void observe_pod(Control *control, const Pod *before, const Pod *after)
{
    bool is_same = before && after && before->meta.uid == after->meta.uid;
    if (is_same && before->node == after->node && pod_is_active(before) && pod_is_active(after))
        return;
    if (is_garbage(control->catalog, before)) {
        Memory *memory = agenda_recall(control->agenda, key_of(&before->meta));
        if (!is_same) /* A namesake starts its own count. */
            memory->garbage_since = INSTANT_UNSET;
    } else if (is_garbage(control->catalog, after)) {
        agenda_mark(control->agenda, key_of(&after->meta));
    }
}

static void observe_node(Control *control, const Node *before, const Node *after)
{
    if (control->counts[KIND_POD] > 0 && (is_written_off(before) || is_written_off(after)))
        control_mark_pods_on(control, after ? after : before);
}

static void observe(Control *control, const Object *before, const Object *after)
{
    if ((after ? after : before)->kind == KIND_POD)
        observe_pod(control, (const Pod *)before, (const Pod *)after);
    else
        observe_node(control, (const Node *)before, (const Node *)after);
}

const Controller pod_gc_controller = {KIND_POD, reconcile, observe, WATCH(KIND_POD) | WATCH(KIND_NODE)};
