/* Removes the pods whose end no kubelet will ever confirm: those on a node that does not exist, and those that are
 * terminating on a node that is down and has been declared out of service. */
#include "control/controller.h"

static bool is_written_off(const Node *node)
{
    return !node || (!node_is_ready(node) && taints_find(node->taints, TAINT_OUT_OF_SERVICE, EFFECT_ANY));
}

/* On a live cluster, a finished pod is left to its finalizers once it is deleted. Until it has finished, they may wait
 * for that, so one that was deleted before it had a node counts too. */
static bool is_garbage(const Control *control, const Pod *pod)
{
    if (!pod || (!*pod->node && !(control->is_live && pod->meta.deleted)))
        return false;
    const Node *node = catalog_node_of(control->catalog, pod);
    if (node && !(pod->meta.deleted && is_written_off(node)))
        return false;
    if (!pod_is_finished(pod))
        return true;
    g_auto(Arena) arena = {0};
    return control->is_live &&
           value_int(value_at(pod_details(&arena, pod), "metadata.deletionGracePeriodSeconds"), 1) > 0;
}

static void pronounce_failed(Pass *pass, const Pod *pod, bool lacks_node)
{
    if (lacks_node)
        pass_confirm_gone(pass, KIND_NODE, "", pod->node, "");
    if (pod_is_finished(pod))
        return;
    Value *status = pass_disrupt(pass, pod, lacks_node ? "DeletionByPodGC" : NULL, "PodGC: node no longer exists");
    value_set_text(pass->arena, status, "phase", "Failed");
    value_set_int(pass->arena, status, "observedGeneration", pod->meta.generation);
}

static void reconcile(Pass *pass, const Object *object)
{
    const Pod *pod = (const Pod *)object;
    Instant *since = &pass->memory->garbage_since;
    if (!is_garbage(pass->control, pod)) {
        *since = INSTANT_UNSET;
        return;
    }
    *since = *since ? *since : pass->now;
    bool lacks_node = *pod->node && !catalog_node_of(pass->catalog, pod);
    Duration wait =
        lacks_node ? pass->control->timings.missing_node_grace_period : timings_pod_gc_period(&pass->control->timings);
    if (!pass_has_reached(pass, *since + wait))
        return;
    if (pass_is_live(pass))
        pronounce_failed(pass, pod, lacks_node);
    const char *detail =
        arena_printf(pass->arena, lacks_node ? "there is no node %s" : "node %s is out of service", pod->node);
    pass_delete(pass, object, lacks_node ? CAUSE_MISSING_NODE : CAUSE_TERMINATING, detail)->is_forced = true;
}

static void observe_pod(Control *control, const Pod *before, const Pod *after)
{
    bool is_same = before && after && before->meta.uid == after->meta.uid;
    if (is_same && before->node == after->node && pod_is_active(before) && pod_is_active(after))
        return;
    if (is_garbage(control, before)) {
        Memory *memory = agenda_recall(control->agenda, key_of(&before->meta));
        if (!is_same) /* A namesake starts its own count. */
            memory->garbage_since = INSTANT_UNSET;
    } else if (after && is_garbage(control, after)) {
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
