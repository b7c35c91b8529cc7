#include "control/documents.h"
#include "doc/patch.h"
#include "plan/limits.h"
#include "plan/world_state.h"

Request requests_new(World *world, Faults *faults)
{
    return (Request){world->catalog, world->now, &world->rng, &world->scratch, faults};
}

static const char *store_new(World *world, const Object *object)
{
    Arena *arena = &world->scratch;
    const char *refusal = catalog_current(world->catalog, object)
                              ? arena_printf(arena, "%s %s already exists", kind_name(object->kind), object->name)
                              : quota_refusal(world->quota, object, NULL, arena);
    if (refusal)
        return refusal;
    world_put(world, object);
    if (object->kind == KIND_POD)
        watchdog_see_creation(world->watchdog, (const Pod *)object);
    return NULL;
}

static void give_identity(World *world, Pod *pod, const char *name, bool is_exact)
{
    Arena *arena = &world->scratch;
    Request request = requests_new(world, NULL);
    if (!is_exact)
        name = registry_generate_name(&request, KIND_POD, pod->meta.namespace, name);
    symbol_assign(&pod->meta.name, symbol_in(arena, name));
    symbol_assign(&pod->meta.uid, symbol_in(arena, registry_generate_uid(&request)));
    pod->meta.serial = 0; /* For the catalog to give. */
}

const char *requests_create_replica(World *world, const Pod *model, const char *name, bool is_exact)
{
    AUTO_UNREF Pod *pod = pod_copy(model);
    give_identity(world, pod, name, is_exact);
    return store_new(world, &pod->meta);
}

/* The view of what the API server would store, or NULL with *refusal set. */
static const Object *admit(World *world, const Action *action, const char **refusal)
{
    Arena *arena = &world->scratch;
    Value *document = action->variants ? patch_merge(arena, action->document, value_first(action->variants))
                                       : value_copy(arena, action->document);
    g_auto(Faults) faults = {0};
    Request request = requests_new(world, &faults);
    request.is_essence = value_get(value_at(document, "metadata.annotations"), ANNOTATION_REBUILT_FROM);
    if (!registry_create(&request, kind_resource(action->kind), document)) {
        const Fault *fault = &faults.errors.items[0];
        *refusal = arena_printf(arena, "%s%s%s", fault->field, *fault->field ? ": " : "", fault->message);
        return NULL;
    }
    /* The server that stored the Deployment may keep fields that 1.34 drops, and the two templates must stay equal. */
    if (action->kind == KIND_REPLICA_SET)
        value_set(value_get(document, "spec"), "template",
                  value_alias(arena, value_at(action->document, "spec.template")));
    return object_new(action->kind, document);
}

/* As admit. Either way it draws the same name and uid, so nothing depends on what was asked before. */
static const Object *admit_by_precedent(World *world, const Action *action, const char **refusal)
{
    if (action->kind != KIND_POD || action->variants || value_at(action->document, "metadata.name"))
        return admit(world, action, refusal);
    Packed request = packed_new(&world->scratch, action->document);
    const Pod *model = precedents_find(&world->precedents, request);
    if (!model) {
        const Object *admitted = admit(world, action, refusal);
        if (admitted)
            precedents_add(&world->precedents, request, (const Pod *)admitted);
        return admitted;
    }
    Pod *pod = pod_copy(model);
    give_identity(world, pod, value_text_at(action->document, "metadata.generateName"), false);
    pod->meta.created = world->now - world->now % INSTANT_SECOND;
    return &pod->meta;
}

/* Admission has seen the first of an action's pods, which stands for the rest. */
static const char *create_sibling(World *world, const Action *action, const Pod *first, const Value *variant)
{
    Arena *arena = &world->scratch;
    const Value *own_prefix = value_at(variant, "metadata.generateName");
    const char *prefix = value_text(own_prefix ? own_prefix : value_at(action->document, "metadata.generateName"));
    if (!variant)
        return requests_create_replica(world, first, prefix, false);
    AUTO_UNREF const Object *model = object_new(KIND_POD, patch_merge(arena, pod_document(arena, first), variant));
    return requests_create_replica(world, (const Pod *)model, prefix, false);
}

