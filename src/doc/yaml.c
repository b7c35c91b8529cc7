#include "doc/yaml.h"

#include <math.h>
#include <yaml.h>

#include "doc/escapes.h"
#include "doc/hint.h"
#include "doc/number.h"
#include "doc/scalar.h"

#define CORE_TAG "tag:yaml.org,2002:"

enum { MOST_TAG_DIRECTIVES = 16 };

typedef struct {
    Splitter *splitter;
    Anchors *anchors;
    Builder *builder;
    YamlOddities *oddities;
    yaml_parser_t parser;
    yaml_event_t event;
    uint32_t first_line;
    size_t fed_since_event, flow_depth;
    bool marked_escapes, added_newline;
} Yaml;

/* Copies up to a line, or through its first backslash. out has room for a marker beyond length. */
static size_t feed_piece(Yaml *yaml, char *out, size_t length)
{
    Cursor *cursor = yaml->splitter->cursor;
    const char *backslash = memchr(cursor_text(cursor), '\\', length);
    if (backslash)
        length = backslash - cursor_text(cursor) + 1;
    cursor_peek(cursor, length + 1);
    memcpy(out, cursor_text(cursor), length);
    bool mark = backslash && escapes_need_marker(cursor_text(cursor) + length - 1);
    splitter_advance(yaml->splitter, length);
    yaml->marked_escapes |= mark;
    return mark ? (size_t)(g_stpcpy(out + length, ESCAPE_MARKER) - out) : length;
}

static int feed(void *context, unsigned char *buffer, size_t size, size_t *size_read)
{
    Yaml *yaml = context;
    /* libyaml compares each directive with all before it. */
    if (yaml->parser.tag_directives.top - yaml->parser.tag_directives.start > MOST_TAG_DIRECTIVES)
        return builder_fail(yaml->builder, yaml->builder->line, "%s", hint_for_line("%TAG"));
    size_t used = 0, room = size - sizeof ESCAPE_MARKER;
    for (size_t length; used < room && (length = splitter_peek(yaml->splitter, room - used));)
        used += feed_piece(yaml, (char *)buffer + used, length);
    /* kubectl ends the last line, which shows in a block scalar. */
    if (used == 0 && yaml->splitter->mid_line && !yaml->added_newline) {
        buffer[used++] = '\n';
        yaml->added_newline = true;
    }
    *size_read = used;
    yaml->anchors->written += used;
    yaml->fed_since_event += used;
    return yaml->fed_since_event <= MAX_OBJECT_SIZE || builder_fail_size(yaml->builder);
}

static uint32_t line_of(const Yaml *yaml, yaml_mark_t mark)
{
    return yaml->first_line + mark.line;
}

/* libyaml checks characters as it takes them in, ahead of the line that it is parsing. */
static bool fail_character(Yaml *yaml)
{
    const yaml_parser_t *parser = &yaml->parser;
    const char *unchecked = (const char *)parser->raw_buffer.pointer;
    uint32_t lines_ahead = cursor_count_lines(unchecked, parser->raw_buffer.last - parser->raw_buffer.pointer);
    return builder_fail(yaml->builder, yaml->splitter->cursor->line - lines_ahead,
                        "invalid YAML: the control character U+%04X is not allowed%s", (unsigned)parser->problem_value,
                        parser->problem_value == '\033' ? "; was this saved with a terminal's colours?" : "");
}

static bool fail_syntax(Yaml *yaml)
{
    const yaml_parser_t *parser = &yaml->parser;
    Cursor *cursor = yaml->splitter->cursor;
    if (parser->error == YAML_MEMORY_ERROR)
        g_error("out of memory");
    if (parser->error == YAML_READER_ERROR)
        return fail_character(yaml);

    /* A missing colon or quote comes to light only further on. */
    bool found_late =
        parser->context && (strstr(parser->context, "simple key") || strstr(parser->problem, "end of stream"));
    uint32_t line = line_of(yaml, found_late ? parser->context_mark : parser->problem_mark);
    line = MIN(line, MAX(yaml->builder->line, cursor->line - !yaml->splitter->mid_line));
    g_autofree char *first = cursor_copy_line(cursor, yaml->first_line);
    g_autofree char *last_good = cursor_copy_line(cursor, yaml->builder->line);
    g_autofree char *text = cursor_copy_line(cursor, line);
    const char *hint = hint_for_document(first);
    if (!hint && !hint_for_line(text))
        hint = hint_for_line(last_good);
    if (!hint)
        hint = hint_for_yaml(parser->problem, text);
    return builder_fail(yaml->builder, line, "invalid YAML: %s%s%s", parser->problem, hint ? "; " : "",
                        hint ? hint : "");
}

