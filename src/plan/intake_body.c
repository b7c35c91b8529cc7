/* How a manifest waits for its admission. Of a pod or a node, the name, the nodeName and the values of the labels are
 * kept apart from the rest, the body, which replicas then share. */
#include "api/replica.h"
#include "base/hash.h"
#include "plan/intake_state.h"

/* Stands in a body for each text that is kept apart. */
#define PLACEHOLDER "*"

static void replace_text(Value *value, const char *text)
{
    /* A text that holds a NUL stays, for validation to refuse. */
    if (*value_text(value) && strlen(value->text) == value->length) {
        value->text = text;
        value->length = strlen(text);
    }
}

static Value *node_name_of(const Entry *entry, const Value *object)
{
    return entry->kind == KIND_POD ? value_get(value_get(object, "spec"), "nodeName") : NULL;
}

static void take_identity(Draft *draft, const Entry *entry, Value *object, bool with_labels)
{
    const Value *metadata = value_get(object, "metadata"), *labels = value_get(metadata, "labels");
    Value *node = node_name_of(entry, object);
    draft->node = symbol_new(value_text(node));
    draft->labels = labels_new(labels);
    replace_text(value_get(metadata, "name"), PLACEHOLDER);
    replace_text(node, PLACEHOLDER);
    VALUE_EACH (label, with_labels && value_is(labels, VALUE_MAP) ? labels : NULL)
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
    if (entry->is_placed_by_option)
        replace_text(value_get(metadata, "namespace"), entry->namespace);
    return object;
}

static bool is_same_body(const void *first, const void *second)
{
    const Body *a = first, *b = second;
    return a->specimen == b->specimen && packed_equal(a->bytes, b->bytes);
}

static Body *keep_body(Intake *intake, Body body)
{
    body.bytes = packed_copy(&intake->arena, body.bytes);
    return arena_copy(&intake->arena, &body, sizeof body);
}

static Body *share_body(Intake *intake, Body wanted)
{
    uint64_t hash = hash_pointer(packed_hash(wanted.bytes), wanted.specimen);
    Body *body = table_find(&intake->bodies, hash, is_same_body, &wanted);
    if (!body) {
        body = keep_body(intake, wanted);
        table_add(&intake->bodies, hash, body);
    }
    return body;
}

static Body read_body(Intake *intake, FormNote *form, const Value *object, Arena *arena)
{
    const Likeness *likeness = intake->options.likeness;
    if (!form)
        return (Body){.bytes = packed_with_lines(arena, object)};
    if (!form->of_drafts)
        form->of_drafts = specimen_new(&intake->arena, object, likeness, form->resource->message, DECODE_STRICT);
    return (Body){.specimen = form->of_drafts, .bytes = specimen_changes(arena, form->of_drafts, likeness)};
}

bool intake_keep_draft(Intake *intake, Entry *entry, const Arrival *arrival)
{
    Value *object = arrival->object;
    size_t n_bodies = intake->bodies.n;
    Draft *draft = arena_take(&intake->arena, sizeof *draft);
    *draft = (Draft){.resource = arrival->resource, .file = intake->file, .line = object->line};
    if (kind_has_replicas(entry->kind)) {
        const FormNote *form = arrival->form;
        bool takes_labels = form ? form->takes_labels : registry_spec_takes_labels(value_get(object, "spec"));
        take_identity(draft, entry, object, !takes_labels);
        draft->body = share_body(intake, read_body(intake, arrival->form, object, arrival->arena));
    } else {
        draft->body = keep_body(intake, read_body(intake, arrival->form, object, arrival->arena));
    }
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
    return with_identity(entry, draft,
                         body->specimen ? specimen_open(arena, body->specimen, body->bytes, draft->line)
                                        : packed_open_at(arena, body->bytes, draft->line));
}

Value *intake_decode_draft(Arena *arena, const Entry *entry, const Draft *draft, Faults *faults)
{
    const Body *body = draft->body;
    Value *object = body->specimen ? specimen_open_decoded(arena, body->specimen, body->bytes, draft->line) : NULL;
    if (object)
        return with_identity(entry, draft, object);
    object = intake_open_draft(arena, entry, draft);
    decode_object(arena, draft->resource->message, object, DECODE_STRICT, faults);
    return object;
}
