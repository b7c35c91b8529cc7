#include "api/pod.h"

#include "base/pool.h"

#define ANNOTATION_DELETION_COST "controller.kubernetes.io/pod-deletion-cost"

static const char *const phase_names[] = {"Pending", "Running", "Succeeded", "Failed", "Unknown"};

const char *pod_phase_name(Phase phase)
{
    return phase_names[phase];
}

static Phase phase_named(const char *name)
{
    Phase phase = PHASE_PENDING;
    while (*name && phase < PHASE_UNKNOWN && !g_str_equal(phase_names[phase], name))
        phase++;
    return phase;
}

static const Value *true_condition(const Value *status, const char *type)
{
    const Value *condition = value_find(value_get(status, "conditions"), "type", type);
    return value_text_is(value_get(condition, "status"), "True") ? condition : NULL;
}

static void read_status(Pod *pod, const Value *status)
{
    const Value *ready = true_condition(status, "Ready");
    pod->phase = phase_named(value_text_at(status, "phase"));
    pod->started = value_instant(value_get(status, "startTime"));
    pod->ready = ready != NULL;
    pod->unready = !ready && value_find(value_get(status, "conditions"), "type", "Ready");
    pod->ready_since = value_instant(value_get(ready, "lastTransitionTime"));
    const Value *disruption = true_condition(status, "DisruptionTarget");
    pod->is_disruption_target = disruption != NULL;
    pod->preempted = value_text_is(value_get(disruption, "reason"), "PreemptionByScheduler");
    VALUE_EACH (container, value_get(status, "containerStatuses"))
        pod->restarts = MAX(pod->restarts, (int32_t)value_int(value_get(container, "restartCount"), 0));
}

static void read_all_but_spec(Pod *pod, const Value *document)
{
    const Value *spec = value_get(document, "spec"), *status = value_get(document, "status");
    pod->node = symbol_new(value_text(value_get(spec, "nodeName")));
    pod->nominated_node = symbol_new(value_text(value_get(status, "nominatedNodeName")));
    if (status)
        read_status(pod, status);
    const Value *annotations = value_get(value_get(document, "metadata"), "annotations");
    if (annotations) {
        const Value *last_applied = value_get(annotations, ANNOTATION_LAST_APPLIED);
        pod->last_applied = last_applied ? symbol_new(value_text(last_applied)) : NULL;
        pod->is_mirror = value_get(annotations, ANNOTATION_MIRROR);
        pod->deletion_cost =
            (int32_t)g_ascii_strtoll(value_text(value_get(annotations, ANNOTATION_DELETION_COST)), NULL, 10);
    }
}

void pod_read(Object *object, const Value *document)
{
    Pod *pod = (Pod *)object;
    pod->spec = pod_spec_new(value_get(document, "spec"), value_get(document, "status"));
    read_all_but_spec(pod, document);
}

Pod *pod_new(const Value *document, const PodSpec *spec)
{
    Pod *pod = pool_take(sizeof *pod);
    *pod = (Pod){.meta = {.kind = KIND_POD, .refs = 1}, .spec = spec};
    object_read_metadata(&pod->meta, value_get(document, "metadata"));
    read_all_but_spec(pod, document);
    return pod;
}

void pod_retain(Pod *copy)
{
    symbol_ref(copy->node);
    symbol_ref(copy->nominated_node);
    if (copy->last_applied)
        symbol_ref(copy->last_applied);
    pod_spec_ref(copy->spec);
}

void pod_release(Pod *pod)
{
    symbol_unref(pod->node);
    symbol_unref(pod->nominated_node);
    symbol_unref(pod->last_applied);
    pod_spec_unref(pod->spec);
}

Pod *pod_copy(const Pod *pod)
{
    Pod *copy = pool_take(sizeof *copy);
    *copy = *pod;
    copy->meta.refs = 1;
    object_retain_metadata(&copy->meta);
    if (pod->meta.document.bytes) {
        copy->meta.arena = (Arena){0};
        copy->meta.document = packed_copy(&copy->meta.arena, pod->meta.document);
    }
    pod_retain(copy);
    return copy;
}

