#include "agent/setup/environment.h"

#include "agent/lacks.h"
#include "agent/setup/downward.h"
#include "agent/setup/messages.h"
#include "base/base64.h"

Environment *environment_new(Arena *arena)
{
    Environment *environment = arena_new(arena, Environment, 1);
    environment->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    arena_defer(arena, (GDestroyNotify)g_hash_table_unref, environment->by_name);
    return environment;
}

void environment_set(Environment *environment, Arena *arena, const char *name, const char *value)
{
    Runtime__V1__KeyValue *variable = g_hash_table_lookup(environment->by_name, name);
    if (!variable) {
        variable = message_pair(arena, name, value);
        g_hash_table_insert(environment->by_name, variable->key, variable);
        span_append(arena, environment->in_order, variable);
    }
    variable->value = (char *)value;
}

char *environment_expand(const Environment *environment, Arena *arena, const char *text, const char **missing)
{
    GString *out = g_string_new(NULL);
    while (*text) {
        const char *end = text[0] == '$' && text[1] == '(' ? strchr(text, ')') : NULL;
        if (!end) {
            g_string_append_c(out, *text);
            text += text[0] == '$' && text[1] == '$' ? 2 : 1;
            continue;
        }
        const char *name = arena_strndup(arena, text + 2, (size_t)(end - text - 2));
        const Runtime__V1__KeyValue *variable = g_hash_table_lookup(environment->by_name, name);
        if (variable)
            g_string_append(out, variable->value);
        else
            g_string_append_len(out, text, end + 1 - text);
        if (missing && (!variable || !*variable->value))
            *missing = name;
        text = end + 1;
    }
    return arena_adopt(arena, g_string_free(out, false));
}

static const char *variable_name(Arena *arena, const char *name)
{
    return g_strdelimit(arena_adopt(arena, g_ascii_strup(name, -1)), "-", '_');
}

/* The variables that Docker's links once set. */
static void link_port(Environment *environment, Arena *arena, const char *service, const char *ip, const Value *port,
                      bool is_first)
{
    const char *protocol = *value_text_at(port, "protocol") ? value_text_at(port, "protocol") : "TCP";
    const char *scheme = arena_adopt(arena, g_ascii_strdown(protocol, -1));
    const char *number = arena_printf(arena, "%d", (int)value_int(value_get(port, "port"), 0));
    const char *url = arena_printf(arena, strchr(ip, ':') ? "%s://[%s]:%s" : "%s://%s:%s", scheme, ip, number);
    const char *stem = arena_printf(arena, "%s_PORT_%s_%s", service, number, protocol);
    const char *name = variable_name(arena, value_text_at(port, "name"));
    if (is_first) {
        environment_set(environment, arena, arena_printf(arena, "%s_SERVICE_PORT", service), number);
        environment_set(environment, arena, arena_printf(arena, "%s_PORT", service), url);
    }
    if (*name)
        environment_set(environment, arena, arena_printf(arena, "%s_SERVICE_PORT_%s", service, name), number);
    environment_set(environment, arena, stem, url);
    environment_set(environment, arena, arena_printf(arena, "%s_PROTO", stem), scheme);
    environment_set(environment, arena, arena_printf(arena, "%s_PORT", stem), number);
    environment_set(environment, arena, arena_printf(arena, "%s_ADDR", stem), ip);
}

void environment_link(Environment *environment, Arena *arena, const Value *service)
{
    const char *ip = value_text_at(service, "spec.clusterIP");
    if (!*ip || g_str_equal(ip, "None"))
        return;
    const char *name = variable_name(arena, value_text_at(service, "metadata.name"));
    const Value *ports = value_at(service, "spec.ports");
    environment_set(environment, arena, arena_printf(arena, "%s_SERVICE_HOST", name), ip);
    VALUE_EACH (port, ports)
        link_port(environment, arena, name, ip, port, port == ports->first);
}

static bool set_from_entry(Environment *environment, Arena *arena, const char *name, const Value *entry, bool is_secret,
                           GError **error)
{
    Bytes bytes = is_secret                       ? base64_decode(arena, value_text(entry))
                  : value_is(entry, VALUE_STRING) ? (Bytes){entry->text, entry->length}
                                                  : bytes_of_text("");
    if (strlen(bytes.data) != bytes.size)
        return error_set(error, BERTH_ERROR_INPUT, "the value of the variable %s has a NUL byte", name);
    /* The runtime passes it on as JSON, which would replace such bytes. */
    if (!g_utf8_validate(bytes.data, -1, NULL))
        return error_set(error, BERTH_ERROR_INPUT, "the value of the variable %s is not UTF-8", name);
    environment_set(environment, arena, name, bytes.data);
    return true;
}

static bool import_all(Environment *environment, const Subject *pod, const Value *source, GError **error)
{
    bool is_secret = value_get(source, "secretRef");
    const Value *object;
    if (!subject_look_up(pod, is_secret, value_get(source, is_secret ? "secretRef" : "configMapRef"), &object, error))
        return false;
    VALUE_EACH (entry, value_get(object, "data")) {
        const char *name = arena_printf(pod->arena, "%s%s", value_text_at(source, "prefix"), entry->key);
        if (!set_from_entry(environment, pod->arena, name, entry, is_secret, error))
            return false;
    }
    return true;
}

static bool import_key(Environment *environment, const Subject *pod, const char *name, const Value *reference,
                       bool is_secret, GError **error)
{
    const Value *object;
    if (!subject_look_up(pod, is_secret, reference, &object, error))
        return false;
    const char *key = value_text_at(reference, "key");
    const Value *entry = value_member(value_get(object, "data"), key);
    if (entry)
        return set_from_entry(environment, pod->arena, name, entry, is_secret, error);
    return value_bool(value_get(reference, "optional"), false) ||
           error_set(error, BERTH_ERROR_INPUT, "%s",
                     lack_of_key_for_variable(pod->arena, is_secret, pod->namespace, reference_name(reference), key));
}

static bool define(Environment *environment, const Subject *pod, const Value *container, const Value *variable,
                   GError **error)
{
    const char *name = value_text_at(variable, "name"), *value = value_text_at(variable, "value");
    const Value *source = *value ? NULL : value_get(variable, "valueFrom");
    if (value_get(source, "configMapKeyRef"))
        return import_key(environment, pod, name, value_get(source, "configMapKeyRef"), false, error);
    if (value_get(source, "secretKeyRef"))
        return import_key(environment, pod, name, value_get(source, "secretKeyRef"), true, error);
    value = source ? downward_text(pod, container, source, error)
                   : environment_expand(environment, pod->arena, value, NULL);
    if (value)
        environment_set(environment, pod->arena, name, value);
    return value;
}

bool environment_fill(Environment *environment, const Subject *pod, const Value *container, GError **error)
{
    VALUE_EACH (source, value_get(container, "envFrom")) {
        if (!import_all(environment, pod, source, error))
            return false;
    }
    VALUE_EACH (variable, value_get(container, "env")) {
        if (!define(environment, pod, container, variable, error))
            return false;
    }
    return true;
}