static bool parse_event(Yaml *yaml)
{
    yaml_event_delete(&yaml->event);
    yaml->fed_since_event = 0;
    return yaml_parser_parse(&yaml->parser, &yaml->event);
}

static bool next_event(Yaml *yaml)
{
    if (!parse_event(yaml))
        return fail_syntax(yaml);
    yaml->builder->line = line_of(yaml, yaml->event.start_mark);
    return true;
}

static bool fail(Yaml *yaml, const char *message)
{
    return builder_fail(yaml->builder, yaml->builder->line, "%s", message);
}

static bool resolve_scalar(Yaml *yaml, Value *value)
{
    const char *tag = (const char *)yaml->event.data.scalar.tag;
    bool plain = yaml->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (plain && yaml->flow_depth > 0 && strchr(value->text, '?'))
        return fail(yaml, "kubectl refuses a `?` in unquoted text inside [...] or {...}; quote the value");
    if (!tag && plain)
        scalar_resolve(value);
    if (!tag || !g_str_has_prefix(tag, CORE_TAG))
        return true;
    const char *type = tag + strlen(CORE_TAG);
    return scalar_resolve_as(yaml->builder->tree.arena, value, type) ||
           builder_fail(yaml->builder, value->line, "this value is not what its tag !!%s says", type);
}

static Value *read_scalar(Yaml *yaml)
{
    char *text = (char *)yaml->event.data.scalar.value;
    size_t length = yaml->event.data.scalar.length;
    if (yaml->marked_escapes && !escapes_unmark(text, &length)) {
        fail(yaml, "kubectl refuses the escape `\\/` in YAML; write `/`");
        return NULL;
    }
    Value *value = builder_string(yaml->builder, text, length);
    return value && resolve_scalar(yaml, value) ? value : NULL;
}

static Value *read_node(Yaml *yaml, bool needed_whole);

/* A node as JSON can hold it. Only a key may be infinite. */
static Value *read_value(Yaml *yaml)
{
    Value *value = read_node(yaml, false);
    if (!value_is(value, VALUE_FLOAT))
        return value;
    if (!isfinite(value->real)) {
        fail(yaml, "JSON has no .inf or .nan; quote the value if it is text");
        return NULL;
    }
    number_set_real(value, value->real);
    return value;
}

static bool is_merge_key(const yaml_event_t *event)
{
    if (event->type != YAML_SCALAR_EVENT || !g_str_equal((const char *)event->data.scalar.value, "<<"))
        return false;
    return event->data.scalar.plain_implicit || g_strcmp0((const char *)event->data.scalar.tag, CORE_TAG "merge") == 0;
}

static Value *reversed(Value *first)
{
    Value *last = NULL;
    for (Value *next; first; first = next) {
        next = first->next;
        first->next = last;
        last = first;
    }
    return last;
}

static bool read_merge(Yaml *yaml)
{
    if (!next_event(yaml))
        return false;
    bool several = yaml->event.type == YAML_SEQUENCE_START_EVENT;
    Value *value = read_node(yaml, true);
    if (!value)
        return false;
    /* Of several maps the first wins, so it goes in last. */
    for (Value *source = several ? reversed(value->first) : value; source; source = source->next) {
        if (source->type != VALUE_MAP)
            return fail(yaml, "`<<` merges a map, or a list of maps");
        builder_merge(yaml->builder, source);
    }
    return true;
}

static bool starts_with_odd_space(const char *key)
{
    gunichar c = (guchar)key[0] < 0x80 ? 0 : g_utf8_get_char(key);
    return c && (g_unichar_isspace(c) || c == 0x200B || c == 0xFEFF);
}

static bool read_key(Yaml *yaml)
{
    Builder *builder = yaml->builder;
    if (yaml->event.type == YAML_MAPPING_START_EVENT && yaml->flow_depth > 0)
        return builder_fail(builder, builder->line, "a map cannot be a key; %s", hint_for_line("{{"));
    bool simple = yaml->event.type == YAML_SCALAR_EVENT || yaml->event.type == YAML_ALIAS_EVENT;
    size_t size = builder->tree.size;
    const Value *value = simple ? read_node(yaml, true) : NULL;
    const char *key = value ? scalar_key(builder->tree.arena, value) : NULL;
    if (!key)
        return fail(yaml, "a key cannot be null, a list or a map; quote it if it is text");
    size_t length = strlen(key);
    if (value->type == VALUE_STRING && length < value->length)
        return fail(yaml, "a key cannot hold a NUL character");
    if (!yaml->oddities->odd_space_line && starts_with_odd_space(key))
        yaml->oddities->odd_space_line = builder->line;
    if (value->type == VALUE_STRING)
        builder->tree.size = size; /* As in JSON, a key weighs only its text. */
    return builder_key(builder, key, length);
}

