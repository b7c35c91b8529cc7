#include "control/controller.h"
#include "control/documents.h"

static Action *add_action(Pass *pass, Verb verb, const Object *target)
{
    arena_defer(pass->arena, (GDestroyNotify)object_unref, object_ref(target));
    span_append(pass->arena, pass->batch.actions, (Action){.verb = verb, .kind = target->kind, .target = target});
    return &pass->batch.actions.items[pass->batch.actions.n - 1];
}

Action *pass_create(Pass *pass, Kind kind, const Value *document, size_t count)
{
    Action action = {.verb = VERB_CREATE, .kind = kind, .document = document, .count = count};
    span_append(pass->arena, pass->batch.actions, action);
    return &pass->batch.actions.items[pass->batch.actions.n - 1];
}

Action *pass_delete(Pass *pass, const Object *object, Cause cause, const char *detail)
{
    Action *action = add_action(pass, VERB_DELETE, object);
    action->cause = cause;
    action->detail = detail;
    return action;
}

Action *pass_set_owner(Pass *pass, const Object *object, const Object *owner)
{
    if (owner)
        arena_defer(pass->arena, (GDestroyNotify)object_unref, object_ref(owner));
    Action *action = add_action(pass, VERB_SET_OWNER, object);
    action->owner = owner;
    return action;
}

void pass_set_unready(Pass *pass, const Pod *pod)
{
    add_action(pass, VERB_SET_UNREADY, &pod->meta);
}

Value *pass_patch(Pass *pass, const Object *object)
{
    Value *patch = value_new(pass->arena, VALUE_MAP);
    add_action(pass, VERB_PATCH, object)->document = patch;
    return patch;
}

Value *pass_patch_status(Pass *pass, const Object *object)
{
    Value *patch = value_new(pass->arena, VALUE_MAP);
    add_action(pass, VERB_PATCH_STATUS, object)->document = patch;
    return value_ensure(pass->arena, patch, "status", VALUE_MAP);
}

void pass_drop_finalizer(Pass *pass, const Object *object, const char *finalizer)
{
    add_action(pass, VERB_DROP_FINALIZER, object)->detail = arena_strdup(pass->arena, finalizer);
}

G_GNUC_PRINTF(5, 0)
static Tidings tidings(Pass *pass, const Object *about, bool is_warning, const char *reason, const char *format,
                       va_list arguments)
{
    arena_defer(pass->arena, (GDestroyNotify)object_unref, object_ref(about));
    return (Tidings){about, pass->source, arena_strdup(pass->arena, reason),
                     arena_vprintf(pass->arena, format, arguments), is_warning};
}

void pass_event(Pass *pass, const Object *about, const char *reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (pass_is_live(pass))
        add_action(pass, VERB_EVENT, about)->on_success = tidings(pass, about, false, reason, format, arguments);
    va_end(arguments);
}

void pass_warn(Pass *pass, const Object *about, const char *reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (pass_is_live(pass))
        add_action(pass, VERB_EVENT, about)->on_success = tidings(pass, about, true, reason, format, arguments);
    va_end(arguments);
}

void pass_on_success(Pass *pass, const Object *about, const char *reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (pass_is_live(pass))
        pass_last(pass)->on_success = tidings(pass, about, false, reason, format, arguments);
    va_end(arguments);
}

void pass_on_failure(Pass *pass, const Object *about, const char *reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (pass_is_live(pass))
        pass_last(pass)->on_failure = tidings(pass, about, true, reason, format, arguments);
    va_end(arguments);
}

void pass_tell_of_pods(Pass *pass, const Workload *owner)
{
    if (!pass_is_live(pass))
        return;
    bool creates = pass_last(pass)->verb == VERB_CREATE;
    pass_on_success(pass, &owner->meta, creates ? "SuccessfulCreate" : "SuccessfulDelete", "%s pod: {name}",
                    creates ? "Created" : "Deleted");
    pass_on_failure(pass, &owner->meta, creates ? "FailedCreate" : "FailedDelete", "Error %s: {error}",
                    creates ? "creating" : "deleting");
}

bool pass_has_reached(Pass *pass, Instant moment)
{
    if (moment > pass->now)
        pass->wake = MIN(pass->wake, moment);
    return moment <= pass->now;
}

bool pass_finds_available(Pass *pass, const Pod *pod, int32_t min_ready_seconds)
{
    return pod->ready && pod_is_active(pod) &&
           (min_ready_seconds == 0 || pass_has_reached(pass, instant_after(pod->ready_since, min_ready_seconds)));
}

void pass_confirm_gone(Pass *pass, Kind kind, const char *namespace, const char *name, const char *uid)
{
    Value *document = document_new(pass->arena, kind, namespace, name, NULL);
    value_set_text(pass->arena, value_get(document, "metadata"), "uid", uid);
    AUTO_UNREF const Object *stand_in = object_new(kind, document);
    add_action(pass, VERB_CONFIRM_GONE, stand_in);
}

void pass_confirm_unused(Pass *pass, const Object *first, const Value *claims)
{
    add_action(pass, VERB_CONFIRM_UNUSED, first)->document = claims;
}

Value *pass_disrupt(Pass *pass, const Pod *pod, const char *reason, const char *message)
{
    Value *status = pass_patch_status(pass, &pod->meta);
    pass_last(pass)->is_strategic = pass_last(pass)->is_unconditional = true;
    if (!reason)
        return status;
    Value *condition =
        document_condition(pass->arena, status, (Condition){"DisruptionTarget", "True", reason, message}, pass->now);
    value_set_int(pass->arena, condition, "observedGeneration", pod->meta.generation);
    return status;
}

bool pass_has_rested(Pass *pass)
{
    if (!pass_has_reached(pass, pass->memory->since))
        return false;
    pass->memory->since = INSTANT_UNSET;
    return true;
}

void pass_rest(Pass *pass, size_t pods, Duration for_each)
{
    enum { FEW = 200 };
    if (pass_is_live(pass) && pods > FEW)
        pass->memory->since = pass->now + (Duration)pods * for_each;
}
