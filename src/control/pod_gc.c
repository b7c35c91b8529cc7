/* Removes the pods whose end no kubelet will ever confirm: those on a node that does not exist, and those that are
 * terminating on a node that is down and has been declared out of service. On a live cluster, also the oldest of too
 * many finished pods. */
#include "control/controller.h"

/* kube-controller-manager looks every 20 s, and a node must have been missing for 40 s: three looks in all. */
static Duration time_between_looks(const Control *control)
{
    return control->timings.missing_node_grace_period / 3;
}

static bool is_written_off(const Node *node)
{
    return !node || (!node_is_ready(node) && taints_find(node->taints, TAINT_OUT_OF_SERVICE, EFFECT_ANY));
}

static const Node *node_of(const Catalog *catalog, const Pod *pod)
{
    return catalog_get(catalog, KIND_NODE, SYMBOL_EMPTY, pod->node);
}

/* On a live cluster, a finished pod is left to its finalizers once it is deleted. Until it has finished, they may wait
 * for that, so one that was deleted before it had a node counts too. */
static bool is_garbage(const Control *control, const Pod *pod)
{
    if (!pod || (!*pod->node && !(control->is_live && pod->meta.deleted)))
        return false;
    if (!pod->meta.deleted && control_is_on_calm_node(control, pod))
        return false;
    const Node *node = node_of(control->catalog, pod);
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
    bool lacks_node = *pod->node && !node_of(pass->catalog, pod);
    Duration wait = lacks_node ? pass->control->timings.missing_node_grace_period : time_between_looks(pass->control);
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

/* Stands for all the pods that have finished. */
#define FINISHED_PODS ((Key){KIND_POD, SYMBOL_EMPTY, SYMBOL_EMPTY, DUTY_EXPIRY})

typedef struct {
    const Pod *pod;
    bool was_evicted;
} Finished;

static int compare_finished(const void *a, const void *b)
{
    const Finished *x = a, *y = b;
    return x->was_evicted != y->was_evicted ? y->was_evicted - x->was_evicted
                                            : object_compare_age(&x->pod->meta, &y->pod->meta);
}

static bool counts_as_finished(const Pod *pod)
{
    return pod && pod_is_finished(pod) && !pod->meta.deleted;
}

static size_t count_excess(const Control *control)
{
    int64_t most = control->timings.terminated_pod_gc_threshold;
    return most > 0 && control->finished_pods > (size_t)most ? control->finished_pods - (size_t)most : 0;
}

static void trim_finished(Pass *pass, G_GNUC_UNUSED const Object *none)
{
    if (!key_equal(pass->batch.key, FINISHED_PODS) || count_excess(pass->control) == 0 || !pass_has_rested(pass))
        return;
    SPAN(Finished) all;
    span_reserve(pass->arena, all, pass->control->finished_pods);
    g_auto(Arena) scratch = {0};
    CATALOG_EACH (Pod, pod, catalog_all(pass->catalog, KIND_POD)) {
        if (counts_as_finished(pod))
            *span_next(all) =
                (Finished){pod, value_text_is(value_at(pod_details(&scratch, pod), "status.reason"), "Evicted")};
        arena_reset(&scratch);
    }
    qsort(all.items, all.n, sizeof(Finished), compare_finished);
    for (size_t i = 0; i < count_excess(pass->control); i++)
        pass_delete(pass, &all.items[i].pod->meta, CAUSE_CLEANUP, "")->is_forced = true;
    pass->memory->since = pass->now + time_between_looks(pass->control);
}

static void count_finished(Control *control, const Object *before, const Object *after)
{
    int step = counts_as_finished((const Pod *)after) - counts_as_finished((const Pod *)before);
    control->finished_pods += step;
    if (step > 0 && count_excess(control) > 0)
        agenda_mark(control->agenda, FINISHED_PODS);
}

const Controller finished_pod_controller = {KIND_POD, trim_finished, count_finished, WATCH(KIND_POD), DUTY_EXPIRY};
