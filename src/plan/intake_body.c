/* How a manifest waits for its admission. Of a pod or a node, the name, the nodeName and the values of the labels are
 * kept apart from the rest, the body, which replicas then share. */
#include "api/replica.h"
#include "base/hash.h"
#include "doc/entries.h"
#include "plan/intake_state.h"

static void set_text(Value *value, const char *text)
{
    value->text = text;
    value->length = strlen(text);
}

static void replace_text(Value *value, const char *text)
{
    /* A text that holds a NUL stays, for validation to refuse. */
    if (*value_text(value) && strlen(value->text) == value->length)
        set_text(value, text);
}

static Value *node_name_of(const Entry *entry, const Value *object)
{
    return entry->kind == KIND_POD ? value_get(value_get(object, "spec"), "nodeName") : NULL;
}

static bool keeps_labels_apart(const Value *object)
{
    return !registry_spec_takes_labels(value_get(object, "spec"));
}

static void take_identity(Draft *draft, const Entry *entry, Value *object)
{
    const Value *metadata = value_get(object, "metadata"), *labels = value_get(metadata, "labels");
    Value *node = node_name_of(entry, object);
    draft->node = symbol_new(value_text(node));
    draft->labels = labels_new(labels);
    replace_text(value_get(metadata, "name"), PLACEHOLDER);
    replace_text(node, PLACEHOLDER);
    VALUE_EACH (label, value_is(labels, VALUE_MAP) && keeps_labels_apart(object) ? labels : NULL)
        replace_text(label, PLACEHOLDER);
}

static Value *with_identity(const Entry *entry, const Draft *draft, Value *object)
{
    Value *metadata = value_get(object, "metadata");
    if (kind_has_replicas(entry->kind)) {
        replace_text(value_get(metadata, "name"), entry->name);
        replace_text(node_name_of(entry, object), draft->node);
        replica_set_labels(metadata, draft->labels);
    }
    Value *namespace = value_get(metadata, "namespace");
    if (value_is(namespace, VALUE_STRING) && (entry->is_placed_by_option || namespace->length == 0))
        set_text(namespace, entry->namespace);
    return object;
}

static bool is_same_body(const void *first, const void *second)
{
    const Body *a = first, *b = second;
    return a->specimen == b->specimen && entries_equal(a->bytes, b->bytes);
}

static Body *keep_body(Intake *intake, Body body)
{
    body.bytes.data = arena_copy(&intake->arena, body.bytes.data, body.bytes.size);
    return arena_copy(&intake->arena, &body, sizeof body);
}

static Body *share_body(Intake *intake, FormNote *form, Body wanted)
{
    if (form && form->last_body && is_same_body(form->last_body, &wanted))
        return form->last_body;
    uint64_t hash = hash_pointer(hash_bytes(wanted.bytes.data, wanted.bytes.size), wanted.specimen);
    Body *body = table_find(&intake->bodies, hash, is_same_body, &wanted);
    if (!body) {
        body = keep_body(intake, wanted);
        table_add(&intake->bodies, hash, body);
    }
    if (form)
        form->last_body = body;
    return body;
}

static void study_form(Intake *intake, const Entry *entry, FormNote *form, const Value *sample)
{
    const Likeness *likeness = intake->options.likeness;
    form->of_drafts = specimen_new(&intake->arena, sample, likeness, form->resource->message, DECODE_STRICT);
    if (kind_has_replicas(entry->kind))
        form->anatomy =
            anatomy_new(&intake->arena, sample, node_name_of(entry, sample), likeness, keeps_labels_apart(sample));
}

static Body packed_body(const Arrival *arrival)
{
    Packed packed = packed_with_lines(arrival->arena, arrival->object);
    return (Body){.bytes = {(const char *)packed.bytes, packed.size}};
}

/* Gives the draft its identity, and returns the rest. */
static Body take_apart(const Intake *intake, Draft *draft, const Entry *entry, const Arrival *arrival)
{
    const FormNote *form = arrival->form;
    if (!form || !form->anatomy) {
        take_identity(draft, entry, arrival->object);
        return packed_body(arrival);
    }
    const Parts parts = arrival->parts ? *arrival->parts
                                       : anatomy_read(form->anatomy, intake->options.likeness->entries, arrival->arena);
    draft->node = symbol_new(parts.node);
    draft->labels = anatomy_labels(form->anatomy, &parts);
    return (Body){form->of_drafts, parts.body};
}

bool intake_keep_draft(Intake *intake, Entry *entry, const Arrival *arrival)
{
    FormNote *form = arrival->form;
    if (form && !form->of_drafts)
        study_form(intake, entry, form, arrival->object);
    size_t n_bodies = intake->bodies.n;
    Draft *draft = arena_take(&intake->arena, sizeof *draft);
    *draft = (Draft){.resource = arrival->resource, .file = intake->file, .line = arrival->line};
    if (kind_has_replicas(entry->kind))
        draft->body = share_body(intake, form, take_apart(intake, draft, entry, arrival));
    else
        draft->body =
            keep_body(intake, form ? (Body){form->of_drafts, intake->options.likeness->entries} : packed_body(arrival));
    *(entry->last ? &entry->last->later : &entry->first) = draft;
    entry->last = draft;
    return intake->bodies.n > n_bodies;
}

void intake_drop_drafts(Entry *entry)
{
    for (const Draft *draft = entry->first; draft; draft = draft->later) {
        symbol_unref(draft->node);
        labels_unref(draft->labels);
    }
    entry->first = entry->last = NULL;
}

Value *intake_open_draft(Arena *arena, const Entry *entry, const Draft *draft)
{
    const Body *body = draft->body;
    const Packed packed = {(const uint8_t *)body->bytes.data, body->bytes.size};
    return with_identity(entry, draft,
                         body->specimen ? specimen_open(arena, body->specimen, body->bytes, draft->line)
                                        : packed_open_at(arena, packed, draft->line));
}

Value *intake_decode_by_specimen(Arena *arena, const Entry *entry, const Draft *draft)
{
    const Body *body = draft->body;
    Value *object = body->specimen ? specimen_open_decoded(arena, body->specimen, body->bytes, draft->line) : NULL;
    return object ? with_identity(entry, draft, object) : NULL;
}

Value *intake_decode_draft(Arena *arena, const Entry *entry, const Draft *draft, Faults *faults)
{
    Value *object = intake_decode_by_specimen(arena, entry, draft);
    if (object)
        return object;
    object = intake_open_draft(arena, entry, draft);
    decode_object(arena, draft->resource->message, object, DECODE_STRICT, faults);
    return object;
}
