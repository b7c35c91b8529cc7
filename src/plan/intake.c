#include "api/workload.h"
#include "plan/intake_state.h"

#include "base/hash.h"
#include "base/prefetch.h"
#include "plan/intake_ahead.h"
#include "plan/intake_identify.h"
#include "plan/limits.h"

/* For input that tells no time: 2025-01-01T00:00:00Z. */
#define DEFAULT_NOW (1735689600 * INSTANT_SECOND)

static const struct {
    const char *name;
    int32_t value;
} system_classes[] = {{"system-node-critical", 2000001000}, {"system-cluster-critical", 2000000000}};

Intake *intake_new(const IntakeOptions *options, Faults *faults)
{
    Intake *intake = g_new0(Intake, 1);
    intake->options = *options;
    bool has_namespace = options->namespace && *options->namespace;
    intake->options.namespace = arena_strdup(&intake->arena, has_namespace ? options->namespace : "default");
    intake->faults = faults;
    intake->catalog = options->host ? options->host->catalog : catalog_new();
    intake->rng = (Rng){options->seed};
    intake->file = "";
    return intake;
}

static void release_entry(Entry *entry)
{
    intake_drop_drafts(entry);
    symbol_unref(entry->name);
}

/* Frees what only the admission of drafts needs. */
static void forget_input(Intake *intake)
{
    g_clear_pointer(&intake->ledger, quota_ledger_free);
    pod_digest_reader_clear(&intake->digests);
    table_clear(&intake->entries_by_name, NULL);
    table_clear(&intake->bodies, NULL);
    table_clear(&intake->namespace_set, NULL);
    arena_clear(&intake->scratch);
    arena_clear(&intake->arena);
}

void intake_free(Intake *intake)
{
    if (!intake)
        return;
    for (Kind kind = 0; kind <= KIND_OTHER; kind++) {
        SPAN_EACH (entry, intake->of_kind[kind])
            release_entry(*entry);
    }
    forget_input(intake);
    if (!intake->options.host)
        catalog_free(intake->catalog);
    g_free(intake);
}

Instant intake_now(const Intake *intake)
{
    if (intake->options.host)
        return intake->options.host->now;
    return intake->latest ? (intake->latest / INSTANT_SECOND + 1) * INSTANT_SECOND : DEFAULT_NOW;
}

static bool note_time(Intake *intake, const Value *time)
{
    Instant instant = time ? value_instant(time) : INSTANT_UNSET;
    intake->latest = MAX(intake->latest, instant);
    return time;
}

/* Not deletionTimestamp, which lies ahead. Returns whether the object has any. */
static bool note_times(Intake *intake, Kind kind, const Value *object)
{
    const Value *status = value_get(object, "status");
    bool has_any = note_time(intake, value_get(value_get(object, "metadata"), "creationTimestamp"));
    has_any |= note_time(intake, value_get(status, "startTime"));
    VALUE_EACH (condition, value_get(status, "conditions")) {
        has_any |= note_time(intake, value_get(condition, "lastTransitionTime"));
        has_any |= note_time(intake, value_get(condition, kind == KIND_NODE ? "lastHeartbeatTime" : "lastUpdateTime"));
    }
    VALUE_EACH (taint, kind == KIND_NODE ? value_get(value_get(object, "spec"), "taints") : NULL)
        has_any |= note_time(intake, value_get(taint, "timeAdded"));
    return has_any;
}

static bool is_text(const void *entry, const void *text)
{
    return g_str_equal(entry, text);
}

static Symbol use_namespace(Intake *intake, const char *name)
{
    if (!*name)
        return SYMBOL_EMPTY;
    if (intake->last_namespace && g_str_equal(intake->last_namespace, name))
        return intake->last_namespace;
    uint64_t hash = hash_bytes(name, strlen(name));
    Symbol namespace = table_find(&intake->namespace_set, hash, is_text, name);
    if (!namespace) {
        namespace = symbol_in(&intake->arena, name);
        table_add(&intake->namespace_set, hash, (void *)namespace);
        span_append(&intake->arena, intake->namespaces, namespace);
    }
    return intake->last_namespace = namespace;
}

