#include "agent/setup/subject.h"

#include "agent/lacks.h"

Subject subject_of(Arena *arena, const Site *site, const Value *pod)
{
    Subject subject = {
        .arena = arena,
        .site = site,
        .metadata = value_get(pod, "metadata"),
        .spec = value_get(pod, "spec"),
        .namespace = value_text_at(pod, "metadata.namespace"),
        .name = value_text_at(pod, "metadata.name"),
        .uid = value_text_at(pod, "metadata.uid"),
        .ip = site->options.node_ip,
        .config_maps = value_new(arena, VALUE_MAP),
        .secrets = value_new(arena, VALUE_MAP),
    };
    VALUE_EACH (container, value_get(subject.spec, "initContainers"))
        span_append(arena, subject.containers, container);
    VALUE_EACH (container, value_get(subject.spec, "containers"))
        span_append(arena, subject.containers, container);
    return subject;
}

const Value *subject_container(const Subject *pod, const char *name)
{
    SPAN_EACH (container, pod->containers) {
        if (value_text_is(value_get(*container, "name"), name))
            return *container;
    }
    return NULL;
}

const char *subject_title(const Subject *pod)
{
    return arena_printf(pod->arena, "%s_%s(%s)", pod->name, pod->namespace, pod->uid);
}

void subject_warn(Subject *pod, const char *reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    span_append(pod->arena, pod->warnings, reason);
    span_append(pod->arena, pod->warnings, arena_vprintf(pod->arena, format, arguments));
    va_end(arguments);
}

const Value *subject_security(const Subject *pod, const Value *container, const char *key)
{
    const Value *own = value_get(value_get(container, "securityContext"), key);
    return own ? own : value_get(value_get(pod->spec, "securityContext"), key);
}

const char *reference_name(const Value *reference)
{
    return value_text_at(reference, value_get(reference, "secretName") ? "secretName" : "name");
}

bool subject_look_up(const Subject *pod, bool is_secret, const Value *reference, const Value **object, GError **error)
{
    const char *name = reference_name(reference);
    *object = value_get(is_secret ? pod->secrets : pod->config_maps, name);
    return *object || value_bool(value_get(reference, "optional"), false) ||
           error_set(error, BERTH_ERROR_INPUT, "%s", lack_of_object(pod->arena, is_secret, name));
}
