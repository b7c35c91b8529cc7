/* Chooses between JSON and YAML, and goes from one document to the next. */
#include "doc/reader.h"

#include <stdio.h>

#include "doc/hint.h"
#include "doc/json.h"
#include "doc/objects.h"
#include "doc/stencils.h"
#include "doc/yaml.h"

/* kubectl takes a text that starts with `{` for JSON. Until it has read this many values, it tries YAML on an error. */
enum { VALUES_THAT_PROVE_JSON = 2 };

enum { MOST_NAMED_DUPLICATES = 100 };

typedef struct {
    Cursor cursor;
    Builder builder;
    Objects objects;
    Faults *faults;
    Arena *arena;         /* For each document. */
    Failure json_failure; /* What to report if the document is not YAML either. */
    bool failed, gave_up;

    bool wants_one_value; /* In place of objects. */
    bool must_be_json;
    Tree tree;
} Reader;

static void fail(Reader *reader, uint32_t line, const char *message)
{
    /* An input that broke off has an error of its own, which is the cause of any other. */
    if (!reader->cursor.error && !reader->objects.stopped)
        fault_error_at_line(reader->faults, line, "%s", message);
    reader->failed = true;
}

static void fail_not_an_object(Reader *reader, const Value *root)
{
    g_autofree char *line = cursor_copy_line(&reader->cursor, root->line);
    const char *hint =
        root->type == VALUE_LIST ? "put its items in a `kind: List`, or `---` between them" : hint_for_document(line);
    if (!hint)
        hint = hint_for_line(line);
    g_autofree char *message =
        g_strdup_printf("this document is %s, not an object; %s", root->type == VALUE_LIST ? "a list" : "plain text",
                        hint ? hint : "a manifest has `apiVersion: ...` and `kind: ...`");
    fail(reader, root->line, message);
}

static void take_document(Reader *reader, const Tree *document)
{
    Value *root = document->root;
    if (!root || root->type == VALUE_NULL || reader->cursor.error)
        return;
    if (reader->wants_one_value && reader->tree.root)
        fail(reader, root->line, "a second document starts here, where only one is expected");
    else if (reader->wants_one_value)
        reader->tree = *document;
    else if (root->type != VALUE_MAP)
        fail_not_an_object(reader, root);
    else
        objects_add_document(&reader->objects, document);
}

static void begin_document(Reader *reader)
{
    if (!reader->wants_one_value)
        arena_reset(reader->arena);
    builder_begin(&reader->builder, reader->arena);
}

static void end_document(Reader *reader)
{
    const Builder *builder = &reader->builder;
    const Failure *failure = &builder->failure;
    bool in_a_list = builder->depth > 0 && builder->levels[1].value->type == VALUE_LIST;
    if (!failure->message)
        take_document(reader, &builder->tree);
    else if (failure->fatal && in_a_list && !reader->wants_one_value && builder->depth < MAX_NESTING)
        fail_not_an_object(reader, builder->levels[1].value); /* That says more than its size. */
    else if (reader->json_failure.message && !failure->fatal)
        fail(reader, reader->json_failure.line, reader->json_failure.message);
    else
        fail(reader, failure->line, failure->message);
    g_clear_pointer(&reader->json_failure.message, g_free);
    objects_end_document(&reader->objects);
    reader->gave_up = failure->fatal || reader->objects.stopped;
}

static size_t space_length(const char *text)
{
    size_t length = 0;
    while (text[length] == ' ' || text[length] == '\n' || text[length] == '\r' || text[length] == '\t')
        length++;
    return length;
}

/* How far it is to the next item, if that is a map; else 0. */
static size_t gap_before_item(Cursor *cursor)
{
    enum { USUAL_GAP = 64 };
    cursor_peek(cursor, USUAL_GAP);
    const char *text = cursor_text(cursor);
    size_t gap = space_length(text);
    if (text[gap++] != ',')
        return 0;
    gap += space_length(text + gap);
    return text[gap] == '{' ? gap : 0;
}

