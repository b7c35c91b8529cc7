#include "agent/setup/downward.h"

/* As Go's %q. */
static void append_quoted(GString *out, const Value *value)
{
    static const char special[] = "\a\b\f\n\r\t\v\"\\", letters[] = "abfnrtv\"\\";
    g_string_append_c(out, '"');
    for (const char *at = value->text, *end = at + value->length; at < end;) {
        gunichar c = g_utf8_get_char_validated(at, end - at);
        bool is_byte = !g_unichar_validate(c);
        const char *escape = *at ? strchr(special, *at) : NULL;
        if (escape)
            g_string_append_printf(out, "\\%c", letters[escape - special]);
        else if (is_byte || c < ' ' || c == 0x7f)
            g_string_append_printf(out, "\\x%02x", (uint8_t)*at);
        else if (c == ' ' ||
                 (g_unichar_isgraph(c) && !g_unichar_isspace(c) && g_unichar_type(c) != G_UNICODE_PRIVATE_USE))
            g_string_append_unichar(out, c);
        else
            g_string_append_printf(out, c < 0x10000 ? "\\u%04x" : "\\U%08x", c);
        at = is_byte ? at + 1 : g_utf8_next_char(at);
    }
    g_string_append_c(out, '"');
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp((*(const Value *const *)a)->key, (*(const Value *const *)b)->key);
}

static const char *format_map(Arena *arena, const Value *map)
{
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    VALUE_EACH (member, map) {
        if (value_is(member, VALUE_STRING))
            g_ptr_array_add(members, member);
    }
    g_ptr_array_sort(members, compare_keys);
    GString *out = g_string_new(NULL);
    for (size_t i = 0; i < members->len; i++) {
        const Value *member = members->pdata[i];
        g_string_append_printf(out, "%s%s=", i ? "\n" : "", member->key);
        append_quoted(out, member);
    }
    return arena_adopt(arena, g_string_free(out, false));
}

static const char *read_field(const Subject *pod, const char *path, GError **error)
{
    const char *subscript = strstr(path, "['");
    if (g_str_has_prefix(path, "metadata.")) {
        const char *name = path + strlen("metadata.");
        if (subscript && strlen(subscript) >= strlen("['']")) {
            const Value *map = value_get(pod->metadata, arena_strndup(pod->arena, name, (size_t)(subscript - name)));
            return value_text(value_get(map, arena_strndup(pod->arena, subscript + 2, strlen(subscript) - 4)));
        }
        const Value *member = value_get(pod->metadata, name);
        return value_is(member, VALUE_MAP) ? format_map(pod->arena, member) : value_text(member);
    }
    if (g_str_equal(path, "spec.nodeName") || g_str_equal(path, "spec.host"))
        return pod->site->options.node_name;
    if (g_str_equal(path, "spec.serviceAccountName"))
        return value_text_at(pod->spec, "serviceAccountName");
    if (g_str_equal(path, "status.hostIP") || g_str_equal(path, "status.hostIPs"))
        return pod->site->options.node_ip;
    if (g_str_equal(path, "status.podIP") || g_str_equal(path, "status.podIPs"))
        return pod->ip;
    error_set(error, BERTH_ERROR_INPUT, "unsupported fieldPath: %s", path);
    return NULL;
}

static int64_t amount_in(const Value *quantity, const char *resource)
{
    return (g_str_equal(resource, "cpu") ? quantity_millis : quantity_units)(quantity_of(quantity));
}

static const char *read_resource(const Subject *pod, const Value *container, const Value *selector, GError **error)
{
    const char *name = value_text_at(selector, "containerName"), *path = value_text_at(selector, "resource");
    const char *dot = strchr(path, '.');
    if (*name || !container)
        container = subject_container(pod, name);
    if (!container || !dot) {
        if (container)
            error_set(error, BERTH_ERROR_INPUT, "unsupported container resource : %s", path);
        else
            error_set(error, BERTH_ERROR_INPUT, "container %s not found", name);
        return NULL;
    }
    const char *resource = dot + 1;
    bool is_limit = g_str_has_prefix(path, "limits.");
    const Value *own = value_at(container, is_limit ? "resources.limits" : "resources.requests");
    int64_t amount = amount_in(value_get(own, resource), resource);
    if (!amount && is_limit && !g_str_has_prefix(resource, "hugepages-")) {
        amount = amount_in(value_get(value_at(pod->spec, "resources.limits"), resource), resource);
        amount = amount ? amount : amount_in(value_get(pod->site->allocatable, resource), resource);
    }
    int64_t divisor = amount_in(value_get(selector, "divisor"), resource);
    if (divisor <= 0)
        divisor = g_str_equal(resource, "cpu") ? 1000 : 1;
    return arena_printf(pod->arena, "%" G_GINT64_FORMAT, amount / divisor + (amount % divisor != 0));
}

const char *downward_text(const Subject *pod, const Value *container, const Value *source, GError **error)
{
    const Value *selector = value_get(source, "resourceFieldRef");
    return selector ? read_resource(pod, container, selector, error)
                    : read_field(pod, value_text_at(source, "fieldRef.fieldPath"), error);
}
