#include "client/wire.h"

#include "doc/protobuf.h"
#include "doc/wire_json.h"

enum { LONGEST_PLAIN_MESSAGE = 200 };

static bool append_segment(GString *target, const char *text)
{
    if (!text || !*text)
        return true;
    g_string_append_c(target, '/');
    http_append_escaped(target, text);
    /* A server or proxy would read these as steps to another path, escaped or not. */
    return !g_str_equal(text, ".") && !g_str_equal(text, "..") && !strchr(text, '/');
}

static bool append_path(GString *target, const Call *call)
{
    const Resource *resource = call->resource;
    g_string_append(target, *resource->group ? "/apis/" : "/api/");
    g_string_append(target, resource->api_version);
    if (resource->namespaced && call->namespace && *call->namespace)
        g_string_append(target, "/namespaces");
    return append_segment(target, resource->namespaced ? call->namespace : NULL) &&
           append_segment(target, resource->plural) && append_segment(target, call->name) &&
           append_segment(target, call->subresource);
}

bool wire_append_target(GString *target, const Call *call)
{
    if (call->path)
        g_string_append(target, call->path);
    else if (!append_path(target, call))
        return false;
    bool has_query = call->query && *call->query;
    if (has_query)
        g_string_append(g_string_append_c(target, '?'), call->query);
    if (call->manager) {
        g_string_append(target, has_query ? "&fieldManager=" : "?fieldManager=");
        http_append_escaped(target, call->manager);
    }
    return true;
}

const char *wire_content_type(const Call *call)
{
    static const char *const patch_types[] = {
        [PATCH_STRATEGIC] = "application/strategic-merge-patch+json",
        [PATCH_MERGE] = "application/merge-patch+json",
        [PATCH_JSON] = "application/json-patch+json",
        [PATCH_APPLY] = "application/apply-patch+yaml",
    };
    return g_str_equal(call->method, "PATCH") ? patch_types[call->patch] : "application/json";
}

Value *wire_read_body(Arena *arena, Bytes body, bool is_protobuf, GError **error)
{
    if (!is_protobuf)
        return wire_json_read(arena, body, WIRE_WHOLE, error);
    return protobuf_read(arena, body, PROTOBUF_WHOLE, error);
}

static const char *usual_reason(int status)
{
    static const struct {
        int status;
        const char *reason;
    } reasons[] = {
        {400, "BadRequest"},
        {401, "Unauthorized"},
        {403, "Forbidden"},
        {404, "NotFound"},
        {405, "MethodNotAllowed"},
        {409, "Conflict"},
        {410, "Gone"},
        {422, "Invalid"},
        {429, "TooManyRequests"},
        {500, "InternalError"},
        {503, "ServiceUnavailable"},
        {504, "Timeout"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++) {
        if (reasons[i].status == status)
            return reasons[i].reason;
    }
    return "";
}

/* A proxy's answer is worth quoting only where it is one short line of text. */
static const char *plain_line(Arena *arena, const GString *body)
{
    if (!body || body->len > LONGEST_PLAIN_MESSAGE || strlen(body->str) < body->len)
        return "";
    char *line = g_strstrip(arena_strdup(arena, body->str));
    for (const char *c = line; *c; c++) {
        if (!g_ascii_isprint(*c) || *c == '<')
            return "";
    }
    return line;
}

void wire_read_failure(Answer *answer)
{
    Arena *arena = answer->arena;
    if (answer->body)
        answer->object = wire_read_body(arena, bytes_of_string(answer->body), answer->is_protobuf, NULL);
    answer->reason = value_text_at(answer->object, "reason");
    answer->message = value_text_at(answer->object, "message");
    if (!*answer->reason)
        answer->reason = usual_reason(answer->status);
    if (*answer->message)
        return;
    const char *line = plain_line(arena, answer->body);
    answer->message =
        arena_printf(arena, "the server answered with status %d%s%s", answer->status, *line ? ": " : "", line);
}

void wire_add_type(Arena *arena, Value *object, const Resource *resource)
{
    if (value_get(object, "kind"))
        return;
    value_set_text(arena, object, "apiVersion", resource->api_version);
    value_set_text(arena, object, "kind", resource->kind);
}

const char *wire_warning_text(Arena *arena, const char *header)
{
    const char *next = g_str_has_prefix(header, "299 ") ? strchr(header, '"') : NULL;
    if (!next)
        return NULL;
    char *text = arena_alloc(arena, strlen(next)), *end = text;
    for (next++; *next && *next != '"'; next++)
        *end++ = *next == '\\' && next[1] ? *++next : *next;
    return text;
}
