#include "server/form.h"

#include "doc/decode.h"
#include "doc/protobuf.h"
#include "doc/wire_json.h"
#include "doc/writer.h"
#include "net/loop.h"
#include "registry/versions.h"

#define META_VERSION "meta.k8s.io/v1"
#define YAML_MEDIA_TYPE "application/yaml"

/* A client that asks for protobuf gets JSON: each goes by the type of the answer. */
static const char *const media_types[] = {"application/json", YAML_MEDIA_TYPE, PROTOBUF_MEDIA_TYPE,
                                          "application/*",    "*/*",           NULL};

static bool take_range(Form *form, const char *range)
{
    g_auto(GStrv) words = g_strsplit(range, ";", -1);
    const char *wanted = NULL;
    for (char **word = words; *word; word++) {
        if (g_str_has_prefix(g_strstrip(*word), "as="))
            wanted = *word + strlen("as=");
    }
    if (!*words || !g_strv_contains(media_types, *words))
        return false;
    bool is_known = g_strv_contains((const char *const *)words, "v=v1");
    if (!wanted)
        form->view = AS_OBJECT;
    else if (is_known && g_str_equal(wanted, "Table"))
        form->view = AS_TABLE;
    else if (is_known && g_str_has_prefix(wanted, "PartialObjectMetadata"))
        form->view = AS_METADATA;
    else
        return false;
    form->is_yaml = g_str_equal(*words, YAML_MEDIA_TYPE);
    return true;
}

bool form_negotiate(Form *form, const char *accept)
{
    if (!accept || !*accept || g_str_equal(accept, "application/json"))
        return true;
    g_auto(GStrv) ranges = g_strsplit(accept, ",", -1);
    for (char **range = ranges; *range; range++) {
        if (take_range(form, *range))
            return true;
    }
    return false;
}

static Value *new_typed(Arena *arena, const char *kind, const char *api_version)
{
    Value *object = value_new(arena, VALUE_MAP);
    value_set_text(arena, object, "kind", kind);
    value_set_text(arena, object, "apiVersion", api_version);
    return object;
}

static Value *new_metadata(Arena *arena, int64_t revision)
{
    Value *metadata = value_new(arena, VALUE_MAP);
    value_set_text(arena, metadata, "resourceVersion", revision_format(arena, revision));
    return metadata;
}

static bool is_as_stored(const Form *form)
{
    return form->view == AS_OBJECT && versions_stored(form->resource) == form->resource;
}

/* The object, its metadata, or its row. */
static Value *show(Arena *arena, const Form *form, const Record *record, int64_t revision)
{
    Value *object = record_print(arena, record, revision);
    if (form->view == AS_METADATA) {
        Value *partial = new_typed(arena, "PartialObjectMetadata", META_VERSION);
        value_add(partial, "metadata", value_remove(object, "metadata"));
        return partial;
    }
    if (versions_stored(form->resource) != form->resource) {
        versions_show(arena, form->resource, object);
        decode_arrange(arena, form->resource->message, object);
    }
    return form->view == AS_TABLE ? tables_row(arena, form->resource, object, form->include, loop_now()) : object;
}

void form_append(GString *out, const Form *form, const Record *record, int64_t revision, bool with_columns)
{
    if (is_as_stored(form)) {
        record_append(out, record, revision, true);
        return;
    }
    g_auto(Arena) arena = {0};
    Value *shown = show(&arena, form, record, revision);
    if (form->view == AS_TABLE) {
        Value *table = tables_new(&arena, form->resource, new_metadata(&arena, revision), with_columns);
        value_append(value_ensure(&arena, table, "rows", VALUE_LIST), shown);
        shown = table;
    }
    writer_json(out, shown, JSON_AS_GO);
}

/* Its last member is the empty list of items or rows. */
static Value *new_list(Arena *arena, const Form *form, const Value *metadata)
{
    const Resource *resource = form->resource;
    if (form->view == AS_TABLE)
        return tables_new(arena, resource, metadata, true);
    Value *list = form->view == AS_METADATA
                      ? new_typed(arena, "PartialObjectMetadataList", META_VERSION)
                      : new_typed(arena, arena_printf(arena, "%sList", resource->kind), resource->api_version);
    value_add(list, "metadata", value_alias(arena, metadata));
    value_ensure(arena, list, "items", VALUE_LIST);
    return list;
}

static void append_item(GString *out, const Form *form, const Record *record, Arena *arena)
{
    Value *item = show(arena, form, record, record->revision);
    if (form->view == AS_OBJECT) {
        value_remove(item, "kind");
        value_remove(item, "apiVersion");
    }
    writer_json(out, item, JSON_AS_GO);
    arena_reset(arena);
}

void form_append_list(GString *out, const Form *form, Records records, const Value *metadata)
{
    g_auto(Arena) arena = {0};
    writer_json(out, new_list(&arena, form, metadata), JSON_AS_GO);
    g_string_truncate(out, out->len - strlen("]}"));
    bool needs_no_work = is_as_stored(form);
    SPAN_EACH (record, records) {
        if (record > records.items)
            g_string_append_c(out, ',');
        if (needs_no_work)
            record_append(out, *record, (*record)->revision, false);
        else
            append_item(out, form, *record, &arena);
    }
    g_string_append(out, "]}");
}

const char *form_lay_out(GString *json, const Form *form)
{
    g_auto(Arena) arena = {0};
    const Value *answer =
        form->is_yaml || form->is_indented ? wire_json_read(&arena, bytes_of_string(json), WIRE_WHOLE, NULL) : NULL;
    if (answer && form->is_yaml) {
        writer_yaml(g_string_truncate(json, 0), answer);
        return YAML_MEDIA_TYPE;
    }
    if (answer)
        writer_json(g_string_truncate(json, 0), answer, JSON_INDENTED);
    g_string_append_c(json, '\n');
    return "application/json";
}

void form_append_bookmark(GString *out, const Form *form, int64_t revision, bool ends_initial_events)
{
    g_auto(Arena) arena = {0};
    Value *metadata = new_metadata(&arena, revision);
    if (ends_initial_events)
        value_set_text(&arena, value_ensure(&arena, metadata, "annotations", VALUE_MAP), "k8s.io/initial-events-end",
                       "true");
    Value *bookmark = form->view == AS_TABLE ? new_typed(&arena, "Table", META_VERSION)
                      : form->view == AS_METADATA
                          ? new_typed(&arena, "PartialObjectMetadata", META_VERSION)
                          : new_typed(&arena, form->resource->kind, form->resource->api_version);
    value_add(bookmark, "metadata", metadata);
    writer_json(out, bookmark, JSON_AS_GO);
}