/* Metadata of the wrong type is left for decoding to report. */
static Symbol place_in_namespace(Intake *intake, const Resource *resource, Value *object, Arena *arena)
{
    Value *metadata = value_get(object, "metadata");
    if (!metadata)
        metadata = value_ensure(arena, object, "metadata", VALUE_MAP);
    Value *given = value_get(metadata, "namespace");
    if (metadata->type != VALUE_MAP || (given && given->type != VALUE_STRING))
        return SYMBOL_EMPTY;
    if (!resource->namespaced) {
        value_remove(metadata, "namespace");
        return SYMBOL_EMPTY;
    }
    if (!given)
        given = value_set_text(arena, metadata, "namespace", "");
    if (!*given->text) { /* In place, since it may be a blank of the object's form. */
        given->text = intake->options.namespace;
        given->length = strlen(given->text);
    }
    return use_namespace(intake, value_text(given));
}

static uint64_t hash_entry(const Entry *entry)
{
    return hash_pointer(hash_pointer(0, entry->name), entry->namespace);
}

static bool is_same_object(const void *first, const void *second)
{
    const Entry *a = first, *b = second;
    return a->namespace == b->namespace && a->name == b->name && g_str_equal(a->resource->kind, b->resource->kind);
}

/* Most names are new to the whole input, so the table gets a kind's entries only when one is not. */
static Entry *find_entry(Intake *intake, const Entry *key)
{
    if (!*key->name || !symbol_is_shared(key->name))
        return NULL;
    const Entries entries = intake->of_kind[key->kind];
    for (size_t *n = &intake->n_by_name[key->kind]; *n < entries.n; ++*n) {
        Entry *entry = entries.items[*n];
        if (*entry->name)
            table_add(&intake->entries_by_name, hash_entry(entry), entry);
    }
    return table_find(&intake->entries_by_name, hash_entry(key), is_same_object, key);
}

static Entry *add_entry(Intake *intake, const Entry *key)
{
    Arena *arena = &intake->arena;
    Entry *entry = arena_take(arena, sizeof *entry);
    *entry = *key;
    symbol_ref(entry->name);
    if (intake->options.on_stored)
        span_append(arena, intake->in_order, entry);
    span_append(arena, intake->of_kind[entry->kind], entry);
    return entry;
}

static void add_stored(Intake *intake, const Entry *key, const Arrival *arrival)
{
    const Value *object = arrival->object;
    Packed as_given = intake->options.on_stored ? packed_new(&intake->arena, object) : (Packed){0};
    if (!intake_take_stored(intake, arrival))
        return;
    Entry *entry = find_entry(intake, key);
    if (!entry && as_given.bytes)
        entry = add_entry(intake, key);
    if (!entry)
        return;
    if (entry->last)
        fault_warning_at_line(intake->faults, object->line,
                              "replaces the manifest at %s:%u: to preview a change, give the dump first",
                              entry->last->file, entry->last->line);
    intake_drop_drafts(entry);
    entry->printed = as_given;
}

static bool has_nodes(const Intake *intake, const char *file)
{
    SPAN_EACH (other, intake->files_with_nodes) {
        if (*other == file)
            return true;
    }
    return false;
}

static void note_namespace_hints(Intake *intake, const Entry *key)
{
    const IntakeOptions *options = &intake->options;
    if (!options->asked_pod)
        return;
    if (key->kind == KIND_NODE && !has_nodes(intake, intake->file))
        span_append(&intake->arena, intake->files_with_nodes, intake->file);
    if (key->kind == KIND_POD && g_str_equal(key->name, options->asked_pod) &&
        g_str_equal(key->namespace, options->namespace))
        intake->asked_pod_states_namespace = !key->is_placed_by_option && !has_nodes(intake, intake->file);
}

/* See IntakeOptions.asked_pod. */
static void keep_clusters_in_default(Intake *intake, Kind kind)
{
    SPAN_EACH (item, intake->of_kind[kind]) {
        Entry *entry = *item;
        bool is_stored = catalog_get(intake->catalog, entry->kind, entry->namespace, entry->name);
        if (entry->is_placed_by_option && !is_stored && entry->first && has_nodes(intake, entry->first->file))
            entry->namespace = use_namespace(intake, "default");
    }
}

static void add_draft(Intake *intake, const Entry *key, const Arrival *arrival)
{
    Entry *entry = find_entry(intake, key);
    if (entry) {
        entry->is_placed_by_option &= key->is_placed_by_option;
        intake_keep_draft(intake, entry, arrival);
        return;
    }
    entry = add_entry(intake, key);
    Entries *unlike = entry->kind == KIND_POD ? &intake->unlike_pods : &intake->unlike_nodes;
    if (intake_keep_draft(intake, entry, arrival) && intake_wants_only_views(intake))
        span_append(&intake->arena, *unlike, entry);
}

