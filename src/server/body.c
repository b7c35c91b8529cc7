#include "server/body.h"

#include "doc/decode.h"
#include "doc/input_limits.h"
#include "doc/protobuf.h"
#include "doc/wire_json.h"
#include "registry/fields/fields.h"
#include "server/status.h"

/* Well within what the reader takes, also inside a list or a table. */
enum { DEEPEST = MAX_NESTING / 2, HEAVIEST = MAX_OBJECT_SIZE / 2, WIDEST = 20000, MOST_STRICT_ERRORS = 100 };

BodyType body_type(const Route *route)
{
    const Subresource *part = route->subresource;
    return part ? (BodyType){part->api_version, part->kind, part->message}
                : (BodyType){route->resource->api_version, route->resource->kind, route->resource->message};
}

const char *body_media_type(const Call *call)
{
    const char *header = call_header(call, "Content-Type");
    if (!header || !*header)
        return "application/json";
    return g_strstrip(arena_strndup(call->scratch, header, strcspn(header, ";")));
}

static const char *find_excess(const Value *value, size_t depth, size_t *weight)
{
    *weight += VALUE_WEIGHT + (value->key ? strlen(value->key) : 0) + (value->type == VALUE_STRING ? value->length : 0);
    if (depth > DEEPEST)
        return "is nested too deeply";
    size_t width = 0;
    VALUE_EACH (child, value) {
        const char *excess =
            ++width > WIDEST ? "has too many items in one list or map" : find_excess(child, depth + 1, weight);
        if (excess)
            return excess;
    }
    return *weight > HEAVIEST ? "is too large" : NULL;
}

bool body_check_size(Call *call, const Value *value)
{
    const char *excess = find_excess(value, 0, &(size_t){0});
    return !excess || call_refuse(call, REASON_TOO_LARGE, "the object %s", excess);
}

Value *body_parse(Call *call, bool must_be_json, Keys *repeated)
{
    Bytes body = call->exchange->request.body;
    if (body.size > 0 && memchr(body.data, '\0', body.size)) {
        call_refuse(call, REASON_BAD_REQUEST, "cannot read the body: it holds a NUL byte");
        return NULL;
    }
    g_autoptr(GError) error = NULL;
    /* This process repeats no key, and needs no hint. */
    Value *value = must_be_json && !call->exchange->peer
                       ? wire_json_read(call->scratch, body, WIRE_WHOLE, &error)
                       : reader_parse_body(call->scratch, body.size ? body.data : "", must_be_json, repeated, &error);
    if (!value)
        call_refuse(call, REASON_BAD_REQUEST, "cannot read the body: %s", error->message);
    return value && body_check_size(call, value) ? value : NULL;
}

static bool refuse_undecodable(Call *call, BodyType type, BodyOrigin origin, const char *why)
{
    if (origin == BODY_PATCHED) {
        Fault fault = {.field = "patch", .message = why};
        return call_refuse_invalid(call, "", "", "", &(Faults){.errors = {&fault, 1}});
    }
    const char *slash = strchr(type.api_version, '/');
    return call_refuse(call, REASON_BAD_REQUEST, "%s in version \"%s\" cannot be handled as a %s: %s", type.kind,
                       slash ? slash + 1 : type.api_version, type.kind, why);
}

static bool check_kind(Call *call, BodyType type, Value *object)
{
    const char *kind = value_text_at(object, "kind"), *version = value_text_at(object, "apiVersion");
    if (*kind && !g_str_equal(kind, type.kind))
        return call_refuse(call, REASON_BAD_REQUEST, "%s in version \"%s\" cannot be handled as a %s", kind, version,
                           type.kind);
    /* These two are the same in every version. */
    bool has_any_version = g_str_equal(type.kind, "DeleteOptions") || g_str_equal(type.kind, "Eviction");
    if (*version && !g_str_equal(version, type.api_version) && !has_any_version)
        return call_refuse(call, REASON_BAD_REQUEST,
                           "the API version in the data (%s) does not match the expected API version (%s)", version,
                           type.api_version);
    value_set_text(call->scratch, object, "kind", type.kind);
    value_set_text(call->scratch, object, "apiVersion", type.api_version);
    return true;
}

