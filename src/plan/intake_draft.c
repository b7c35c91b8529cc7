/* A manifest waits until all that its admission may look up is there. Then it is created, or applied over the
 * version before it. */
#include "api/pod_essence.h"
#include "api/redaction.h"
#include "doc/decode.h"
#include "doc/patch.h"
#include "doc/reader.h"
#include "doc/writer.h"
#include "plan/intake_state.h"

static Request new_request(Intake *intake, Faults *faults)
{
    return (Request){intake->catalog, intake_now(intake), &intake->rng, &intake->scratch, faults, .keeps_status = true};
}

static bool is_within(const char *path, const char *outer)
{
    return g_str_has_prefix(path, outer) && strchr(".[", path[strlen(outer)]);
}

/* Decoding takes out what it cannot read, and validation then misses it. Of the errors from first_later on, this drops
 * those that lie on the path of a decoding error, less any about a list or a map further out. */
static void drop_echoes(FaultList *errors, size_t first, size_t first_later)
{
    enum { MOST_COMPARED = 100 };
    size_t n = first_later;
    for (size_t later = first_later; later < errors->n; later++) {
        const char *path = errors->items[later].field;
        bool is_echo = false;
        for (size_t i = first; i < MIN(first_later, first + MOST_COMPARED) && !is_echo; i++) {
            const char *cause = errors->items[i].field, *last_step = strrchr(cause, '.');
            is_echo = is_within(path, cause) || (is_within(cause, path) && cause + strlen(path) == last_step);
        }
        if (!is_echo)
            errors->items[n++] = errors->items[later];
    }
    errors->n = n;
}

/* Each of the next two returns the document as it would be stored, or NULL after an error. */
static Value *create(Intake *intake, const Entry *entry, const Draft *draft)
{
    FaultList *errors = &intake->faults->errors;
    size_t n_before = errors->n;
    Value *object = intake_decode_draft(&intake->scratch, entry, draft, intake->faults);
    size_t n_decoded = errors->n;
    Request request = new_request(intake, intake->faults);
    registry_create(&request, draft->resource, object);
    drop_echoes(errors, n_before, n_decoded);
    return errors->n == n_before ? object : NULL;
}

/* The version that a draft is applied over. */
typedef struct {
    Value *document;     /* NULL for none. */
    Value *last_applied; /* NULL when it is not known. */
    bool is_essence;     /* A stored pod, of whose spec the catalog has only a part. */
} Earlier;

static void cut_to_essence(Arena *arena, Value *pod)
{
    const Value *spec = value_get(pod, "spec"), *node = value_get(spec, "nodeName");
    Value *essence = value_copy(arena, pod_essence(arena, spec, NULL));
    if (node)
        value_add(essence, "nodeName", value_copy(arena, node));
    value_set(pod, "spec", essence);
}

static void drop_status(Intake *intake, const Entry *entry, Value *wanted, const Earlier *earlier)
{
    const Field root = {.value = wanted}, *status = FIELD(&root, "status");
    bool is_change =
        value_first(status->value) && !value_equal(status->value, value_get(earlier->last_applied, "status"));
    if (is_change && (entry->kind == KIND_NODE || entry->kind == KIND_POD))
        fault_warning(intake->faults, status, "has no effect: applying a manifest keeps the earlier object's status");
    value_remove(wanted, "status");
    value_remove(earlier->last_applied, "status");
}

static void warn_of_no_history(Intake *intake, const Value *wanted)
{
    if (!intake->has_warned_of_no_history)
        fault_warning_at_line(intake->faults, wanted->line,
                              "the stored object has no annotation " ANNOTATION_LAST_APPLIED ", so, as with kubectl "
                              "apply, what this manifest leaves out stays; the same may hold for later objects");
    intake->has_warned_of_no_history = true;
}

static void warn_of_redaction(Intake *intake, const Value *wanted, const Value *earlier)
{
    if (intake->has_warned_of_redaction ||
        !value_get(value_at(earlier, "spec.template.metadata.annotations"), ANNOTATION_REDACTED))
        return;
    fault_warning_at_line(intake->faults, wanted->line,
                          "a snapshot has no environments or commands, so any in this manifest count as a change; the "
                          "same may hold for later objects");
    intake->has_warned_of_redaction = true;
}