/* Its resource is NULL for a custom one, and after an error. */
static Arrival identify(Intake *intake, Value *object, bool is_stored, Arena *arena)
{
    void **note = intake->options.likeness ? intake->options.likeness->note : NULL;
    FormNote *form = note ? *note : NULL;
    if (form)
        return (Arrival){object, NULL, object->line, arena, form->resource, form->kind, form};
    const Resource *resource = intake_identify(object, is_stored, arena, intake->faults);
    Kind kind = resource ? kind_named(resource->kind) : KIND_OTHER;
    /* Whether a version that is not served passes depends on the object's uid. */
    if (note && resource && value_text_is(value_get(object, "apiVersion"), resource->api_version))
        *note = form = arena_copy(&intake->arena, &(FormNote){resource, kind}, sizeof *form);
    return (Arrival){object, NULL, object->line, arena, resource, kind, form};
}

static void add_object(Intake *intake, Value *object, Arena *arena)
{
    Faults *faults = intake->faults;
    const Value *metadata = value_get(object, "metadata");
    const char *kind = value_text_at(object, "kind");
    bool is_stored = *value_text_at(metadata, "uid");
    faults->kind = *kind ? kind : NULL;
    faults->name = value_text_at(metadata, "name");
    const Arrival arrival = identify(intake, object, is_stored, arena);
    if (!arrival.resource || (arrival.kind == KIND_OTHER && !intake->options.on_stored))
        return;
    Entry key = {.resource = arrival.resource, .kind = arrival.kind};
    key.is_placed_by_option = key.resource->namespaced && !*value_text_at(metadata, "namespace");
    faults->namespace = key.namespace = place_in_namespace(intake, key.resource, object, arena);
    if (key.kind == KIND_POD && ++intake->n_pods > MAX_PODS) {
        fault_error_at_line(faults, object->line, "the input has more than %d pods, the limit for one run", MAX_PODS);
        return;
    }
    key.name = symbol_new(faults->name);
    bool has_times = note_times(intake, key.kind, object);
    if (arrival.form)
        arrival.form->needs_tree = has_times || value_get(metadata, "uid");
    note_namespace_hints(intake, &key);
    if (is_stored)
        add_stored(intake, &key, &arrival);
    else
        add_draft(intake, &key, &arrival);
    symbol_unref(key.name);
}

bool intake_add(void *context, Value *object, Arena *arena)
{
    Intake *intake = context;
    Faults *faults = intake->faults;
    if (faults->file && !g_str_equal(faults->file, intake->file))
        intake->file = arena_strdup(&intake->arena, faults->file);
    add_object(intake, object, arena);
    faults->kind = faults->namespace = faults->name = NULL;
    return intake->n_pods <= MAX_PODS;
}

bool intake_add_lookalike(void *context, const Lookalike *object, Arena *arena)
{
    Intake *intake = context;
    FormNote *form = object->note;
    if (!form->anatomy || form->needs_tree || intake->n_pods >= MAX_PODS)
        return false;
    const Parts parts = anatomy_read(form->anatomy, object->entries, arena);
    Entry key = {.resource = form->resource, .kind = form->kind, .namespace = SYMBOL_EMPTY};
    if (form->resource->namespaced) {
        key.is_placed_by_option = !*parts.namespace;
        key.namespace = use_namespace(intake, key.is_placed_by_option ? intake->options.namespace : parts.namespace);
    }
    intake->n_pods += key.kind == KIND_POD;
    key.name = symbol_new(parts.name);
    note_namespace_hints(intake, &key);
    add_draft(intake, &key, &(Arrival){NULL, &parts, object->line, arena, form->resource, form->kind, form});
    symbol_unref(key.name);
    return true;
}

void intake_put(Intake *intake, const Object *object)
{
    const IntakeHost *host = intake->options.host;
    if (host) {
        host->put(host->context, object);
        object_unref(object);
        return;
    }
    const Object *replaced = catalog_put(intake->catalog, object);
    if (replaced && kind_is_workload(object->kind))
        workload_set_applied_over((const Workload *)object, (const Workload *)replaced);
    if (intake->ledger)
        quota_observe(intake->ledger, replaced, object);
    object_unref(replaced);
    object_unref(object);
}

static Value *new_document(Arena *arena, Kind kind, const char *name)
{
    Value *document = value_new(arena, VALUE_MAP);
    value_set_text(arena, document, "apiVersion", kind_api_version(kind));
    value_set_text(arena, document, "kind", kind_name(kind));
    value_set_text(arena, value_ensure(arena, document, "metadata", VALUE_MAP), "name", name);
    return document;
}