/* An AfterItem. */
static bool take_items_by_stencil(void *context)
{
    Reader *reader = context;
    Cursor *cursor = &reader->cursor;
    Builder *builder = &reader->builder;
    Filling filling;
    bool goes_on = true;
    for (size_t gap; goes_on && (gap = gap_before_item(cursor));) {
        if (!stencils_take(reader->objects.sinks.stencils, cursor, gap, &filling))
            break;
        builder->line = cursor->line;
        if (filling.form->says_what_it_is)
            goes_on = objects_add_filling(&reader->objects, &filling) || builder_stop(builder);
        else
            goes_on = builder_add(builder, form_fill(builder->tree.arena, &filling, &(Likeness){0}));
    }
    return goes_on;
}

/* Returns false if the document has to be parsed. */
static bool take_document_by_stencil(Reader *reader)
{
    Cursor *cursor = &reader->cursor;
    Objects *objects = &reader->objects;
    Filling filling;
    if (*cursor_text(cursor) != '{' || !stencils_take(objects->sinks.stencils, cursor, 0, &filling))
        return false;
    if (!filling.form->says_what_it_is)
        builder_add(&reader->builder, form_fill(reader->arena, &filling, &(Likeness){0}));
    else if (!cursor->error)
        objects_add_filling(objects, &filling);
    return true;
}

static JsonResult read_json_document(Reader *reader, bool is_first)
{
    if (!reader->objects.sinks.stencils)
        return json_read(&reader->cursor, &reader->builder, NULL, NULL);
    if (!is_first && take_document_by_stencil(reader))
        return JSON_READ;
    return json_read(&reader->cursor, &reader->builder, take_items_by_stencil, reader);
}

/* Returns true if the rest of the input is to be read as YAML. */
static bool read_json(Reader *reader)
{
    Cursor *cursor = &reader->cursor;
    Failure *failure = &reader->builder.failure;
    for (size_t n_values = 0; !reader->gave_up; n_values++) {
        cursor_mark(cursor);
        if (cursor_skip_space(cursor) == EOF)
            break;
        begin_document(reader);
        JsonResult result = read_json_document(reader, n_values == 0);
        bool may_be_yaml = !reader->must_be_json && n_values < VALUES_THAT_PROVE_JSON;
        if (result != JSON_READ && !failure->fatal && may_be_yaml && cursor_rewind(cursor)) {
            if (result == JSON_BROKEN)
                reader->json_failure = (Failure){g_steal_pointer(&failure->message), failure->line};
            objects_expect_replay(&reader->objects);
            return true;
        }
        end_document(reader);
        reader->gave_up |= result != JSON_READ;
    }
    return false;
}

static void report_oddities(Reader *reader, const YamlOddities *oddities)
{
    if (oddities->odd_space_line)
        fault_warning_at_line(reader->faults, oddities->odd_space_line,
                              "this key starts with a non-breaking space or another invisible character, which is no "
                              "indentation; use plain spaces");
    if (!oddities->ignored_line)
        return;
    if (reader->wants_one_value)
        fail(reader, oddities->ignored_line, "more text follows the value");
    else
        fault_warning_at_line(reader->faults, oddities->ignored_line,
                              "the text from here to the next `---` is ignored: %s", oddities->ignored_because);
}

static void read_yaml(Reader *reader)
{
    Cursor *cursor = &reader->cursor;
    Splitter splitter = {.cursor = cursor};
    Anchors anchors = {0};
    while (cursor_peek(cursor, 1)) {
        cursor_mark(cursor);
        begin_document(reader);
        YamlOddities oddities;
        yaml_read(&splitter, &anchors, &reader->builder, &oddities);
        report_oddities(reader, &oddities);
        end_document(reader);
        if (reader->gave_up)
            break;
        splitter_skip_document(&splitter);
        uint32_t line = cursor->line;
        if (cursor_peek(cursor, 1) && !splitter_skip_separator(&splitter))
            fail(reader, line, "invalid document separator: only a comment may follow `---` on its line");
    }
}

