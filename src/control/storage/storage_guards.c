#include "control/storage/storage_guards.h"

#include "api/storage.h"
#include "control/controller.h"
#include "control/documents.h"

#define FINALIZER_CLAIM "kubernetes.io/pvc-protection"
#define FINALIZER_VOLUME "kubernetes.io/pv-protection"
#define REST_FOR_EACH_POD 100

/* Stands for the deleted claims of a namespace, which share one look at its pods. */
static Key deleted_claims_in(Symbol namespace)
{
    return (Key){KIND_CLAIM, namespace, SYMBOL_EMPTY, DUTY_GARBAGE};
}

static bool has_finalizer(Arena *arena, const Object *object, const char *finalizer)
{
    VALUE_EACH (present, value_at(object_document(arena, object), "metadata.finalizers")) {
        if (value_text_is(present, finalizer))
            return true;
    }
    return false;
}

/* Adds the finalizer where it is missing. Returns whether a deletion waits for it. */
static bool guard(Pass *pass, const Object *object, const char *finalizer)
{
    Arena *arena = pass->arena;
    if (!object)
        return false;
    if (has_finalizer(arena, object, finalizer))
        return object->deleted;
    if (!object->deleted) {
        Value *metadata = document_map(arena, pass_patch(pass, object), "metadata");
        value_append(value_ensure(arena, metadata, "finalizers", VALUE_LIST), value_new_text(arena, finalizer));
        pass_last(pass)->is_strategic = pass_last(pass)->is_unconditional = true;
    }
    return false;
}

/* A pod that has shut down may be waiting for its own ephemeral claim to go. */
static bool holds(Arena *arena, const Pod *pod, const ClaimUse *use, const Object *claim)
{
    return !use->is_ephemeral ||
           (claim->owner.uid == pod->meta.uid &&
            value_int(value_at(pod_details(arena, pod), "metadata.deletionGracePeriodSeconds"), 1) > 0);
}

static Objects unused_deleted_claims(Pass *pass, Symbol namespace)
{
    g_autoptr(GHashTable) held = g_hash_table_new(NULL, NULL);
    const CatalogList *pods = catalog_in_namespace(pass->catalog, KIND_POD, namespace);
    CATALOG_EACH (Pod, pod, pods) {
        SPAN_EACH (use, pod->spec->claims) {
            const Object *claim =
                catalog_find(pass->catalog, KIND_CLAIM, namespace, pod_claim_name(pass->arena, pod, use));
            if (*pod->node && claim && claim->deleted && holds(pass->arena, pod, use, claim))
                g_hash_table_add(held, (Object *)claim);
        }
    }
    pass_rest(pass, pods->n, REST_FOR_EACH_POD);
    Objects unused = {0};
    CATALOG_EACH (Object, claim, catalog_in_namespace(pass->catalog, KIND_CLAIM, namespace)) {
        if (claim->deleted && !g_hash_table_contains(held, claim) && has_finalizer(pass->arena, claim, FINALIZER_CLAIM))
            span_append(pass->arena, unused, claim);
    }
    return unused;
}

/* Data goes with a claim, and pods come by another watch, which may be behind. So the server has the last word. */
static void release_claims(Pass *pass)
{
    Objects claims = pass_has_rested(pass) ? unused_deleted_claims(pass, pass->batch.key.namespace) : (Objects){0};
    if (claims.n == 0)
        return;
    Value *names = value_new(pass->arena, VALUE_MAP);
    SPAN_EACH (claim, claims)
        value_add(names, (*claim)->name, value_new_text(pass->arena, (*claim)->uid));
    pass_confirm_unused(pass, claims.items[0], names);
    SPAN_EACH (claim, claims)
        pass_drop_finalizer(pass, *claim, FINALIZER_CLAIM);
}

bool storage_guards_missed(const Catalog *catalog, const Action *action, const Pod *listed)
{
    const Pod *known = catalog_get(catalog, KIND_POD, listed->meta.namespace, listed->meta.name);
    if (!*listed->node || (known && known->meta.uid == listed->meta.uid && *known->node))
        return false;
    g_auto(Arena) arena = {0};
    SPAN_EACH (use, listed->spec->claims) {
        if (value_get(action->document, pod_claim_name(&arena, listed, use)))
            return true;
    }
    return false;
}

static void guard_claim(Pass *pass, const Object *claim)
{
    Key key = pass->batch.key;
    if (!*key.name)
        release_claims(pass);
    else if (guard(pass, claim, FINALIZER_CLAIM))
        agenda_mark(pass->control->agenda, deleted_claims_in(key.namespace));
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
            agenda_mark(control->agenda, deleted_claims_in(claim->namespace));
    }
}

const Controller claim_guard = {KIND_CLAIM, guard_claim, observe_for_claims, WATCH(KIND_CLAIM) | WATCH(KIND_POD),
                                DUTY_GARBAGE};
const Controller volume_guard = {KIND_VOLUME, guard_volume, mark_own_key, WATCH(KIND_VOLUME), DUTY_GARBAGE};