static void assume_namespaces(Intake *intake)
{
    Arena *arena = &intake->scratch;
    SPAN_EACH (name, intake->namespaces) {
        if (catalog_get(intake->catalog, KIND_NAMESPACE, SYMBOL_EMPTY, *name))
            continue;
        Value *document = new_document(arena, KIND_NAMESPACE, *name);
        Value *labels = value_ensure(arena, value_get(document, "metadata"), "labels", VALUE_MAP);
        value_set_text(arena, labels, "kubernetes.io/metadata.name", *name);
        intake_put(intake, object_new(KIND_NAMESPACE, document));
    }
}

static void assume_system_classes(Intake *intake)
{
    Arena *arena = &intake->scratch;
    for (size_t i = 0; i < G_N_ELEMENTS(system_classes); i++) {
        if (catalog_find(intake->catalog, KIND_PRIORITY_CLASS, "", system_classes[i].name))
            continue;
        Value *document = new_document(arena, KIND_PRIORITY_CLASS, system_classes[i].name);
        value_set_int(arena, document, "value", system_classes[i].value);
        value_set_text(arena, document, "preemptionPolicy", "PreemptLowerPriority");
        intake_put(intake, object_new(KIND_PRIORITY_CLASS, document));
    }
}

/* Entries were written long ago, and have left the cache. Its first draft follows each. */
static void fetch_later_entry(Entries entries, Entry **now)
{
    enum { LEAD = 8 };
    if (entries.items + entries.n - now <= LEAD)
        return;
    prefetch_all(now[LEAD], sizeof(Entry) + sizeof(Draft));
    prefetch(now[LEAD / 2]->name);
}

/* Releases their entries. */
static void admit_kinds(Intake *intake, Kind first, Kind last)
{
    Ahead *ahead = NULL;
    for (Kind kind = first; kind <= last; kind++) {
        SPAN_EACH (entry, intake->of_kind[kind]) {
            if (intake->faults->errors.n > 0) /* Each further one would be found twice. */
                g_clear_pointer(&ahead, intake_ahead_stop);
            fetch_later_entry(intake->of_kind[kind], entry);
            intake_admit(intake, *entry, intake_ahead_take(ahead, *entry));
            intake->faults->name = NULL;
            release_entry(*entry);
            arena_reset(&intake->scratch);
        }
        intake->of_kind[kind] = (Entries){0};
        if (kind == LAST_KIND_OF_POLICY)
            ahead = intake_ahead_start(intake);
    }
    intake_ahead_stop(ahead);
}

static void hand_over_stored(Intake *intake)
{
    SPAN_EACH (entry, intake->in_order) {
        if ((*entry)->printed.bytes)
            intake->options.on_stored(intake->options.context, packed_open(&intake->scratch, (*entry)->printed));
        arena_reset(&intake->scratch);
    }
}

static void admit_to_host(Intake *intake)
{
    admit_kinds(intake, KIND_NAMESPACE, KIND_PRIORITY_CLASS);
    assume_namespaces(intake);
    admit_kinds(intake, KIND_PRIORITY_CLASS + 1, KIND_OTHER);
}

static void make_room(Intake *intake)
{
    size_t n_entries = 0;
    for (Kind kind = 0; kind < KIND_OTHER; kind++)
        n_entries += intake->of_kind[kind].n;
    catalog_reserve(intake->catalog, n_entries);
    symbols_reserve(n_entries); /* For their uids. */
}

Catalog *intake_finish(Intake *intake)
{
    if (intake->options.host) {
        admit_to_host(intake);
        return NULL;
    }
    Faults *faults = intake->faults;
    const char *file = faults->file;
    if (intake->n_pods > MAX_PODS) /* Part of the input was never read, so admitting the rest would mislead. */
        return g_steal_pointer(&intake->catalog);
    for (Kind kind = 0; intake->asked_pod_states_namespace && kind <= KIND_OTHER; kind++)
        keep_clusters_in_default(intake, kind);
    if (intake->of_kind[KIND_RESOURCE_QUOTA].n + catalog_all(intake->catalog, KIND_RESOURCE_QUOTA)->n > 0)
        intake->ledger = quota_ledger_new(intake->catalog);
    make_room(intake);
    admit_kinds(intake, KIND_NAMESPACE, KIND_PRIORITY_CLASS);
    assume_namespaces(intake);
    assume_system_classes(intake);
    intake_complete_stored(intake);
    admit_kinds(intake, KIND_PRIORITY_CLASS + 1, KIND_OTHER);
    faults->file = file;
    faults->kind = faults->namespace = faults->name = NULL;
    if (intake->options.on_stored)
        hand_over_stored(intake);
    forget_input(intake);
    return g_steal_pointer(&intake->catalog);
}
