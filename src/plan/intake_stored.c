/* An object with a uid comes from a server, which has admitted it already. Only its types are checked. */
#include "api/defaults/defaults.h"
#include "api/policy.h"
#include "doc/decode.h"
#include "plan/intake_state.h"

/* Specimens take some 200 bytes for each. Objects of further forms are decoded one by one. */
enum { MOST_BLANKS_KEPT = 250000 };

/* An empty selector matched no pod in policy/v1beta1, and matches all in policy/v1. */
static void convert_old_budget(Value *object)
{
    const Value *selector = value_at(object, "spec.selector");
    if (value_text_is(value_get(object, "apiVersion"), "policy/v1beta1") && selector && !value_first(selector))
        value_remove(value_get(object, "spec"), "selector");
}

/* An object that was exported and edited often loses its status, which applying it would not touch. */
static void keep_status(const Intake *intake, Kind kind, Value *object, Arena *arena)
{
    const Object *earlier = catalog_find(intake->catalog, kind, intake->faults->namespace, intake->faults->name);
    if (!earlier || !value_text_is(value_at(object, "metadata.uid"), earlier->uid))
        return;
    Value *status = value_get(object_document(arena, earlier), "status");
    if (status)
        value_set(object, "status", status);
}

static void warn_of_newer_tolerations(Intake *intake, const Field *root)
{
    const Field *spec = FIELD(root, "spec"), *template = FIELD(spec, "template"),
                *template_spec = FIELD(template, "spec");
    const Field *tolerations = FIELD(template_spec->value ? template_spec : spec, "tolerations");
    FIELD_EACH (toleration, tolerations) {
        if (intake->has_warned_of_operator || toleration_is_understood(toleration.value))
            continue;
        fault_warning(
            intake->faults, FIELD(&toleration, "operator"),
            "is newer than Kubernetes 1.34, so berth takes this toleration, and any like it, to match no taint");
        intake->has_warned_of_operator = true;
    }
}

/* NULL where the object has to be decoded by itself. */
static Value *decode_by_form(Intake *intake, const Arrival *arrival)
{
    const Likeness *likeness = intake->options.likeness;
    FormNote *form = arrival->form;
    if (form && !form->of_stored && intake->n_blanks_kept < MOST_BLANKS_KEPT) {
        form->of_stored =
            specimen_new(&intake->arena, arrival->object, likeness, form->resource->message, DECODE_KEEP_UNKNOWN);
        intake->n_blanks_kept += likeness->blanks.n;
    }
    if (!form || !form->of_stored)
        return NULL;
    return specimen_open_decoded(arrival->arena, form->of_stored, likeness->entries, arrival->line);
}

/* NULL after an error. */
static Value *decode_stored(Intake *intake, const Arrival *arrival)
{
    Value *object = arrival->object, *decoded = NULL;
    value_remove(value_get(object, "metadata"), "managedFields");
    if (value_first(value_get(object, "status")))
        decoded = decode_by_form(intake, arrival);
    else
        keep_status(intake, arrival->kind, object, arrival->arena);
    if (decoded)
        return decoded;
    const Message *message = arrival->resource->message;
    return decode_object(arrival->arena, message, object, DECODE_KEEP_UNKNOWN, intake->faults) ? object : NULL;
}

bool intake_take_stored(Intake *intake, const Arrival *arrival)
{
    const Resource *resource = arrival->resource;
    Kind kind = arrival->kind;
    Arena *arena = arrival->arena;
    const Field *name = FIELD(FIELD(&(Field){.value = arrival->object}, "metadata"), "name");
    if (!name->value || (value_is(name->value, VALUE_STRING) && name->value->length == 0)) {
        fault_error(intake->faults, name, "required in an object that has a uid");
        return false;
    }
    if (kind == KIND_OTHER)
        return true;
    Value *object = decode_stored(intake, arrival);
    if (!object)
        return false;
    warn_of_newer_tolerations(intake, &(Field){.value = object});
    if (kind == KIND_BUDGET)
        convert_old_budget(object);
    value_set_text(arena, object, "apiVersion", resource->api_version);
    defaults_apply_resource(arena, resource, object); /* As a server does to what it reads from its store. */
    intake_put(intake, object_new(kind, object));
    return true;
}

/* NULL unless the pod names a class and lacks that class's priority. */
static Value *with_priority(Intake *intake, const Pod *pod)
{
    Arena *arena = &intake->scratch;
    if (pod->spec->priority != 0 || !*pod->spec->priority_class)
        return NULL;
    const Object *class = catalog_get(intake->catalog, KIND_PRIORITY_CLASS, SYMBOL_EMPTY, pod->spec->priority_class);
    Value *document = class ? object_document(arena, &pod->meta) : NULL, *spec = value_get(document, "spec");
    if (!class || value_get(spec, "priority"))
        return NULL;
    const Value *source = object_document(arena, class);
    value_set_int(arena, spec, "priority", value_int(value_get(source, "value"), 0));
    if (!value_get(spec, "preemptionPolicy"))
        value_set_text(arena, spec, "preemptionPolicy", value_text_at(source, "preemptionPolicy"));
    return document;
}

/* NULL for an object that lacks nothing. */
static Value *completed(Intake *intake, const Object *object)
{
    Arena *arena = &intake->scratch;
    Value *document = object->kind == KIND_POD ? with_priority(intake, (const Pod *)object) : NULL;
    if (object->created || !*object->uid)
        return document;
    if (!document)
        document = object_document(arena, object);
    value_set_text(arena, value_get(document, "metadata"), "creationTimestamp",
                   instant_format(arena, intake_now(intake)));
    return document;
}

void intake_complete_stored(Intake *intake)
{
    g_auto(Arena) arena = {0};
    Objects versions = {0};
    for (Kind kind = 0; kind < KIND_OTHER; kind++) {
        CATALOG_EACH (Object, object, catalog_all(intake->catalog, kind)) {
            const Value *document = completed(intake, object);
            if (document)
                span_append(&arena, versions, object_new(kind, document));
            arena_reset(&intake->scratch);
        }
    }
    SPAN_EACH (version, versions)
        intake_put(intake, *version);
}
