#include "client/event_form.h"

#include <inttypes.h>

enum { LONGEST_SERIES_NOTE = 1024, LONGEST_CORE_NOTE = 8192, LONGEST_INSTANCE = 128, LONGEST_NAME_STEM = 253 - 17 };

typedef struct {
    const char *namespace, *name, *uid, *field_path;
} Reference;

/* In the order of packing. What is not set is empty. */
typedef union {
    struct {
        Reference regarding, related;
        const char *source, *host, *action, *reason, *note;
    };
    const char *all[13];
} Texts;

static Reference reference_to(const Regarding *object)
{
    return object ? (Reference){object->namespace, object->name, object->uid, object->field_path} : (Reference){0};
}

/* Cuts between two characters, and says that it has. */
static const char *shortened(Arena *arena, const char *text, size_t most)
{
    if (strlen(text) <= most)
        return text;
    const char *end = g_utf8_find_prev_char(text, text + most - strlen(" ...") + 1);
    return arena_printf(arena, "%.*s ...", end ? (int)(end - text) : 0, text);
}

void event_pack(PackedEvent *packed, const Event *event, const char *note)
{
    g_auto(Arena) arena = {0};
    Texts texts = {{reference_to(&event->regarding), reference_to(event->related), event->source, event->host,
                    event->action, event->reason,
                    shortened(&arena, note, event->action ? LONGEST_SERIES_NOTE : LONGEST_CORE_NOTE)}};
    packed->size = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(texts.all); i++)
        packed->size += (texts.all[i] ? strlen(texts.all[i]) : 0) + 1;
    char *next = packed->texts = g_realloc(packed->texts, packed->size);
    for (size_t i = 0; i < G_N_ELEMENTS(texts.all); i++)
        next = stpcpy(next, texts.all[i] ? texts.all[i] : "") + 1;
    packed->regarding = event->regarding.resource;
    packed->related = event->related ? event->related->resource : NULL;
    packed->is_warning = event->is_warning;
    packed->is_series = event->action;
}

static Texts unpack(const PackedEvent *packed)
{
    Texts texts;
    const char *next = packed->texts;
    for (size_t i = 0; i < G_N_ELEMENTS(texts.all); next += strlen(next) + 1)
        texts.all[i++] = next;
    return texts;
}

static void put(Arena *arena, Value *map, const char *key, const char *text)
{
    if (*text)
        value_add(map, key, value_new_text(arena, text));
}

static void put_reference(Arena *arena, Value *event, const char *key, const Resource *resource, Reference to)
{
    if (!resource)
        return;
    Value *reference = value_add(event, key, value_new(arena, VALUE_MAP));
    put(arena, reference, "kind", resource->kind);
    put(arena, reference, "namespace", to.namespace);
    put(arena, reference, "name", to.name);
    put(arena, reference, "uid", to.uid);
    put(arena, reference, "apiVersion", resource->api_version);
    put(arena, reference, "fieldPath", to.field_path);
}

/* The object's name and the time in nanoseconds. A name that would not do for an Event gives way to the kind's. */
static const char *event_name(Arena *arena, const PackedEvent *packed, const char *name)
{
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_DIGITS ".-");
    bool will_do = length && !name[length] && length <= LONGEST_NAME_STEM;
    return arena_printf(arena, "%s.%" PRIx64, will_do ? name : packed->regarding->singular, packed->first * 1000);
}

static Call call_about(Arena *arena, const char *method, const PackedEvent *packed, const Texts *texts, Value *body)
{
    return (Call){
        .method = method,
        .resource = schema_resource(packed->is_series ? "events.k8s.io/v1" : "v1", "Event"),
        .namespace = *texts->regarding.namespace ? texts->regarding.namespace : "default",
        .name = event_name(arena, packed, texts->regarding.name),
        .body = body,
        .urgency = URGENCY_BACKGROUND,
        .ignores_object = true,
    };
}

static void put_repeats(Arena *arena, Value *event, const PackedEvent *packed, const Texts *texts)
{
    if (!packed->is_series) {
        value_set_int(arena, event, "count", packed->count);
        put(arena, event, "lastTimestamp", instant_format(arena, packed->last));
        put(arena, event, "message", texts->note);
    } else if (packed->count > 1) {
        Value *series = value_add(event, "series", value_new(arena, VALUE_MAP));
        value_set_int(arena, series, "count", packed->count);
        put(arena, series, "lastObservedTime", instant_format_micro(arena, packed->last));
    }
}

static void put_series_fields(Arena *arena, Value *event, const PackedEvent *packed, const Texts *texts)
{
    const char *instance = arena_printf(arena, "%s-%s", texts->source, *texts->host ? texts->host : g_get_host_name());
    put(arena, event, "eventTime", instant_format_micro(arena, packed->first));
    put(arena, event, "reportingController", texts->source);
    put(arena, event, "reportingInstance", shortened(arena, instance, LONGEST_INSTANCE));
    put(arena, event, "action", texts->action);
    put(arena, event, "note", texts->note);
}

static void put_core_fields(Arena *arena, Value *event, const PackedEvent *packed, const Texts *texts)
{
    Value *source = value_add(event, "source", value_new(arena, VALUE_MAP));
    put(arena, source, "component", texts->source);
    put(arena, source, "host", texts->host);
    put(arena, event, "firstTimestamp", instant_format(arena, packed->first));
    put(arena, event, "reportingComponent", texts->source);
    put(arena, event, "reportingInstance", texts->host);
}

Call event_creation(Arena *arena, const PackedEvent *packed)
{
    Texts texts = unpack(packed);
    Value *event = value_new(arena, VALUE_MAP);
    Call call = call_about(arena, "POST", packed, &texts, event);
    put(arena, event, "kind", "Event");
    put(arena, event, "apiVersion", call.resource->api_version);
    Value *metadata = value_add(event, "metadata", value_new(arena, VALUE_MAP));
    put(arena, metadata, "name", g_steal_pointer(&call.name));
    put(arena, metadata, "namespace", call.namespace);
    put(arena, event, "reason", texts.reason);
    put(arena, event, "type", packed->is_warning ? "Warning" : "Normal");
    put_reference(arena, event, packed->is_series ? "regarding" : "involvedObject", packed->regarding, texts.regarding);
    put_reference(arena, event, "related", packed->related, texts.related);
    (packed->is_series ? put_series_fields : put_core_fields)(arena, event, packed, &texts);
    put_repeats(arena, event, packed, &texts);
    return call;
}

Call event_repetition(Arena *arena, const PackedEvent *packed)
{
    Texts texts = unpack(packed);
    Value *patch = value_new(arena, VALUE_MAP);
    put_repeats(arena, patch, packed, &texts);
    return call_about(arena, "PATCH", packed, &texts, patch);
}