static bool read_member(Yaml *yaml)
{
    if (is_merge_key(&yaml->event))
        return read_merge(yaml);
    return read_key(yaml) && next_event(yaml) && builder_add(yaml->builder, read_value(yaml));
}

static Value *read_collection(Yaml *yaml, bool needed_whole)
{
    const yaml_event_t *event = &yaml->event;
    bool is_map = event->type == YAML_MAPPING_START_EVENT;
    bool is_flow = is_map ? event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE
                          : event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
    if (!builder_open(yaml->builder, is_map ? VALUE_MAP : VALUE_LIST, needed_whole))
        return NULL;
    yaml->flow_depth += is_flow;
    while (next_event(yaml)) {
        if (event->type == YAML_MAPPING_END_EVENT || event->type == YAML_SEQUENCE_END_EVENT) {
            yaml->flow_depth -= is_flow;
            return builder_close(yaml->builder);
        }
        if (!(is_map ? read_member(yaml) : builder_add(yaml->builder, read_value(yaml))))
            break;
    }
    return NULL;
}

static const char *anchor_of(const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_ALIAS_EVENT:
        return (const char *)event->data.alias.anchor;
    case YAML_SCALAR_EVENT:
        return (const char *)event->data.scalar.anchor;
    case YAML_MAPPING_START_EVENT:
        return (const char *)event->data.mapping_start.anchor;
    default:
        return (const char *)event->data.sequence_start.anchor;
    }
}

/* The node that the current event starts. */
static Value *read_node(Yaml *yaml, bool needed_whole)
{
    const char *name = anchor_of(&yaml->event);
    if (yaml->event.type == YAML_ALIAS_EVENT)
        return anchors_expand(yaml->anchors, name, yaml->builder);
    Anchor *anchor = name ? anchors_declare(yaml->anchors, name) : NULL;
    Value *value =
        yaml->event.type == YAML_SCALAR_EVENT ? read_scalar(yaml) : read_collection(yaml, needed_whole || anchor);
    return value && (!anchor || anchors_define(yaml->anchors, anchor, value, yaml->builder)) ? value : NULL;
}

/* kubectl stops at the end of the first document, even if what follows is not YAML. */
static void look_past_the_end(Yaml *yaml)
{
    YamlOddities *oddities = yaml->oddities;
    oddities->ignored_because = yaml->event.data.document_end.implicit
                                    ? "the object before it is complete; look for a missing `---` or wrong indentation"
                                    : "the `...` before it ends the document";
    if (!parse_event(yaml)) {
        oddities->ignored_line = MAX(line_of(yaml, yaml->parser.problem_mark), yaml->builder->line);
    } else if (yaml->event.type != YAML_STREAM_END_EVENT) {
        oddities->ignored_line = line_of(yaml, yaml->event.start_mark);
        oddities->ignored_because = "to kubectl a `---` counts only after LF or CRLF; convert the line ends";
    }
}

static void read_document(Yaml *yaml)
{
    do {
        if (!next_event(yaml) || yaml->event.type == YAML_STREAM_END_EVENT)
            return;
    } while (yaml->event.type == YAML_STREAM_START_EVENT || yaml->event.type == YAML_DOCUMENT_START_EVENT);
    if (builder_add(yaml->builder, read_value(yaml)) && next_event(yaml))
        look_past_the_end(yaml);
}

bool yaml_read(Splitter *splitter, Anchors *anchors, Builder *builder, YamlOddities *oddities)
{
    Yaml yaml = {splitter, anchors, builder, oddities, .first_line = splitter->cursor->line};
    *oddities = (YamlOddities){0};
    builder->line = yaml.first_line;
    if (!yaml_parser_initialize(&yaml.parser))
        g_error("out of memory");
    yaml_parser_set_input(&yaml.parser, feed, &yaml);
    read_document(&yaml);
    yaml_event_delete(&yaml.event);
    yaml_parser_delete(&yaml.parser);
    anchors_forget(anchors);
    return !builder->failure.message;
}
