#include "runner/scheduling/messages.h"

#include "control/documents.h"

Call message_call(const char *method, const Object *object, const char *subresource, const Value *body)
{
    return (Call){.method = method,
                  .resource = kind_resource(object->kind),
                  .namespace = object->namespace,
                  .name = object->name,
                  .subresource = subresource,
                  .body = body,
                  .ignores_object = true};
}

Value *message_for_version(Arena *arena, const Object *object)
{
    Value *body = value_new(arena, VALUE_MAP), *metadata = document_map(arena, body, "metadata");
    if (object->version)
        value_set_text(arena, metadata, "resourceVersion", arena_printf(arena, "%" G_GINT64_FORMAT, object->version));
    return body;
}

Value *message_add_condition(Arena *arena, Value *patch, const Pod *pod, const char *type, const char *status)
{
    Value *conditions = value_ensure(arena, document_map(arena, patch, "status"), "conditions", VALUE_LIST);
    Value *condition = value_append(conditions, value_new(arena, VALUE_MAP));
    value_set_text(arena, condition, "type", type);
    value_set_text(arena, condition, "status", status);
    if (pod->meta.generation)
        value_set_int(arena, condition, "observedGeneration", pod->meta.generation);
    return condition;
}

Regarding message_regarding(const Pod *pod)
{
    return (Regarding){kind_resource(KIND_POD), pod->meta.namespace, pod->meta.name, pod->meta.uid};
}

Event message_event(const Pod *pod, const char *action, const char *reason, const char *note)
{
    return (Event){.regarding = message_regarding(pod),
                   .source = pod->spec->scheduler_name,
                   .action = action,
                   .reason = reason,
                   .note = note};
}
