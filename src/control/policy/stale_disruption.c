/* Withdraws the condition DisruptionTarget from a pod that was not deleted after all, so that a Job does not take the
 * pod's own failure for a disruption. */
#include "api/condition.h"
#include "control/controller.h"
#include "control/documents.h"

#define PATIENCE (120 * INSTANT_SECOND)

static bool is_marked(const Object *object)
{
    const Pod *pod = (const Pod *)object;
    return pod && pod->is_disruption_target && pod_is_active(pod);
}

static void reconcile(Pass *pass, const Object *pod)
{
    if (!is_marked(pod))
        return;
    Arena *arena = pass->arena;
    const Value *mark = condition_of(pod_details(arena, (const Pod *)pod), "DisruptionTarget");
    if (value_text_is(value_get(mark, "reason"), "TerminationByKubelet") ||
        !pass_has_reached(pass, value_instant(value_get(mark, "lastTransitionTime")) + PATIENCE))
        return;
    Value *condition = document_append_map(arena, pass_patch_status(pass, pod), "conditions");
    pass_last(pass)->is_strategic = true;
    value_set_text(arena, condition, "type", "DisruptionTarget");
    value_set_text(arena, condition, "status", "False");
    value_set_text(arena, condition, "lastTransitionTime", instant_format(arena, pass->now));
    value_set_int(arena, condition, "observedGeneration", pod->generation);
    value_set(condition, "reason", value_new(arena, VALUE_NULL));
    value_set(condition, "message", value_new(arena, VALUE_NULL));
}

static void observe(Control *control, G_GNUC_UNUSED const Object *before, const Object *after)
{
    if (is_marked(after))
        agenda_mark(control->agenda, key_for(key_of(after), DUTY_STATUS));
}

const Controller stale_disruption_controller = {KIND_POD, reconcile, observe, WATCH(KIND_POD), DUTY_STATUS};
