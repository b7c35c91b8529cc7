#include "doc/reader.h"

#include <yaml.h>

#include "base/error.h"
#include "doc/number.h"
#include "doc/scalar.h"

/* NULL at the end of a collection or of the stream, and on an error. */
static Value *next_value(yaml_parser_t *parser, Arena *arena)
{
    yaml_event_t event;
    if (!yaml_parser_parse(parser, &event))
        return NULL;
    Value *value = NULL;
    if (event.type == YAML_SCALAR_EVENT) {
        value = value_new_text(arena, arena_strdup(arena, (const char *)event.data.scalar.value));
        if (event.data.scalar.plain_implicit)
            scalar_resolve(value);
        if (value->type == VALUE_FLOAT)
            number_set_real(value, value->real);
    } else if (event.type == YAML_SEQUENCE_START_EVENT) {
        value = value_new(arena, VALUE_LIST);
        for (Value *item; (item = next_value(parser, arena));)
            value_append(value, item);
    } else if (event.type == YAML_MAPPING_START_EVENT) {
        value = value_new(arena, VALUE_MAP);
        for (Value *key, *member; (key = next_value(parser, arena)) && (member = next_value(parser, arena));)
            value_set(value, scalar_key(arena, key) ?: "", member)->line = key->line;
    } else if (event.type >= YAML_STREAM_START_EVENT && event.type <= YAML_DOCUMENT_END_EVENT) {
        return yaml_event_delete(&event), next_value(parser, arena);
    }
    if (value)
        value->line = event.start_mark.line + 1;
    yaml_event_delete(&event);
    return value;
}

static bool deliver(Value *object, Arena *arena, ObjectSink *sink, void *context)
{
    if (!value_get(object, "items"))
        return object->type == VALUE_NULL || sink(context, object, arena);
    VALUE_EACH (item, value_get(object, "items")) {
        if (!deliver(value_alias(arena, item), arena, sink, context))
            return false;
    }
    return true;
}

bool reader_read(ByteSource source, ObjectSink *sink, void *context, Faults *faults)
{
    g_autoptr(GString) text = g_string_new("");
    g_autoptr(GError) error = NULL;
    char buffer[4096];
    for (ssize_t n; (n = source.read(source.context, buffer, sizeof buffer, &error)) > 0;)
        g_string_append_len(text, buffer, n);
    g_auto(Arena) arena = {0};
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text->str, text->len);
    bool ok = true;
    for (Value *object; ok && (object = next_value(&parser, &arena)) && !parser.error;)
        ok = deliver(object, &arena, sink, context);
    if (error || parser.error) {
        fault_error_at_line(faults, parser.problem_mark.line + 1, "%s", error ? error->message : parser.problem);
        ok = false;
    }
    yaml_parser_delete(&parser);
    return ok;
}

Value *reader_parse(Arena *arena, const char *text, GError **error)
{
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
    Value *value = next_value(&parser, arena) ?: value_new(arena, VALUE_NULL);
    if (parser.error) {
        error_set(error, BERTH_ERROR_INPUT, "line %zu: %s", parser.problem_mark.line + 1, parser.problem);
        value = NULL;
    }
    yaml_parser_delete(&parser);
    return value;
}