static bool starts_like_json(Reader *reader)
{
    enum { LOOK_AHEAD = 4096 };
    cursor_peek(&reader->cursor, LOOK_AHEAD);
    const char *text = cursor_text(&reader->cursor);
    size_t blanks = strspn(text, " \t\r\n");
    return blanks < LOOK_AHEAD && (text[blanks] == '{' || (reader->wants_one_value && text[blanks] == '['));
}

static bool read_all(Reader *reader, ByteSource source)
{
    Cursor *cursor = &reader->cursor;
    cursor_init(cursor, source);
    if (!(reader->must_be_json || starts_like_json(reader)) || read_json(reader))
        read_yaml(reader);
    if (cursor->error)
        fault_error_at_line(reader->faults, 0, "%s", cursor->error->message);
    else if (cursor->invalid_line)
        fault_warning_at_line(reader->faults, cursor->invalid_line,
                              "bytes that are not valid %s are read as U+FFFD; save the file as UTF-8",
                              cursor->decoder.encoding == ENCODING_UTF8 ? "UTF-8" : "UTF-16");
    bool ok = !cursor->error && !reader->failed && !reader->objects.failed && !reader->objects.stopped;
    builder_clear(&reader->builder);
    cursor_clear(cursor);
    return ok;
}

bool reader_read_into(ByteSource source, const ReaderSinks *sinks, Faults *faults)
{
    g_auto(Arena) arena = {0};
    g_autofree Reader *reader = g_new0(Reader, 1);
    reader->faults = faults;
    reader->arena = &arena;
    reader->objects = (Objects){.sinks = *sinks, .faults = faults};
    reader->builder.item_sink = objects_add_item;
    reader->builder.context = &reader->objects;
    return read_all(reader, source);
}

bool reader_read(ByteSource source, ObjectSink *sink, void *context, Faults *faults)
{
    return reader_read_into(source, &(ReaderSinks){.take_object = sink, .context = context}, faults);
}

static void add_paths(Arena *arena, const Field *parent, GHashTable *members, Keys *paths)
{
    FIELD_EACH (child, parent) {
        if (g_hash_table_contains(members, child.value))
            span_append(arena, *paths, field_path(arena, &child));
        add_paths(arena, &child, members, paths);
    }
}

static void name_duplicates(Arena *arena, const Tree *tree, Keys *paths)
{
    g_autoptr(GHashTable) members = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < MIN(tree->duplicates.n, MOST_NAMED_DUPLICATES); i++)
        g_hash_table_add(members, (Value *)tree->duplicates.items[i].member);
    add_paths(arena, &(Field){.value = tree->root}, members, paths);
}

Value *reader_parse_body(Arena *arena, const char *text, bool must_be_json, Keys *repeated, GError **error)
{
    g_auto(Faults) faults = {0};
    g_autofree Reader *reader = g_new0(Reader, 1);
    reader->faults = &faults;
    reader->arena = arena;
    reader->wants_one_value = true;
    reader->must_be_json = must_be_json;
    Bytes unread = bytes_of_text(text);
    if (!read_all(reader, byte_source_of(&unread))) {
        const Fault *first = faults.errors.items;
        error_set(error, BERTH_ERROR_INPUT, "line %u: %s", MAX(first->line, 1), first->message);
        return NULL;
    }
    if (reader->tree.duplicates.n > 0)
        name_duplicates(arena, &reader->tree, repeated);
    return reader->tree.root ? reader->tree.root : value_new(arena, VALUE_NULL);
}

Value *reader_parse(Arena *arena, const char *text, GError **error)
{
    return reader_parse_body(arena, text, false, &(Keys){0}, error);
}
