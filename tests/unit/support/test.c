#include "support/test.h"

#include "doc/reader.h"

static Value *G_GNUC_PRINTF(2, 0) parse(Arena *arena, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_autoptr(GError) error = NULL;
    Value *value = reader_parse(arena, text, &error);
    if (!value)
        fail_msg("%s in:\n%s", error->message, text);
    return value;
}

Value *test_value(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Value *value = parse(arena, format, arguments);
    va_end(arguments);
    return value;
}

const Object *test_object(const char *format, ...)
{
    g_auto(Arena) arena = {0};
    va_list arguments;
    va_start(arguments, format);
    const Value *document = parse(&arena, format, arguments);
    va_end(arguments);
    return object_new(kind_named(value_text_at(document, "kind")), document);
}
