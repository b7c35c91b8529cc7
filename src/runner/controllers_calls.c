/* The request that each action stands for. */
#include "api/names.h"
#include "control/documents.h"
#include "doc/patch.h"
#include "runner/controllers_dispatch.h"

/* A name that is chosen here, and not by the server, can be looked up when an answer is lost. */
Value *calls_new_object(Arena *arena, const Catalog *catalog, const Action *action, const Value *variant, Rng *rng)
{
    Value *object = variant ? patch_merge(arena, action->document, variant) : value_copy(arena, action->document);
    Value *metadata = value_get(object, "metadata");
    if (!value_get(metadata, "name"))
        value_set_text(arena, metadata, "name",
                       names_generate(arena, catalog, action->kind, value_text_at(metadata, "namespace"),
                                      value_text_at(metadata, "generateName"), rng));
    return object;
}

/* version is 0 for any. */
static void require(Arena *arena, Value *preconditions, const Object *target, int64_t version)
{
    value_set_text(arena, preconditions, "uid", target->uid);
    if (version)
        value_set_text(arena, preconditions, "resourceVersion", arena_printf(arena, "%" G_GINT64_FORMAT, version));
}

static Value *delete_options(Arena *arena, const Action *action, int64_t version)
{
    static const char *const policies[] = {"Background", "Foreground", "Orphan"};
    Value *options = document_delete_options(arena, policies[action->propagation]);
    if (action->is_forced)
        value_set_int(arena, options, "gracePeriodSeconds", 0);
    require(arena, document_map(arena, options, "preconditions"), action->target, action->is_exact ? version : 0);
    return options;
}

static Value *unready_patch(Arena *arena)
{
    Value *patch = value_new(arena, VALUE_MAP);
    Value *condition = document_append_map(arena, document_map(arena, patch, "status"), "conditions");
    value_set_text(arena, condition, "type", "Ready");
    value_set_text(arena, condition, "status", "False");
    value_set_text(arena, condition, "lastTransitionTime", instant_format(arena, loop_now()));
    return patch;
}

static Value *patch_of(Arena *arena, const Action *action)
{
    switch (action->verb) {
    case VERB_SET_OWNER:
        return document_owner_patch(arena, action);
    case VERB_SET_UNREADY:
        return unready_patch(arena);
    case VERB_DROP_FINALIZER:
        return document_finalizer_patch(arena, action->detail);
    default:
        return value_copy(arena, action->document);
    }
}

Call calls_change(Arena *arena, const Action *action, int64_t version)
{
    const Object *target = action->target;
    Verb verb = action->verb;
    Call call = {.resource = kind_resource(target->kind), .namespace = target->namespace, .name = target->name};
    if (verb == VERB_DELETE) {
        call.method = "DELETE";
        call.body = delete_options(arena, action, version);
        call.ignores_object = true;
        return call;
    }
    Value *patch = patch_of(arena, action);
    bool is_unconditional = action->is_unconditional || verb == VERB_DROP_FINALIZER;
    require(arena, document_map(arena, patch, "metadata"), target, is_unconditional ? 0 : version);
    call.method = "PATCH";
    call.subresource = verb == VERB_PATCH_STATUS || verb == VERB_SET_UNREADY ? "status" : NULL;
    call.patch =
        (verb == VERB_PATCH || verb == VERB_PATCH_STATUS) && !action->is_strategic ? PATCH_MERGE : PATCH_STRATEGIC;
    call.body = patch;
    return call;
}
