#include "report/record.h"

#include "doc/writer.h"

static bool is_flat(const Value *value)
{
    VALUE_EACH (child, value) {
        if (value_first(child))
            return false;
    }
    return true;
}

/* Indents every line but the first, and leaves the last one open. */
static void append_indented(GString *out, const char *text, const char *indent)
{
    while (*text) {
        size_t length = strcspn(text, "\n");
        g_string_append_len(out, text, (gssize)length);
        text += length + (text[length] == '\n');
        if (*text)
            g_string_append(g_string_append_c(out, '\n'), *text == '\n' ? "" : indent);
    }
}

/* What holds no list or map takes one line, for grep. */
static void append_json(GString *out, const Value *value, const char *indent)
{
    if (is_flat(value)) {
        writer_json(out, value, JSON_COMPACT);
        return;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    writer_json(text, value, JSON_INDENTED);
    append_indented(out, text->str, indent);
}

static void begin_json_member(Record *record, const char *key)
{
    g_string_append_printf(record->page->text, "%c\n  \"%s\": ", record->members++ ? ',' : '{', key);
}

void record_member(Record *record, const char *key, const Value *value)
{
    if (record->syntax == RECORD_JSON) {
        begin_json_member(record, key);
        append_json(record->page->text, value, "  ");
        return;
    }
    Value member = *value;
    member.key = key;
    member.next = NULL;
    writer_yaml(record->page->text, &(Value){.type = VALUE_MAP, .first = &member, .last = &member});
}

void record_begin_list(Record *record, const char *key)
{
    record->items = 0;
    if (record->syntax == RECORD_YAML) {
        g_string_append_printf(record->page->text, "%s:", key);
        return;
    }
    begin_json_member(record, key);
    g_string_append_c(record->page->text, '[');
}

void record_item(Record *record, const Value *item)
{
    GString *out = record->page->text;
    if (record->syntax == RECORD_JSON) {
        g_string_append(out, record->items ? ",\n    " : "\n    ");
        append_json(out, item, "    ");
    } else {
        Value only = *item;
        only.next = NULL;
        g_string_append(out, record->items ? "" : "\n");
        writer_yaml(out, &(Value){.type = VALUE_LIST, .first = &only, .last = &only});
    }
    record->items++;
    page_flush_if_full(record->page);
}

void record_end_list(Record *record)
{
    if (record->syntax == RECORD_JSON)
        g_string_append(record->page->text, record->items ? "\n  ]" : "]");
    else if (record->items == 0)
        g_string_append(record->page->text, " []\n");
}

void record_end(Record *record)
{
    if (record->syntax == RECORD_JSON)
        g_string_append(record->page->text, "\n}\n");
}

void record_add_text(Arena *arena, Value *map, const char *key, const char *text)
{
    value_add(map, key, text ? value_new_text(arena, text) : value_new(arena, VALUE_NULL));
}

void record_add_int(Arena *arena, Value *map, const char *key, int64_t integer)
{
    value_add(map, key, value_new_int(arena, integer));
}
