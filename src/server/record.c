#include "server/record.h"

#include "doc/decode.h"
#include "doc/wire_json.h"

#define METADATA_START "\"metadata\":{"

enum { REVISION_SIZE = sizeof "9223372036854775807" };

Record *record_new(const Selectable *fields, const Value *object, Bytes json)
{
    const Value *metadata = value_get(object, "metadata");
    const char *namespace = value_text_at(metadata, "namespace"), *name = value_text_at(metadata, "name");
    if (!*name || !memmem(json.data, json.size, METADATA_START, strlen(METADATA_START)))
        return NULL;
    size_t n_fields = selectable_count(fields), head = sizeof(Record) + n_fields * sizeof(Symbol);
    Record *record = g_malloc(head + strlen(namespace) + strlen(name) + sizeof "/" + json.size + 1);
    char *path = (char *)record + head, *own_name = g_stpcpy(g_stpcpy(path, namespace), *namespace ? "/" : "");
    char *text = memcpy(g_stpcpy(own_name, name) + 1, json.data, json.size);
    text[json.size] = '\0';
    *record = (Record){
        .refs = 1,
        .n_fields = (uint32_t)n_fields,
        .path = path,
        .name = own_name,
        .namespace = symbol_new(namespace),
        .labels = labels_new(value_get(metadata, "labels")),
        .json = {text, json.size},
    };
    for (size_t i = 0; i < n_fields; i++)
        record->fields[i] = selectable_read(&fields[i], object);
    return record;
}

const Record *record_ref(const Record *record)
{
    if (record)
        ((Record *)record)->refs++;
    return record;
}

void record_unref(const Record *record)
{
    Record *last = (Record *)record;
    if (!last || --last->refs > 0)
        return;
    for (size_t i = 0; i < last->n_fields; i++)
        symbol_unref(last->fields[i]);
    symbol_unref(last->namespace);
    labels_unref(last->labels);
    g_free(last);
}

static const char *write_revision(char text[static REVISION_SIZE], int64_t revision)
{
    char *digit = text + REVISION_SIZE - 1;
    *digit = '\0';
    do
        *--digit = (char)('0' + revision % 10);
    while (revision /= 10);
    return digit;
}

const char *revision_format(Arena *arena, int64_t revision)
{
    return write_revision(arena_take(arena, REVISION_SIZE), revision);
}

void record_append(GString *out, const Record *record, int64_t revision, bool with_kind)
{
    const char *text = record->json.data, *end = text + record->json.size;
    const char *metadata = strstr(text, METADATA_START), *members = metadata + strlen(METADATA_START);
    g_string_append_c(out, '{');
    text = with_kind ? text + 1 : metadata;
    g_string_append_len(out, text, members - text);
    if (revision) {
        g_string_append(out, "\"resourceVersion\":\"");
        g_string_append(out, write_revision((char[REVISION_SIZE]){0}, revision));
        g_string_append(out, "\",");
    }
    g_string_append_len(out, members, end - members);
}

Value *record_print(Arena *arena, const Record *record, int64_t revision)
{
    Value *object = wire_json_read(arena, record->json, WIRE_WHOLE, NULL);
    g_assert(object); /* A record is made only from what can be read. */
    if (revision)
        value_set_text(arena, value_get(object, "metadata"), "resourceVersion", revision_format(arena, revision));
    return object;
}

Value *record_open(Arena *arena, const Record *record, const Resource *resource)
{
    g_auto(Faults) ignored = {0};
    Value *object = record_print(arena, record, record->revision);
    decode_object(arena, resource->message, object, DECODE_KEEP_UNKNOWN, &ignored);
    return object;
}

const char *record_path(Arena *arena, const char *namespace, const char *name)
{
    char *path = arena_take(arena, strlen(namespace) + strlen(name) + sizeof "/");
    g_stpcpy(g_stpcpy(g_stpcpy(path, namespace), *namespace ? "/" : ""), name);
    return path;
}