static const char *create(World *world, const Action *action)
{
    if (action->kind == KIND_POD && catalog_all(world->catalog, KIND_POD)->n + action->count > MAX_PODS) {
        world->is_too_large = true;
        return "too many pods";
    }
    const char *refusal = NULL;
    AUTO_UNREF const Object *first = admit_by_precedent(world, action, &refusal);
    if (first)
        refusal = store_new(world, first);
    const Value *variant = value_first(action->variants);
    for (size_t i = 1; i < action->count && !refusal; i++) {
        arena_reset(&world->scratch);
        variant = variant ? variant->next : NULL;
        refusal = create_sibling(world, action, (const Pod *)first, variant);
    }
    if (!refusal)
        return NULL;
    const char *noun = action->kind == KIND_POD     ? "pod"
                       : action->kind == KIND_CLAIM ? "claim"
                                                    : kind_name(action->kind);
    return arena_printf(&world->scratch, "cannot create a %s: %s", noun, refusal);
}

void requests_patch(World *world, const Object *object, const Value *patch)
{
    Arena *arena = &world->scratch;
    const Object *current = catalog_current(world->catalog, object);
    world_store(world, object_new(object->kind, patch_merge(arena, object_document(arena, current), patch)));
}

/* A plan reads no owner reference but the controller's, so it need keep no other. */
static void set_owner(World *world, const Action *action)
{
    Arena *arena = &world->scratch;
    Value *patch = value_new(arena, VALUE_MAP);
    value_set(document_map(arena, patch, "metadata"), "ownerReferences",
              action->owner ? document_owner_references(arena, action->owner) : value_new(arena, VALUE_NULL));
    requests_patch(world, action->target, patch);
}

static void set_unready(World *world, const Pod *pod)
{
    Pod *next = pod_copy(pod);
    next->ready = false;
    next->unready = true;
    world_store(world, &next->meta);
}

static void call_provisioner(World *world, const Claim *before)
{
    const Claim *claim = catalog_get(world->catalog, KIND_CLAIM, before->meta.namespace, before->meta.name);
    if (*claim->provisioner && !*before->provisioner && !*claim->selected_node)
        provisioner_serve(world, claim, NULL);
}

/* Returns the refusal, or NULL. */
static const char *carry_out(World *world, const Action *action)
{
    if (action->verb == VERB_CREATE)
        return create(world, action);
    if (action->verb == VERB_DELETE && action->is_forced)
        departure_force(world, (const Pod *)action->target, action->cause, action->detail);
    else if (action->verb == VERB_DELETE && action->kind == KIND_POD)
        departure_remove(world, (const Pod *)action->target, action->cause, action->detail);
    else if (action->verb == VERB_DELETE)
        world_remove(world, action->target);
    else if (action->verb == VERB_SET_OWNER)
        set_owner(world, action);
    else if (action->verb == VERB_SET_UNREADY)
        set_unready(world, (const Pod *)action->target);
    else
        requests_patch(world, action->target, action->document);
    if (action->verb == VERB_PATCH && action->kind == KIND_CLAIM)
        call_provisioner(world, (const Claim *)action->target);
    return NULL;
}

/* Each effect is in the catalog at once, so the controllers have none to wait for, and need no control_report. */
void requests_carry_out(World *world, const Batch *batch)
{
    const char *refusal = NULL;
    size_t n = watchdog_allows(world->watchdog, world->catalog, batch) ? batch->actions.n : 0;
    for (size_t i = 0; i < n && !refusal; i++) {
        arena_reset(&world->scratch);
        refusal = carry_out(world, &batch->actions.items[i]);
    }
    control_end(world->control, batch, refusal ? BATCH_REFUSED : BATCH_DONE, refusal, world->now);
}
