#include "server/status.h"

#include "api/names.h"
#include "net/log.h"

enum { MOST_CAUSES = 100 };

static const struct {
    int code;
    const char *word;
} reasons[] = {
    [REASON_BAD_REQUEST] = {400, "BadRequest"},
    [REASON_UNAUTHORIZED] = {401, "Unauthorized"},
    [REASON_FORBIDDEN] = {403, "Forbidden"},
    [REASON_NOT_FOUND] = {404, "NotFound"},
    [REASON_METHOD_NOT_ALLOWED] = {405, "MethodNotAllowed"},
    [REASON_NOT_ACCEPTABLE] = {406, "NotAcceptable"},
    [REASON_ALREADY_EXISTS] = {409, "AlreadyExists"},
    [REASON_CONFLICT] = {409, "Conflict"},
    [REASON_EXPIRED] = {410, "Expired"},
    [REASON_TOO_LARGE] = {413, "RequestEntityTooLarge"},
    [REASON_UNSUPPORTED_MEDIA_TYPE] = {415, "UnsupportedMediaType"},
    [REASON_INVALID] = {422, "Invalid"},
    [REASON_TOO_MANY_REQUESTS] = {429, "TooManyRequests"},
    [REASON_INTERNAL_ERROR] = {500, "InternalError"},
    [REASON_UNKNOWN] = {500},
    [REASON_NOT_IMPLEMENTED] = {501, "NotImplemented"},
    [REASON_UNAVAILABLE] = {503, "ServiceUnavailable"},
    [REASON_TIMEOUT] = {504, "Timeout"},
};

static const struct {
    const char *cause, *heading;
    bool shows_value;
} fault_classes[] = {
    [FAULT_INVALID] = {"FieldValueInvalid", "Invalid value", true},
    [FAULT_REQUIRED] = {"FieldValueRequired", "Required value"},
    [FAULT_FORBIDDEN] = {"FieldValueForbidden", "Forbidden"},
    [FAULT_UNSUPPORTED] = {"FieldValueNotSupported", "Unsupported value", true},
    [FAULT_DUPLICATE] = {"FieldValueDuplicate", "Duplicate value", true},
    [FAULT_MISSING] = {"FieldValueNotFound", "Not found", true},
    [FAULT_FROZEN] = {"FieldValueForbidden", "Forbidden"},
};

static Value *new_status(Arena *arena, const char *outcome)
{
    Value *status = value_new(arena, VALUE_MAP);
    value_set_text(arena, status, "kind", "Status");
    value_set_text(arena, status, "apiVersion", "v1");
    value_ensure(arena, status, "metadata", VALUE_MAP);
    value_set_text(arena, status, "status", outcome);
    return status;
}

Value *status_failure(Arena *arena, Reason reason, const char *message)
{
    Value *status = new_status(arena, "Failure");
    value_set_text(arena, status, "message", message);
    if (reasons[reason].word)
        value_set_text(arena, status, "reason", reasons[reason].word);
    value_set_int(arena, status, "code", reasons[reason].code);
    return status;
}

Value *call_succeed(Call *call, int code)
{
    call_answer_value(call, code, new_status(call->scratch, "Success"));
    if (code != 200)
        value_set_int(call->scratch, call->answer, "code", code);
    return call->answer;
}

bool call_refuse(Call *call, Reason reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(call->scratch, format, arguments);
    va_end(arguments);
    call_answer_value(call, reasons[reason].code, status_failure(call->scratch, reason, message));
    return false;
}

static Value *details_of(const Call *call)
{
    return value_ensure(call->scratch, call->answer, "details", VALUE_MAP);
}

static void put_unless_empty(Arena *arena, Value *map, const char *key, const char *text)
{
    if (*text)
        value_set_text(arena, map, key, arena_strdup(arena, text));
}

void call_name_subject(Call *call, const char *group, const char *kind, const char *name)
{
    put_unless_empty(call->scratch, details_of(call), "name", name);
    put_unless_empty(call->scratch, details_of(call), "group", group);
    put_unless_empty(call->scratch, details_of(call), "kind", kind);
}

void call_add_cause(Call *call, const char *reason, const char *message, const char *field)
{
    Arena *arena = call->scratch;
    Value *cause =
        value_append(value_ensure(arena, details_of(call), "causes", VALUE_LIST), value_new(arena, VALUE_MAP));
    put_unless_empty(arena, cause, "reason", reason);
    put_unless_empty(arena, cause, "message", message);
    put_unless_empty(arena, cause, "field", field);
}

void call_retry_after(Call *call, int seconds)
{
    value_set_int(call->scratch, details_of(call), "retryAfterSeconds", seconds);
    if (call->exchange)
        exchange_add_header(call->exchange, "Retry-After", LOG_NUMBER(seconds));
}

