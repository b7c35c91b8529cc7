#include "support/rig.h"

#include "api/defaults/defaults.h"
#include "control/daemon_set.h"
#include "control/documents.h"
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
    return rig;
}

void rig_free(Rig *rig)
{
    while (rig_deliver(rig))
        ;
    control_free(rig->control);
    catalog_free(rig->server);
    catalog_free(rig->cache);
    g_string_free(rig->log, true);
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
    control_observe(rig->control, before, event->is_removal ? NULL : object);
    return true;
}

/* Takes the caller's reference. */
static void change(Rig *rig, const Object *object, bool is_removal)
{
    object_unref((is_removal ? catalog_remove : catalog_put)(rig->server, object));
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
    defaults_apply_resource(arena, kind_resource(kind), document);
    change(rig, object_new(kind, document), false);
    return value_text_at(metadata, "name");
}

static void patch(Rig *rig, const Object *current, const Value *changes)
{
    Value *document = patch_merge(&rig->arena, object_document(&rig->arena, current), changes);
    defaults_apply_resource(&rig->arena, kind_resource(current->kind), document);
    change(rig, object_new(current->kind, document), false);
}

void rig_apply(Rig *rig, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Value *document = test_value(&rig->arena, "%s", arena_vprintf(&rig->arena, format, arguments));
    va_end(arguments);
    Kind kind = kind_named(value_text_at(document, "kind"));
    const Object *current = rig_get(rig, kind, value_text_at(document, "metadata.name"));
    if (current)
        patch(rig, current, document);
    else
        create(rig, kind, document);
}

void rig_remove(Rig *rig, Kind kind, const char *name)
{
    change(rig, object_ref(rig_get(rig, kind, name)), true);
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

/* Returns the object's name, or NULL for a conflict. */
static const char *carry_out_one(Rig *rig, const Action *action, const Value *variant)
{
    Arena *arena = &rig->arena;
    if (action->verb == VERB_CREATE) {
        const char *name =
            create(rig, action->kind,
                   variant ? patch_merge(arena, action->document, variant) : value_copy(arena, action->document));
        if (action->kind == KIND_POD)
            log_pod(rig, '+', rig_get(rig, KIND_POD, name));
        return name;
    }
    const Object *current = rig_get(rig, action->kind, action->target->name);
    if (!current || current->uid != action->target->uid || (action->verb == VERB_PATCH && current != action->target))
        return NULL;
    if (action->verb == VERB_DELETE) {
        if (action->kind == KIND_POD)
            log_pod(rig, '-', (const Pod *)current);
        rig_remove(rig, action->kind, current->name);
    } else if (action->verb == VERB_SET_OWNER) {
        Value *changes = value_new(arena, VALUE_MAP);
        value_set(document_map(arena, changes, "metadata"), "ownerReferences",
                  action->owner ? document_owner_references(arena, action->owner) : value_new(arena, VALUE_NULL));
        patch(rig, current, changes);
    } else if (action->verb == VERB_SET_UNREADY) {
        patch(rig, current, test_value(arena, "{status: {conditions: [{type: Ready, status: 'False'}]}}"));
    } else {
        patch(rig, current, action->document);
    }
    return action->target->name;
}

void rig_carry_out(Rig *rig, const Batch *batch, size_t most)
{
    SPAN_EACH (action, batch->actions) {
        const Value *variant = value_first(action->variants);
        for (size_t i = 0; i < MAX(action->count, 1); i++, variant = variant ? variant->next : NULL) {
            const char *name = most-- > 0 ? carry_out_one(rig, action, variant) : NULL;
            if (!name) {
                control_end(rig->control, batch, BATCH_FAILED, "failed", rig->now);
                return;
            }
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

bool rig_start_pods(Rig *rig)
{
    bool has_started = false;
    Objects pods = catalog_by_arrival(catalog_all(rig->server, KIND_POD), &rig->arena);
    SPAN_EACH (object, pods) {
        const Pod *pod = (const Pod *)*object;
        if (pod->ready || !pod_is_active(pod))
            continue;
        Pod *next = pod_copy(pod);
        symbol_assign(&next->node, daemon_pod_node(pod) ? daemon_pod_node(pod) : symbol_in(&rig->arena, "n1"));
        next->phase = PHASE_RUNNING;
        next->ready = has_started = true;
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
