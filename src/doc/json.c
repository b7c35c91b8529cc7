#include "doc/json.h"

#include <yajl/yajl_parse.h>

#include "doc/hint.h"
#include "doc/number.h"

typedef struct {
    yajl_handle parser;
    Builder *builder;
    AfterItem *after_item;
    void *context;
    const guchar *piece, *piece_end; /* What yajl is parsing. A string that lies elsewhere had escapes, or was split. */
    bool saw_key, saw_token;
    bool ended_item; /* With the last byte of the piece. */
} Json;

/* Stops yajl once the root is complete: what follows may be YAML. */
static int add(Json *json, Value *value)
{
    json->saw_token = true;
    return builder_add(json->builder, value) && json->builder->depth > 0;
}

static int on_null(void *context)
{
    Json *json = context;
    return add(json, builder_scalar(json->builder, VALUE_NULL));
}

static int on_boolean(void *context, int boolean)
{
    Json *json = context;
    Value *value = builder_scalar(json->builder, VALUE_BOOL);
    if (value)
        value->boolean = boolean;
    return add(json, value);
}

static int on_number(void *context, const char *text, size_t length)
{
    Json *json = context;
    Builder *builder = json->builder;
    Value *value = builder_scalar(builder, VALUE_INT);
    if (value && !number_set_json(value, text, length)) {
        builder->failure.fatal = true;
        return builder_fail(builder, builder->line, "the number %.*s is too large", (int)MIN(length, 40), text);
    }
    return add(json, value);
}

/* Valid UTF-8, with no NUL. */
static bool is_sound(const Json *json, const guchar *text, size_t length)
{
    bool is_verbatim = (uintptr_t)text >= (uintptr_t)json->piece && (uintptr_t)text < (uintptr_t)json->piece_end;
    return is_verbatim || g_utf8_validate_len((const char *)text, length, NULL);
}

/* yajl turns the escape of half a surrogate pair into bytes that are not UTF-8. */
static GString *mended(const guchar *text, size_t length)
{
    GString *valid = g_string_sized_new(length);
    encoding_decode(&(Decoder){ENCODING_UTF8}, text, length, true, valid);
    return valid;
}

static int on_string(void *context, const guchar *text, size_t length)
{
    Json *json = context;
    if (is_sound(json, text, length))
        return add(json, builder_string(json->builder, (const char *)text, length));
    g_autoptr(GString) valid = mended(text, length);
    return add(json, builder_string(json->builder, valid->str, valid->len));
}

static int on_key(void *context, const guchar *text, size_t length)
{
    Json *json = context;
    json->saw_key = json->saw_token = true;
    if (is_sound(json, text, length))
        return builder_key(json->builder, (const char *)text, length);
    g_autoptr(GString) valid = mended(text, length);
    if (strlen(valid->str) < valid->len)
        return builder_fail(json->builder, json->builder->line, "a key cannot hold a NUL character");
    return builder_key(json->builder, valid->str, valid->len);
}

static int on_map(void *context)
{
    return builder_open(((Json *)context)->builder, VALUE_MAP, false);
}

static int on_list(void *context)
{
    return builder_open(((Json *)context)->builder, VALUE_LIST, false);
}

static int on_end(void *context)
{
    Json *json = context;
    Value *value = builder_close(json->builder);
    json->ended_item =
        builder_awaits_item(json->builder) && json->piece + yajl_get_bytes_consumed(json->parser) == json->piece_end;
    return add(json, value);
}

static const yajl_callbacks callbacks = {
    .yajl_null = on_null,
    .yajl_boolean = on_boolean,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_map = on_map,
    .yajl_map_key = on_key,
    .yajl_end_map = on_end,
    .yajl_start_array = on_list,
    .yajl_end_array = on_end,
};

static void fail_syntax(yajl_handle parser, Cursor *cursor, Builder *builder)
{
    char *text = (char *)yajl_get_error(parser, false, NULL, 0);
    const char *after_kind = strstr(text, ": ");
    g_autofree char *problem = g_strchomp(g_strdup(after_kind ? after_kind + 2 : text));
    yajl_free_error(parser, (guchar *)text);
    if (g_str_has_suffix(problem, "."))
        problem[strlen(problem) - 1] = '\0';
    g_autofree char *line = cursor_copy_line(cursor, builder->line);
    const char *hint = hint_for_json(line);
    builder_fail(builder, builder->line, "invalid JSON: %s%s%s", problem, hint ? "; " : "", hint ? hint : "");
}

/* Indentation is most of what kubectl prints, and yajl would take it a byte at a time. */
static void skip_indentation(Cursor *cursor)
{
    size_t at_hand = cursor_peek(cursor, 1), count = 0;
    const char *text = cursor_text(cursor);
    while (count + 4 <= at_hand && memcmp(text + count, "    ", 4) == 0)
        count += 4;
    cursor_advance(cursor, count);
}

/* yajl cannot pause, so a piece also ends where an item may. */
static size_t piece_length(const Json *json, const Cursor *cursor, size_t at_hand, size_t unfinished)
{
    if (!json->after_item || unfinished >= at_hand)
        return cursor_line_length(cursor, at_hand);
    size_t length = unfinished + strcspn(cursor_text(cursor) + unfinished, "}\n") + 1;
    return unfinished ? cursor_line_length(cursor, MIN(length, at_hand)) : MIN(length, at_hand);
}

/* Gives yajl at most a line at a time, which tells the line of each value at no cost. */
static yajl_status feed(Json *json, Cursor *cursor)
{
    /* yajl scans an unfinished token from its start each time, so the pieces grow with it. */
    for (size_t unfinished = 0, at_hand; (at_hand = cursor_peek(cursor, unfinished + 1));) {
        size_t length = piece_length(json, cursor, at_hand, unfinished);
        json->builder->line = cursor->line;
        json->piece = (const guchar *)cursor_text(cursor);
        json->piece_end = json->piece + length;
        json->saw_token = json->ended_item = false;
        yajl_status status = yajl_parse(json->parser, json->piece, length);
        cursor_advance(cursor, status == yajl_status_client_canceled ? yajl_get_bytes_consumed(json->parser) : length);
        if (status != yajl_status_ok)
            return status;
        bool ended_line = json->piece_end[-1] == '\n';
        unfinished = json->saw_token || ended_line ? 0 : unfinished + length;
        if (unfinished > MAX_OBJECT_SIZE) {
            builder_fail_size(json->builder);
            return yajl_status_client_canceled;
        }
        if (ended_line)
            skip_indentation(cursor);
        else if (json->ended_item && json->after_item && !json->after_item(json->context))
            return yajl_status_client_canceled;
    }
    json->piece_end = json->piece;
    return json->builder->depth == 0 ? yajl_complete_parse(json->parser) : yajl_status_ok;
}

JsonResult json_read(Cursor *cursor, Builder *builder, AfterItem *after_item, void *context)
{
    Json json = {.builder = builder, .after_item = after_item, .context = context};
    yajl_handle parser = json.parser = yajl_alloc(&callbacks, NULL, &json);
    yajl_config(parser, yajl_dont_validate_strings, 1); /* The cursor has done that. */
    yajl_status status = feed(&json, cursor);
    if (status == yajl_status_error)
        fail_syntax(parser, cursor, builder);
    else if (status == yajl_status_ok)
        builder_fail(builder, builder->line, "invalid JSON: it ends before its last `}`; was the file cut short?");
    yajl_free(parser);
    return !builder->failure.message ? JSON_READ : json.saw_key ? JSON_BROKEN : JSON_UNLIKELY;
}