static const char *qualified(Arena *arena, const char *word, const char *group)
{
    return *group ? arena_printf(arena, "%s.%s", word, group) : word;
}

bool call_refuse_missing(Call *call, const Resource *resource, const char *name)
{
    call_refuse(call, REASON_NOT_FOUND, "%s \"%s\" not found", resource_full_name(call->scratch, resource), name);
    call_name_subject(call, resource->group, resource->plural, name);
    return false;
}

bool call_refuse_forbidden(Call *call, const char *name, const char *why)
{
    const Resource *resource = call->route.resource;
    call_refuse(call, REASON_FORBIDDEN, "%s%s is forbidden: %s", resource_full_name(call->scratch, resource),
                *name ? arena_printf(call->scratch, " \"%s\"", name) : "", why);
    call_name_subject(call, resource->group, resource->plural, name);
    return false;
}

bool call_refuse_conflict_as(Call *call, const char *subject, const char *name, const char *why)
{
    const char *group = call->route.resource->group;
    call_refuse(call, REASON_CONFLICT, "Operation cannot be fulfilled on %s \"%s\": %s",
                qualified(call->scratch, subject, group), name, why);
    call_name_subject(call, group, subject, name);
    return false;
}

bool call_refuse_conflict(Call *call, const char *why)
{
    return call_refuse_conflict_as(call, call->route.resource->plural, call->route.name, why);
}

bool call_refuse_path(Call *call)
{
    call_refuse(call, REASON_NOT_FOUND, "the server could not find the requested resource");
    details_of(call);
    return false;
}

bool call_refuse_method(Call *call)
{
    call_refuse(call, REASON_METHOD_NOT_ALLOWED, "the server does not allow this method on the requested resource");
    details_of(call);
    return false;
}

static const char *describe(Arena *arena, const Fault *fault)
{
    g_autoptr(GString) text = g_string_new(fault_classes[fault->class].heading);
    const char *detail = fault->detail ? fault->detail : fault->message;
    if (fault->value && fault_classes[fault->class].shows_value)
        g_string_append_printf(text, ": %s", fault->value);
    if (*detail)
        g_string_append_printf(text, ": %s", detail);
    if (fault->class == FAULT_FROZEN)
        g_string_append_printf(text, "; this changes %s", fault->field);
    return arena_strdup(arena, text->str);
}

static const char *place_of(const Fault *fault)
{
    return fault->class == FAULT_FROZEN ? "spec" : fault->field;
}

/* One message, or several in brackets. */
static const char *aggregate(Arena *arena, FaultList faults, bool with_fields)
{
    g_autoptr(GString) text = g_string_new(NULL);
    SPAN_EACH (fault, faults) {
        g_string_append(text, text->len ? ", " : "");
        if (with_fields)
            g_string_append_printf(text, "%s: %s", place_of(fault), describe(arena, fault));
        else
            g_string_append(text, fault->message);
    }
    return arena_printf(arena, faults.n > 1 ? "[%s]" : "%s", text->str);
}

static FaultList first_errors(const Faults *faults)
{
    return (FaultList){faults->errors.items, MIN(faults->errors.n, MOST_CAUSES)};
}

bool call_refuse_invalid(Call *call, const char *group, const char *kind, const char *name, const Faults *faults)
{
    Arena *arena = call->scratch;
    FaultList errors = first_errors(faults);
    call_refuse(call, REASON_INVALID, "%s \"%s\" is invalid: %s", qualified(arena, kind, group), name,
                aggregate(arena, errors, true));
    call_name_subject(call, group, kind, name);
    SPAN_EACH (fault, errors)
        call_add_cause(call, fault_classes[fault->class].cause, describe(arena, fault), place_of(fault));
    return false;
}

bool call_refuse_option(Call *call, const char *options, const char *parameter, FaultClass class, const char *why)
{
    const char *given = target_parameter(&call->target, parameter);
    Fault fault = {.field = parameter,
                   .message = why,
                   .class = class,
                   .value = given ? arena_printf(call->scratch, "\"%s\"", given) : NULL};
    return call_refuse_invalid(call, "meta.k8s.io", options, "", &(Faults){.errors = {&fault, 1}});
}

bool call_heed_faults(Call *call, const Request *request, const char *name)
{
    const Resource *resource = call->collection->resource;
    SPAN_EACH (warning, request->faults->warnings)
        call_warn(call, "%s (%s)", warning->message, warning->field);
    if (request->refusals && request->refusals->errors.n > 0)
        return call_refuse_forbidden(call, name, aggregate(call->scratch, first_errors(request->refusals), false));
    return request->faults->errors.n == 0 ||
           call_refuse_invalid(call, resource->group, resource->kind, name, request->faults);
}
