#include "support/rig.h"

#include "api/cron_job.h"
#include "api/defaults/defaults.h"
#include "control/documents.h"
#include "control/storage/storage_guards.h"
#include "control/workloads/daemon_set.h"
#include "doc/patch.h"

typedef struct {
    const Object *object;
    bool is_removal;
} Event;

Rig *rig_new(void)
{
    Rig *rig = g_new0(Rig, 1);
    rig->server = catalog_new();
    rig->cache = catalog_new();
    rig->control = control_new(rig->cache);
    rig->now = 1700000000 * INSTANT_SECOND;
    rig->log = g_string_new(NULL);
    rig->told = g_string_new(NULL);
    return rig;
}

Rig *rig_new_live(Timings timings)
{
    Rig *rig = rig_new();
    rig->is_live = true;
    rig->timings = timings;
    rig_restart(rig);
    return rig;
}

void rig_restart(Rig *rig)
{
    while (rig_deliver(rig))
        ;
    control_free(rig->control);
    rig->control = control_new_live(rig->cache, &rig->timings, rig->now);
}

void rig_free(Rig *rig)
{
    while (rig_deliver(rig))
        ;
    control_free(rig->control);
    catalog_free(rig->server);
    catalog_free(rig->cache);
    g_string_free(rig->log, true);
    g_string_free(rig->told, true);
    arena_clear(&rig->arena);
    g_free(rig);
}

bool rig_deliver(Rig *rig)
{
    g_autofree Event *event = g_queue_pop_head(&rig->events);
    if (!event)
        return false;
    AUTO_UNREF const Object *object = event->object;
    AUTO_UNREF const Object *before = (event->is_removal ? catalog_remove : catalog_put)(rig->cache, object);
    if (rig->is_live)
        control_set_time(rig->control, rig->now);
    control_observe(rig->control, before, event->is_removal ? NULL : object);
    return true;
}

/* Takes the caller's reference. */
static void change(Rig *rig, const Object *object, bool is_removal)
{
    object_unref((is_removal ? catalog_remove : catalog_put)(rig->server, object));
    if (rig->is_live && object->kind == KIND_POD) {
        AUTO_UNREF const Object *whole = object;
        const Value *document = packed_open(&rig->arena, whole->document);
        object = object_new(KIND_POD, document);
        pod_keep_details((const Pod *)object, document);
    }
    g_queue_push_tail(&rig->events, g_memdup2(&(Event){object, is_removal}, sizeof(Event)));
    while (!rig->lags && rig_deliver(rig))
        ;
}

static const char *namespace_of(Kind kind)
{
    return kind_resource(kind)->namespaced ? "default" : "";
}

const void *rig_get(const Rig *rig, Kind kind, const char *name)
{
    return catalog_find(rig->server, kind, namespace_of(kind), name);
}

static Value *document_of(Rig *rig, const Object *object)
{
    Value *document = rig->is_live ? packed_open(&rig->arena, object->document) : object_document(&rig->arena, object);
    return value_copy(&rig->arena, document);
}

Value *rig_document(Rig *rig, Kind kind, const char *name)
{
    const Object *object = rig_get(rig, kind, name);
    return object ? document_of(rig, object) : NULL;
}

static void store_live(Rig *rig, Kind kind, Value *document, const Object *current)
{
    Arena *arena = &rig->arena;
    const Value *before = current ? document_of(rig, current) : NULL;
    if (before && value_equal(before, document))
        return;
    Value *metadata = value_get(document, "metadata");
    value_set_text(arena, metadata, "resourceVersion", arena_printf(arena, "%d", ++rig->version));
    if (!before || !value_equal(value_get(before, "spec"), value_get(document, "spec")))
        value_set_int(arena, metadata, "generation", current ? current->generation + 1 : 1);
    Object *object = (Object *)object_new(kind, document);
    object->document = packed_new(&object->arena, document);
    const char *zone = value_text_at(document, "spec.timeZone");
    if (kind == KIND_CRON_JOB)
        cron_job_set_zone(object, g_time_zone_new_identifier(*zone ? zone : "UTC"));
    change(rig, object, false);
    if (object->deleted && !value_first(value_get(metadata, "finalizers")) &&
        value_first(value_at(before, "metadata.finalizers")))
        change(rig, object_ref(object), true);
}

static void store(Rig *rig, Kind kind, Value *document, const Object *current)
{
    defaults_apply_resource(&rig->arena, kind_resource(kind), document);
    if (rig->is_live)
        store_live(rig, kind, document, current);
    else
        change(rig, object_new(kind, document), false);
}