const char *pod_claim_name(Arena *arena, const Pod *pod, const ClaimUse *use)
{
    return use->is_ephemeral ? arena_printf(arena, "%s-%s", pod->meta.name, use->name) : use->name;
}

static void put_text(Arena *arena, Value *map, const char *key, const char *text)
{
    if (*text)
        value_add(map, key, value_new_text(arena, text));
}

static void put_instant(Arena *arena, Value *map, const char *key, Instant instant)
{
    if (instant)
        put_text(arena, map, key, instant_format(arena, instant));
}

static Value *append_map(Arena *arena, Value *parent, const char *list_key)
{
    return value_append(value_ensure(arena, parent, list_key, VALUE_LIST), value_new(arena, VALUE_MAP));
}

static void write_metadata(Arena *arena, Value *metadata, const Pod *pod)
{
    const Object *meta = &pod->meta;
    put_text(arena, metadata, "name", meta->name);
    put_text(arena, metadata, "namespace", meta->namespace);
    put_text(arena, metadata, "uid", meta->uid);
    put_instant(arena, metadata, "creationTimestamp", meta->created);
    put_instant(arena, metadata, "deletionTimestamp", meta->deleted);
    if (meta->labels->n)
        value_add(metadata, "labels", labels_value(arena, meta->labels));
    if (pod->is_mirror)
        put_text(arena, value_ensure(arena, metadata, "annotations", VALUE_MAP), ANNOTATION_MIRROR, "mirror");
    if (pod->last_applied)
        put_text(arena, value_ensure(arena, metadata, "annotations", VALUE_MAP), ANNOTATION_LAST_APPLIED,
                 pod->last_applied);
    if (pod->deletion_cost)
        put_text(arena, value_ensure(arena, metadata, "annotations", VALUE_MAP), ANNOTATION_DELETION_COST,
                 arena_printf(arena, "%d", pod->deletion_cost));
    if (*meta->owner.name) {
        Value *owner = append_map(arena, metadata, "ownerReferences");
        put_text(arena, owner, "apiVersion", meta->owner.api_version);
        put_text(arena, owner, "kind", meta->owner.kind_name);
        put_text(arena, owner, "name", meta->owner.name);
        put_text(arena, owner, "uid", meta->owner.uid);
        value_set_bool(arena, owner, "controller", true);
    }
}

static Value *add_true_condition(Arena *arena, Value *status, const char *type)
{
    Value *condition = append_map(arena, status, "conditions");
    put_text(arena, condition, "type", type);
    put_text(arena, condition, "status", "True");
    return condition;
}

static void write_status(Arena *arena, Value *status, const Pod *pod)
{
    put_text(arena, status, "phase", phase_names[pod->phase]);
    put_text(arena, status, "nominatedNodeName", pod->nominated_node);
    put_instant(arena, status, "startTime", pod->started);
    if (pod->ready)
        put_instant(arena, add_true_condition(arena, status, "Ready"), "lastTransitionTime", pod->ready_since);
    if (pod->unready)
        value_set_text(arena, add_true_condition(arena, status, "Ready"), "status", "False");
    if (pod->preempted)
        put_text(arena, add_true_condition(arena, status, "DisruptionTarget"), "reason", "PreemptionByScheduler");
    if (pod->restarts)
        value_set_int(arena, append_map(arena, status, "containerStatuses"), "restartCount", pod->restarts);
}

Value *pod_document(Arena *arena, const Pod *pod)
{
    Value *document = value_new(arena, VALUE_MAP);
    put_text(arena, document, "apiVersion", "v1");
    put_text(arena, document, "kind", "Pod");
    write_metadata(arena, value_ensure(arena, document, "metadata", VALUE_MAP), pod);
    put_text(arena, value_add(document, "spec", packed_open(arena, pod->spec->document)), "nodeName", pod->node);
    write_status(arena, value_ensure(arena, document, "status", VALUE_MAP), pod);
    return document;
}