static Value *apply(Intake *intake, const Entry *entry, const Draft *draft, const Earlier *earlier)
{
    Arena *arena = &intake->scratch;
    const Message *message = draft->resource->message;
    if (!decode_object(arena, message, intake_open_draft(arena, entry, draft), DECODE_STRICT, intake->faults))
        return NULL;
    /* Not decoded, since here a null or a false says something. */
    Value *wanted = intake_open_draft(arena, entry, draft);
    /* kubectl's own annotation is always among them, so it never removes the whole map. */
    value_ensure(arena, value_get(wanted, "metadata"), "annotations", VALUE_MAP);
    drop_status(intake, entry, wanted, earlier);
    if (earlier->is_essence)
        cut_to_essence(arena, wanted);
    else if (!earlier->last_applied && value_at(wanted, "spec.template"))
        warn_of_no_history(intake, wanted);
    warn_of_redaction(intake, wanted, earlier->document);

    g_autoptr(GError) error = NULL;
    Value *object = patch_apply(arena, message, earlier->document, earlier->last_applied, wanted, &error);
    if (!object) {
        fault_error_at_line(intake->faults, draft->line, "cannot be applied over the earlier one: %s", error->message);
        return NULL;
    }
    Request request = new_request(intake, intake->faults);
    bool is_sound = decode_object(arena, message, object, DECODE_KEEP_UNKNOWN, intake->faults) &&
                    registry_update(&request, draft->resource, object, earlier->document);
    return is_sound ? object : NULL;
}

/* Takes the caller's reference. */
static bool put_within_quota(Intake *intake, const Draft *draft, const Object *object, const Object *old)
{
    QuotaLedger *ledger = intake->options.host ? intake->options.host->ledger : intake->ledger;
    const char *refusal = ledger ? quota_refusal(ledger, object, old, &intake->scratch) : NULL;
    if (refusal) {
        fault_error_at_line(intake->faults, draft->line, "%s", refusal);
        object_unref(object);
    } else {
        intake_put(intake, object);
    }
    return !refusal;
}

static const Object *find_in_catalog(const Intake *intake, const Entry *entry)
{
    return entry->kind == KIND_OTHER ? NULL : catalog_get(intake->catalog, entry->kind, entry->namespace, entry->name);
}

static Earlier stored_version(Intake *intake, const Entry *entry, const Object *stored)
{
    Arena *arena = &intake->scratch;
    Earlier earlier = {0};
    if (entry->printed.bytes && (entry->kind == KIND_POD || entry->kind == KIND_OTHER)) {
        g_auto(Faults) ignored = {0};
        earlier.document = packed_open(arena, entry->printed);
        decode_object(arena, entry->resource->message, earlier.document, DECODE_KEEP_UNKNOWN, &ignored);
    } else if (stored) {
        earlier.document = object_document(arena, stored);
        earlier.is_essence = entry->kind == KIND_POD;
    }
    const Value *annotation = value_get(value_at(earlier.document, "metadata.annotations"), ANNOTATION_LAST_APPLIED);
    if (annotation)
        earlier.last_applied = reader_parse(arena, value_text(annotation), NULL);
    if (earlier.is_essence && value_is(earlier.last_applied, VALUE_MAP))
        cut_to_essence(arena, earlier.last_applied);
    return earlier;
}

/* Returns false, with nothing reported, when the object has to take the long way. */
static bool admit_replica(Intake *intake, const Entry *entry)
{
    const Draft *draft = entry->first;
    const Object *model = draft->body->model;
    if (!model || model->namespace != entry->namespace || draft->later || !*entry->name)
        return false;
    const Request request = new_request(intake, intake->faults);
    ReplicaIdentity identity = {.name = entry->name, .node = draft->node, .labels = draft->labels};
    const Object *replica = registry_create_replica(&request, model, &identity);
    if (replica)
        put_within_quota(intake, draft, replica, NULL);
    return replica;
}

static void offer_as_model(Intake *intake, Body *body, const Object *object)
{
    if (body->model || !kind_has_replicas(object->kind) || !intake_wants_only_views(intake))
        return;
    body->model = object_ref(object);
    arena_defer(&intake->arena, (GDestroyNotify)object_unref, object);
}