static const char *create(Rig *rig, Kind kind, Value *document)
{
    Arena *arena = &rig->arena;
    Value *metadata = value_get(document, "metadata");
    rig->made++;
    if (!value_get(metadata, "name"))
        value_set_text(arena, metadata, "name",
                       arena_printf(arena, "%s%d", value_text_at(metadata, "generateName"), rig->made));
    if (rig_get(rig, kind, value_text_at(metadata, "name")))
        fail_msg("%s was created twice", value_text_at(metadata, "name"));
    value_set_text(arena, document, "apiVersion", kind_api_version(kind));
    value_set_text(arena, metadata, "namespace", namespace_of(kind));
    value_set_text(arena, metadata, "uid", arena_printf(arena, "%08d", rig->made));
    value_set_text(arena, metadata, "creationTimestamp", instant_format(arena, rig->now));
    store(rig, kind, document, NULL);
    return value_text_at(metadata, "name");
}

static void patch(Rig *rig, const Object *current, const Value *changes)
{
    store(rig, current->kind, patch_merge(&rig->arena, document_of(rig, current), changes), current);
}

void rig_apply(Rig *rig, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Value *document = test_value(&rig->arena, "%s", arena_vprintf(&rig->arena, format, arguments));
    va_end(arguments);
    Kind kind = 0;
    while (!value_text_is(value_get(document, "kind"), kind_name(kind)))
        kind++;
    const Object *current = rig_get(rig, kind, value_text_at(document, "metadata.name"));
    if (current)
        patch(rig, current, document);
    else
        create(rig, kind, document);
}

void rig_remove(Rig *rig, Kind kind, const char *name)
{
    const Object *object = rig_get(rig, kind, name);
    if (!rig->is_live || !value_first(value_at(document_of(rig, object), "metadata.finalizers")))
        change(rig, object_ref(object), true);
    else if (!object->deleted)
        patch(rig, object,
              test_value(&rig->arena, "{metadata: {deletionTimestamp: '%s'}}", instant_format(&rig->arena, rig->now)));
}

const Batch *rig_next(Rig *rig)
{
    const Batch *batch = control_next(rig->control, LANE_MAIN, rig->now, &rig->arena);
    return batch ? batch : control_next(rig->control, LANE_BUDGETS, rig->now, &rig->arena);
}

/* A generated name is logged as the pod's node if it is held to one, and else as its image. */
static void log_pod(Rig *rig, char sign, const Pod *pod)
{
    Kind owner = pod->meta.owner.kind;
    bool is_generated =
        kind_is_workload(owner) && owner != KIND_STATEFUL_SET && g_str_has_prefix(pod->meta.name, pod->meta.owner.name);
    Symbol index = labels_find(pod->meta.labels, "batch.kubernetes.io/job-completion-index");
    const char *name = owner == KIND_DAEMON_SET ? daemon_pod_node(pod)
                       : index                  ? index
                       : is_generated           ? pod->spec->images.items[0]
                                                : pod->meta.name;
    g_string_append_printf(rig->log, "%c%.*s ", sign, (int)strcspn(name, ":"), name);
}

static void patch_by_keys(Rig *rig, const Object *current, const Value *changes)
{
    const Message *message = kind_resource(current->kind)->message;
    store(rig, current->kind, patch_strategic(&rig->arena, message, document_of(rig, current), changes, NULL), current);
}

/* A batch may change one object twice, and its own changes are no conflict. */
static bool is_in_conflict(const Rig *rig, const Action *action, const Object *current)
{
    if (!current || current->uid != action->target->uid)
        return true;
    if (!rig->is_live)
        return action->verb == VERB_PATCH && current != action->target;
    return (action->verb == VERB_PATCH || action->verb == VERB_PATCH_STATUS) && !action->is_unconditional &&
           current->version != action->target->version && current->version <= rig->version_before_batch;
}

/* Returns the object's name, or NULL for a conflict. */
static const char *carry_out_one(Rig *rig, const Action *action, const Value *variant)
{
    Arena *arena = &rig->arena;
    if (action->verb == VERB_EVENT)
        return action->target->name;
    if (action->verb == VERB_CREATE) {
        const char *name =
            create(rig, action->kind,
                   variant ? patch_merge(arena, action->document, variant) : value_copy(arena, action->document));
        if (action->kind == KIND_POD)
            log_pod(rig, '+', rig_get(rig, KIND_POD, name));
        return name;
    }
    if (action->verb == VERB_CONFIRM_UNUSED) {
        CATALOG_EACH (Pod, pod, catalog_all(rig->server, KIND_POD)) {
            if (storage_guards_missed(rig->cache, action, pod))
                return NULL;
        }
        return action->target->name;
    }
    const Object *current = rig_get(rig, action->kind, action->target->name);
    if (action->verb == VERB_CONFIRM_GONE)
        return !current || (*action->target->uid && current->uid != action->target->uid) ? action->target->name : NULL;
    if (is_in_conflict(rig, action, current))
        return NULL;
    if (action->verb == VERB_DELETE) {
        if (action->kind == KIND_POD)
            log_pod(rig, '-', (const Pod *)current);
        rig_remove(rig, action->kind, current->name);
    } else if (action->verb == VERB_SET_OWNER) {
        patch_by_keys(rig, current, document_owner_patch(arena, action));
    } else if (action->verb == VERB_SET_UNREADY) {
        patch(rig, current, test_value(arena, "{status: {conditions: [{type: Ready, status: 'False'}]}}"));
    } else if (action->verb == VERB_DROP_FINALIZER) {
        patch_by_keys(rig, current, document_finalizer_patch(arena, action->detail));
    } else {
        (action->is_strategic ? patch_by_keys : patch)(rig, current, action->document);
    }
    return action->target->name;
}

