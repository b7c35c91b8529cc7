#include "doc/decode.h"
#include "plan/steps/verb.h"

enum { ERRORS_SHOWN = 10 };

static const char *describe(Arena *arena, const Fault *fault)
{
    const char *place =
        *fault->file && fault->line ? arena_printf(arena, "%s:%u", fault->file, fault->line) : fault->file;
    const char *parts[] = {place, fault->object, fault->field}, *text = fault->message;
    for (size_t i = G_N_ELEMENTS(parts); i-- > 0;)
        text = *parts[i] ? arena_printf(arena, "%s: %s", parts[i], text) : text;
    return text;
}

bool update_report(const Run *run, const Faults *faults)
{
    SPAN_EACH (warning, faults->warnings)
        run_remark(run, "%s", describe(run->arena, warning));
    if (faults->errors.n == 0)
        return true;
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < MIN(faults->errors.n, ERRORS_SHOWN); i++)
        g_string_append_printf(text, "%s%s", i ? "; " : "", describe(run->arena, &faults->errors.items[i]));
    if (faults->errors.n > ERRORS_SHOWN)
        g_string_append_printf(text, "; and %zu more", faults->errors.n - ERRORS_SHOWN);
    return run_fail(run, "%s", text->str);
}

/* An unknown field is a typo in the patch, unless the object came with one from a newer server. */
static DecodeMode mode_for(const Run *run, const Object *object)
{
    g_auto(Faults) faults = {0};
    bool is_strict =
        run->step->verb == &patch_verb && decode_object(run->arena, kind_resource(object->kind)->message,
                                                        object_document(run->arena, object), DECODE_STRICT, &faults);
    return is_strict ? DECODE_STRICT : DECODE_KEEP_UNKNOWN;
}

static bool keeps_identity(const Run *run, const Value *document, const Value *old)
{
    static const char *const paths[] = {"kind", "metadata.name", "metadata.namespace"};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        if (!g_str_equal(value_text_at(document, paths[i]), value_text_at(old, paths[i])))
            return run_fail(run, "%s cannot be changed", paths[i]);
    }
    return true;
}

static bool store(const Run *run, const Object *object, Value *document)
{
    World *world = run->world;
    const Resource *resource = kind_resource(object->kind);
    const Value *old = object_document(run->arena, object);
    if (value_equal(document, old))
        return true;
    g_auto(Faults) faults = {.kind = resource->kind, .namespace = object->namespace, .name = object->name};
    Request request = {
        world->catalog, world->now, &world->rng,
        run->arena,     &faults,    .keeps_status = g_strcmp0(run->step->options[OPTION_SUBRESOURCE], "status") == 0};
    if (!keeps_identity(run, document, old))
        return false;
    if (decode_object(run->arena, resource->message, document, mode_for(run, object), &faults))
        registry_update(&request, resource, document, old);
    faults.warnings.n = 0; /* They are about what the object had before, as a rule. */
    if (!update_report(run, &faults))
        return false;
    AUTO_UNREF const Object *next = object_new(object->kind, document);
    if (next->kind == KIND_POD) /* No document has this. */
        ((Pod *)next)->lingers = ((const Pod *)object)->lingers;
    const char *refusal = world->quota ? quota_refusal(world->quota, next, object, run->arena) : NULL;
    if (!refusal)
        world_put(world, next);
    return !refusal || run_fail(run, "%s: %s", lookup_name(run->arena, object), refusal);
}

bool update_selected(const Run *run, Edit *edit)
{
    Objects objects;
    if (!lookup_selected(run, &objects))
        return false;
    g_auto(Arena) arena = {0};
    const Run turn = {run->world, run->step, run->files, &arena, run->error};
    SPAN_EACH (object, objects) {
        Value *document = object_document(&arena, *object);
        if (!edit(&turn, *object, document) || !store(&turn, *object, document))
            return false;
        arena_reset(&arena);
    }
    return true;
}