/* The document has no uid of its own, so even the first node with that body is a replica. */
static void make_node_model(Intake *intake, Body *body, Packed document)
{
    AUTO_UNREF const Object *model = object_of_packed(KIND_NODE, document, &intake->scratch);
    offer_as_model(intake, body, model);
}

static void admit_pod_digest(Intake *intake, const Entry *entry, PodDigest digest)
{
    const Draft *draft = entry->first;
    const Request request = new_request(intake, intake->faults);
    Symbol uid = symbol_in(&intake->scratch, registry_generate_uid(&request));
    const ReplicaIdentity identity = {entry->name, uid, draft->node, draft->labels};
    const Object *view = pod_digest_view(&intake->digests, digest, &identity, &intake->scratch);
    if (put_within_quota(intake, draft, view, NULL))
        offer_as_model(intake, draft->body, view);
}

static void keep_manifest(Intake *intake, const Entry *entry, const Draft *draft, Value *object)
{
    Arena *arena = &intake->scratch;
    Value *manifest = intake_open_draft(arena, entry, draft);
    value_remove(value_at(manifest, "metadata.annotations"), ANNOTATION_LAST_APPLIED);
    g_autoptr(GString) text = g_string_new(NULL);
    writer_json(text, manifest, JSON_COMPACT);
    value_set_text(arena, value_ensure(arena, value_get(object, "metadata"), "annotations", VALUE_MAP),
                   ANNOTATION_LAST_APPLIED, arena_strdup(arena, text->str));
}

/* can_be_model: it is a new object, and there was no warning that its replicas would need too. */
static bool store(Intake *intake, Entry *entry, const Draft *draft, Value *object, bool can_be_model)
{
    const Object *old = find_in_catalog(intake, entry);
    if (intake->options.keeps_manifests)
        keep_manifest(intake, entry, draft, object);
    if (entry->kind != KIND_OTHER) {
        const Object *view = object_new(entry->kind, object);
        if (!put_within_quota(intake, draft, view, old))
            return false;
        if (can_be_model)
            offer_as_model(intake, draft->body, view);
    }
    if (intake->options.on_stored) {
        Value *printed = value_copy(&intake->scratch, object);
        if (entry->kind == KIND_NODE && !old)
            registry_taint_new_node(&intake->scratch, printed);
        decode_arrange(&intake->scratch, draft->resource->message, printed);
        entry->printed = packed_new(&intake->arena, printed);
    }
    return true;
}

static void point_faults_at(Faults *faults, const Entry *entry, const Draft *draft)
{
    faults->file = draft->file;
    faults->kind = entry->resource->kind;
    faults->namespace = entry->namespace;
    faults->name = entry->name;
}

void intake_admit(Intake *intake, Entry *entry, const Digest *digest)
{
    Arena *arena = &intake->scratch;
    Faults *faults = intake->faults;
    if (!entry->first)
        return;
    point_faults_at(faults, entry, entry->first);
    const Object *stored = find_in_catalog(intake, entry);
    if (!stored && digest && entry->kind == KIND_POD) {
        admit_pod_digest(intake, entry, digest->pod);
        return;
    }
    if (digest && entry->kind == KIND_NODE)
        make_node_model(intake, entry->first->body, digest->node);
    if (!stored && admit_replica(intake, entry))
        return;
    g_auto(Arena) versions = {0};
    Earlier earlier = stored_version(intake, entry, stored);
    for (const Draft *draft = entry->first; draft; draft = draft->later) {
        point_faults_at(faults, entry, draft);
        size_t n_warnings = faults->warnings.n;
        Value *object = earlier.document ? apply(intake, entry, draft, &earlier) : create(intake, entry, draft);
        bool can_be_model = !earlier.document && faults->warnings.n == n_warnings;
        if (!object || !store(intake, entry, draft, object, can_be_model) || !draft->later)
            continue;
        /* Packing drops the lines, which are not those of the next draft's file. */
        Packed version = packed_new(&versions, object);
        arena_reset(arena);
        earlier.document = packed_open(arena, version);
        earlier.last_applied = intake_open_draft(arena, entry, draft);
        if (earlier.is_essence)
            cut_to_essence(arena, earlier.last_applied);
    }
}
