/* The finalizers that keep a deleted claim while a pod uses it, and a deleted volume while it is bound. */
#include "api/storage.h"
#include "control/controller.h"
#include "control/documents.h"

#define FINALIZER_CLAIM "kubernetes.io/pvc-protection"
#define FINALIZER_VOLUME "kubernetes.io/pv-protection"

/* A pod that was bound just before the claim's deletion comes by another watch. */
#define TIME_FOR_STRAGGLERS (INSTANT_SECOND / 2)

/* Adds the finalizer where it is missing. Returns whether a deletion waits for it. */
static bool guard(Pass *pass, const Object *object, const char *finalizer)
{
    if (!object)
        return false;
    Arena *arena = pass->arena;
    VALUE_EACH (present, value_at(object_document(arena, object), "metadata.finalizers")) {
        if (value_text_is(present, finalizer))
            return object->deleted;
    }
    if (!object->deleted) {
        Value *metadata = document_map(arena, pass_patch(pass, object), "metadata");
        value_append(value_ensure(arena, metadata, "finalizers", VALUE_LIST), value_new_text(arena, finalizer));
        pass_last(pass)->is_strategic = pass_last(pass)->is_unconditional = true;
    }
    return false;
}

/* A pod that has shut down may be waiting for its own ephemeral claim to go. */
static bool pod_holds(Arena *arena, const Pod *pod, const Object *claim)
{
    SPAN_EACH (use, pod->spec->claims) {
        if (!*pod->node || !g_str_equal(pod_claim_name(arena, pod, use), claim->name))
            continue;
        if (!use->is_ephemeral)
            return true;
        return claim->owner.uid == pod->meta.uid &&
               value_int(value_at(pod_details(arena, pod), "metadata.deletionGracePeriodSeconds"), 1) > 0;
    }
    return false;
}

static void guard_claim(Pass *pass, const Object *claim)
{
    Instant *since = &pass->memory->since;
    if (!guard(pass, claim, FINALIZER_CLAIM)) {
        *since = INSTANT_UNSET;
        return;
    }
    *since = *since ? *since : pass->now;
    if (!pass_has_reached(pass, *since + TIME_FOR_STRAGGLERS))
        return;
    CATALOG_EACH (Pod, pod, catalog_in_namespace(pass->catalog, KIND_POD, claim->namespace)) {
        if (pod_holds(pass->arena, pod, claim))
            return;
    }
    pass_drop_finalizer(pass, claim, FINALIZER_CLAIM);
}

static void guard_volume(Pass *pass, const Object *volume)
{
    if (guard(pass, volume, FINALIZER_VOLUME) &&
        !value_text_is(value_at(object_document(pass->arena, volume), "status.phase"), "Bound"))
        pass_drop_finalizer(pass, volume, FINALIZER_VOLUME);
}

static void mark_own_key(Control *control, const Object *before, const Object *after)
{
    agenda_mark(control->agenda, key_for(key_of(after ? after : before), DUTY_GARBAGE));
}

static void observe_for_claims(Control *control, const Object *before, const Object *after)
{
    if ((after ? after : before)->kind == KIND_CLAIM) {
        mark_own_key(control, before, after);
        return;
    }
    const Pod *pod = (const Pod *)before;
    if (!pod || (after && after->uid == before->uid && !after->deleted))
        return;
    SPAN_EACH (use, pod->spec->claims) {
        const Object *claim =
            catalog_find(control->catalog, KIND_CLAIM, before->namespace, pod_claim_name(&control->scratch, pod, use));
        if (claim && claim->deleted)
            mark_own_key(control, NULL, claim);
    }
}

const Controller claim_guard = {KIND_CLAIM, guard_claim, observe_for_claims, WATCH(KIND_CLAIM) | WATCH(KIND_POD),
                                DUTY_GARBAGE};
const Controller volume_guard = {KIND_VOLUME, guard_volume, mark_own_key, WATCH(KIND_VOLUME), DUTY_GARBAGE};