static bool judge_strays(Call *call, BodyType type, BodyOrigin origin, Keys repeated, FaultList warnings)
{
    Keys strays = {0};
    SPAN_EACH (key, repeated)
        span_append(call->scratch, strays, arena_printf(call->scratch, "duplicate field \"%s\"", *key));
    SPAN_EACH (warning, warnings) {
        if (g_str_equal(warning->message, DECODE_UNKNOWN_FIELD))
            span_append(call->scratch, strays, arena_printf(call->scratch, "unknown field \"%s\"", warning->field));
    }
    const char *directive = call_parameter(call, "fieldValidation");
    if (strays.n == 0 || g_strcmp0(directive, "Ignore") == 0 || g_str_equal(type.kind, "DeleteOptions"))
        return true;
    strays.n = MIN(strays.n, MOST_STRICT_ERRORS);
    g_autoptr(GString) message = g_string_new("strict decoding error: ");
    bool is_strict = g_strcmp0(directive, "Strict") == 0;
    SPAN_EACH (stray, strays) {
        g_string_append_printf(message, "%s%s", stray == strays.items ? "" : ", ", *stray);
        if (!is_strict)
            call_warn(call, "%s", *stray);
    }
    return !is_strict || refuse_undecodable(call, type, origin, message->str);
}

bool body_decode(Call *call, BodyType type, Value *object, Keys repeated, BodyOrigin origin)
{
    if (!value_is(object, VALUE_MAP))
        return refuse_undecodable(call, type, origin, "it is not an object");
    if (!check_kind(call, type, object))
        return false;
    fields_note_reset(call->scratch, object);
    g_auto(Faults) faults = {0};
    if (decode_object(call->scratch, type.message, object, DECODE_DROP_UNKNOWN, &faults))
        return judge_strays(call, type, origin, repeated, faults.warnings);
    const Fault *first = faults.errors.items;
    return refuse_undecodable(call, type, origin,
                              arena_printf(call->scratch, "cannot unmarshal %s: %s", first->field, first->message));
}

static Value *read_protobuf(Call *call, BodyType type)
{
    g_autoptr(GError) error = NULL;
    Envelope envelope;
    Value *object = protobuf_open(call->scratch, call->exchange->request.body, &envelope, &error)
                        ? protobuf_decode(call->scratch, type.message, envelope.object, PROTOBUF_WHOLE, &error)
                        : NULL;
    if (!object) {
        call_refuse(call, REASON_BAD_REQUEST, "cannot read the body: %s", error->message);
        return NULL;
    }
    value_set_text(call->scratch, object, "kind", envelope.kind);
    value_set_text(call->scratch, object, "apiVersion", envelope.api_version);
    return body_check_size(call, object) ? object : NULL;
}

Value *body_read(Call *call, BodyType type)
{
    const char *media_type = body_media_type(call);
    bool is_json = g_str_equal(media_type, "application/json");
    Keys repeated = {0};
    Value *object = NULL;
    if (!call->exchange)
        object = value_copy(call->scratch, call->given);
    else if (is_json || g_str_equal(media_type, "application/yaml"))
        object = body_parse(call, is_json, &repeated);
    else if (g_str_equal(media_type, PROTOBUF_MEDIA_TYPE))
        object = read_protobuf(call, type);
    else
        call_refuse(call, REASON_UNSUPPORTED_MEDIA_TYPE,
                    "the body of the request was in an unknown format - accepted media types include: "
                    "application/json, application/yaml, " PROTOBUF_MEDIA_TYPE);
    return object && body_decode(call, type, object, repeated, BODY_OBJECT) ? object : NULL;
}

static bool is_exactly(const Value *text, const char *wanted)
{
    return value_text_is(text, wanted) && (!text || text->length == strlen(wanted));
}

bool body_check_identity(Call *call, Value *object)
{
    const Route *route = &call->route;
    Value *metadata = value_ensure(call->scratch, object, "metadata", VALUE_MAP);
    const Value *namespace = value_get(metadata, "namespace"), *name = value_get(metadata, "name");
    if (*route->name && !name)
        return call_refuse(call, REASON_BAD_REQUEST,
                           "the name of the object (%s based on URL) was undeterminable: name must be provided",
                           route->name);
    if (*route->name && !is_exactly(name, route->name))
        return call_refuse(call, REASON_BAD_REQUEST,
                           "the name of the object (%s) does not match the name on the URL (%s)", value_text(name),
                           route->name);
    if (!route->resource->namespaced)
        value_remove(metadata, "namespace");
    else if (!namespace)
        value_set_text(call->scratch, metadata, "namespace", route->namespace);
    else if (!is_exactly(namespace, route->namespace))
        return call_refuse(call, REASON_BAD_REQUEST,
                           "the namespace of the provided object does not match the namespace sent on the request");
    return true;
}