static void tell(Rig *rig, const Tidings *tidings, const char *name)
{
    if (tidings->about)
        g_string_append_printf(rig->told, "%s %s %s: %s\n", tidings->is_warning ? "Warning" : "Normal", tidings->reason,
                               tidings->about->name, tidings_note(&rig->arena, tidings, name, "failed"));
}

const char *rig_told(Rig *rig)
{
    const char *told = g_strchomp(arena_strdup(&rig->arena, rig->told->str));
    g_string_truncate(rig->told, 0);
    return told;
}

void rig_carry_out(Rig *rig, const Batch *batch, size_t most)
{
    rig->version_before_batch = rig->version;
    SPAN_EACH (action, batch->actions) {
        const Value *variant = value_first(action->variants);
        for (size_t i = 0; i < MAX(action->count, 1); i++, variant = variant ? variant->next : NULL) {
            int version = rig->version;
            const char *name = most-- > 0 ? carry_out_one(rig, action, variant) : NULL;
            tell(rig, name ? &action->on_success : &action->on_failure, name ? name : "");
            if (!name) {
                control_end(rig->control, batch, BATCH_FAILED, "failed", rig->now);
                return;
            }
            if (!rig->is_live || action->verb == VERB_DELETE || rig->version != version)
                control_report(rig->control, batch, action, name);
        }
    }
    control_end(rig->control, batch, BATCH_DONE, NULL, rig->now);
}

const char *rig_run(Rig *rig)
{
    for (const Batch *batch; (batch = rig_next(rig));)
        rig_carry_out(rig, batch, SIZE_MAX);
    const char *log = g_strchomp(arena_strdup(&rig->arena, rig->log->str));
    g_string_truncate(rig->log, 0);
    return log;
}

const char *rig_wait(Rig *rig, int seconds)
{
    Instant end = instant_after(rig->now, seconds);
    const char *log = rig_run(rig);
    while (rig->now < end) {
        Instant wake = MIN(control_wake_time(rig->control, LANE_MAIN), control_wake_time(rig->control, LANE_BUDGETS));
        rig->now = CLAMP(wake, rig->now, end);
        const char *more = rig_run(rig);
        log = *more ? arena_printf(&rig->arena, "%s%s", log, more) : log;
    }
    return log;
}

bool rig_start_pods(Rig *rig)
{
    bool has_started = false;
    Objects pods = catalog_by_arrival(catalog_all(rig->server, KIND_POD), &rig->arena);
    SPAN_EACH (object, pods) {
        const Pod *pod = (const Pod *)*object;
        if (pod->ready || !pod_is_active(pod))
            continue;
        has_started = true;
        if (rig->is_live) {
            patch(rig, *object,
                  test_value(&rig->arena,
                             "{spec: {nodeName: %s}, status: {phase: Running,"
                             " conditions: [{type: Ready, status: 'True', lastTransitionTime: '%s'}]}}",
                             daemon_pod_node(pod) ? daemon_pod_node(pod) : "n1",
                             instant_format(&rig->arena, rig->now)));
            continue;
        }
        Pod *next = pod_copy(pod);
        symbol_assign(&next->node, daemon_pod_node(pod) ? daemon_pod_node(pod) : symbol_in(&rig->arena, "n1"));
        next->phase = PHASE_RUNNING;
        next->ready = true;
        next->ready_since = rig->now;
        change(rig, &next->meta, false);
    }
    return has_started;
}

const char *rig_settle(Rig *rig)
{
    const char *log = "";
    do {
        const char *more = rig_run(rig);
        log = arena_printf(&rig->arena, "%s%s%s", log, *log && *more ? " | " : "", more);
    } while (rig_start_pods(rig));
    return log;
}

size_t rig_count_pods(const Rig *rig, const char *image)
{
    size_t count = 0;
    CATALOG_EACH (Pod, pod, catalog_all(rig->server, KIND_POD))
        count += !image || g_str_has_prefix(pod->spec->images.items[0], image);
    return count;
}
