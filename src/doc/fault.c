#include "doc/fault.h"

#include "doc/writer.h"

enum { LONGEST_VALUE = 256, VALUE_COST = 16 };

static bool fits(const Value *value, ptrdiff_t *room)
{
    *room -= VALUE_COST + (value->type == VALUE_STRING ? (ptrdiff_t)value->length : 0);
    VALUE_EACH (child, value) {
        if (*room < 0 || !fits(child, room))
            return false;
    }
    return *room >= 0;
}

static const char *describe_value(Arena *arena, const Value *value)
{
    if (!value || !fits(value, &(ptrdiff_t){LONGEST_VALUE}))
        return NULL;
    g_autoptr(GString) json = g_string_new(NULL);
    writer_json(json, value, JSON_COMPACT);
    return arena_strdup(arena, json->str);
}

static const char *describe_object(Faults *faults)
{
    if (!faults->kind)
        return "";
    if (!faults->name || !*faults->name)
        return arena_strdup(&faults->arena, faults->kind);
    if (!faults->namespace || !*faults->namespace)
        return arena_printf(&faults->arena, "%s %s", faults->kind, faults->name);
    return arena_printf(&faults->arena, "%s %s/%s", faults->kind, faults->namespace, faults->name);
}

G_GNUC_PRINTF(5, 0)
static void add(Faults *faults, FaultList *list, const Field *field, uint32_t line, const char *format,
                va_list arguments)
{
    Arena *arena = &faults->arena;
    Fault fault = {
        .file = faults->file ? arena_strdup(arena, faults->file) : "",
        .line = line,
        .object = describe_object(faults),
        .field = field_path(arena, field),
        .message = arena_vprintf(arena, format, arguments),
        .value = describe_value(arena, field ? field->value : NULL),
    };
    span_append(arena, *list, fault);
}

void fault_error(Faults *faults, const Field *field, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(faults, &faults->errors, field, field_line(field), format, arguments);
    va_end(arguments);
}

void fault_warning(Faults *faults, const Field *field, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(faults, &faults->warnings, field, field_line(field), format, arguments);
    va_end(arguments);
}

void fault_classify(Faults *faults, FaultClass class, const char *detail)
{
    Fault *last = &faults->errors.items[faults->errors.n - 1];
    last->class = class;
    last->detail = detail ? arena_strdup(&faults->arena, detail) : NULL;
}

void fault_error_at_line(Faults *faults, uint32_t line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(faults, &faults->errors, NULL, line, format, arguments);
    va_end(arguments);
}

void fault_warning_at_line(Faults *faults, uint32_t line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(faults, &faults->warnings, NULL, line, format, arguments);
    va_end(arguments);
}

void faults_clear(Faults *faults)
{
    arena_clear(&faults->arena);
    *faults = (Faults){0};
}
