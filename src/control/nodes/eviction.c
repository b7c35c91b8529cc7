/* Deletes a pod whose node has a NoExecute taint that it does not tolerate, or no longer does.
 * No disruption budget has a say. */
#include "control/controller.h"

#define REASON "TaintManagerEviction"

typedef struct {
    int64_t seconds; /* How long the pod may stay, or -1 for as long as it likes. */
    const Taint *taint;
} Notice;

/* For each taint the first toleration that matches counts, and of those the shortest. */
static Notice notice_for(const Pod *pod, const Node *node)
{
    Notice notice = {-1};
    SPAN_EACH (taint, node->taints) {
        const Toleration *toleration = tolerations_match(pod->spec->tolerations, taint);
        if (taint->effect != EFFECT_NO_EXECUTE || (toleration && !toleration->has_seconds))
            continue;
        int64_t seconds = toleration ? MAX(toleration->seconds, 0) : 0;
        if (!notice.taint || seconds < notice.seconds)
            notice = (Notice){seconds, taint};
    }
    return notice;
}

/* Deleting a mirror pod would not stop the static pod that it stands for. A plan has no interest in a finished one. */
static Notice notice_in(const Control *control, const Pod *pod)
{
    if (!pod || !*pod->node || pod->meta.deleted || (pod_is_finished(pod) && !control->is_live))
        return (Notice){-1};
    const Node *node = catalog_node_of(control->catalog, pod);
    return !node || pod->is_mirror ? (Notice){-1} : notice_for(pod, node);
}

static void evict(Pass *pass, const Pod *pod, const Taint *taint)
{
    if (pass_is_live(pass))
        pass_disrupt(pass, pod, "DeletionByTaintManager", "Taint manager: deleting due to NoExecute taint");
    pass_delete(pass, &pod->meta, CAUSE_TAINT_EVICTION, taint_format(pass->arena, taint));
    pass_on_success(pass, &pod->meta, REASON, "Marking for deletion Pod %s/%s", pod->meta.namespace, pod->meta.name);
}

static void reconcile(Pass *pass, const Object *object)
{
    const Pod *pod = (const Pod *)object;
    Notice notice = notice_in(pass->control, pod);
    Instant *since = &pass->memory->since;
    if (notice.seconds < 0) {
        if (*since && pod && !object->deleted)
            pass_event(pass, object, REASON, "Cancelling deletion of Pod %s/%s", object->namespace, object->name);
        *since = INSTANT_UNSET;
        return;
    }
    *since = *since ? *since : pass->now;
    if (pass_has_reached(pass, instant_after(*since, notice.seconds)))
        evict(pass, pod, notice.taint);
}

static bool is_under_notice(const Control *control, const Pod *pod)
{
    return notice_in(control, pod).seconds >= 0;
}

static void observe_pod(Control *control, const Pod *before, const Pod *after)
{
    bool is_same = before && after && before->meta.uid == after->meta.uid;
    if (is_same && before->node == after->node && before->spec == after->spec &&
        pod_is_active(before) == pod_is_active(after) && before->meta.deleted == after->meta.deleted)
        return;
    if (is_under_notice(control, before)) {
        Memory *memory = agenda_recall(control->agenda, key_of(&before->meta));
        if (!is_same) /* A namesake starts its own count. */
            memory->since = INSTANT_UNSET;
    } else if (is_under_notice(control, after)) {
        agenda_mark(control->agenda, key_of(&after->meta));
    }
}

static bool may_evict(const Node *node)
{
    return node && taints_first_evicting(node->taints, (Tolerations){0});
}

static void observe_node(Control *control, const Node *before, const Node *after)
{
    if (control->counts[KIND_POD] == 0 || (!may_evict(before) && !may_evict(after)) ||
        (before && after && taints_equal(before->taints, after->taints)))
        return;
    control_mark_pods_on(control, after ? after : before);
}

static void observe(Control *control, const Object *before, const Object *after)
{
    if ((after ? after : before)->kind == KIND_POD)
        observe_pod(control, (const Pod *)before, (const Pod *)after);
    else
        observe_node(control, (const Node *)before, (const Node *)after);
}

const Controller eviction_controller = {KIND_POD, reconcile, observe, WATCH(KIND_POD) | WATCH(KIND_NODE),
                                        .source = "taint-eviction-controller"};
