/* Gives a pod a claim for each of its ephemeral volumes, and deletes those claims once the pod is gone. */
#include "control/controller.h"
#include "control/documents.h"

static bool has_ephemeral_volume(const Pod *pod)
{
    SPAN_EACH (use, pod->spec->claims) {
        if (use->is_ephemeral)
            return true;
    }
    return false;
}

static void delete_leftovers(Pass *pass, const Object *pod)
{
    Key key = pass->batch.key;
    Object owner = {.kind = KIND_POD, .namespace = key.namespace, .name = key.name};
    CATALOG_EACH (Object, claim, catalog_owned_by(pass->catalog, KIND_CLAIM, &owner)) {
        if (!claim->deleted && (!pod || claim->owner.uid != pod->uid))
            pass_delete(pass, claim, CAUSE_CLEANUP, "");
    }
}

static void create_claims(Pass *pass, const Pod *pod)
{
    Arena *arena = pass->arena;
    const Value *volumes = value_get(packed_open(arena, pod->spec->document), "volumes");
    SPAN_EACH (use, pod->spec->claims) {
        const char *name = pod_claim_name(arena, pod, use);
        const Object *claim = catalog_find(pass->catalog, KIND_CLAIM, pod->meta.namespace, name);
        if (use->is_ephemeral && claim && claim->owner.uid != pod->meta.uid)
            pass_warn(pass, &pod->meta, "FailedBinding",
                      "ephemeral volume %s: PVC %s/%s was not created for pod %s/%s (pod is not owner)", use->name,
                      claim->namespace, name, claim->namespace, pod->meta.name);
        if (!use->is_ephemeral || claim)
            continue;
        Value *template = value_at(value_find(volumes, "name", use->name), "ephemeral.volumeClaimTemplate");
        pass_create(pass, KIND_CLAIM, document_from_template(arena, KIND_CLAIM, template, name, &pod->meta), 1);
        pass_on_failure(pass, &pod->meta, "FailedBinding", "ephemeral volume %s: create PVC %s: {error}", use->name,
                        name);
    }
}

/* In a plan a bound pod has had its claims, even where a dump leaves them out. */
static bool awaits_claims(const Control *control, const Pod *pod)
{
    return (control->is_live || !*pod->node) && pod_is_active(pod) && has_ephemeral_volume(pod);
}

static void reconcile(Pass *pass, const Object *object)
{
    const Pod *pod = (const Pod *)object;
    if (pod && !awaits_claims(pass->control, pod))
        return;
    if (!pass_is_live(pass)) /* There, that is the garbage collector's work. */
        delete_leftovers(pass, object);
    if (pod)
        create_claims(pass, pod);
}

static void observe(Control *control, const Object *before, const Object *after)
{
    const Object *object = after ? after : before;
    if (object->kind == KIND_CLAIM) {
        if (!after && object->owner.kind == KIND_POD)
            agenda_mark(control->agenda, key_of_owner(object));
    } else if (after ? awaits_claims(control, (const Pod *)after) : has_ephemeral_volume((const Pod *)before)) {
        agenda_mark(control->agenda, key_of(object));
    }
}

const Controller ephemeral_controller = {KIND_POD, reconcile, observe, WATCH(KIND_POD) | WATCH(KIND_CLAIM),
                                         .source = "ephemeral_volume"};
