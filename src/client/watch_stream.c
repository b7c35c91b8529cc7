#include "client/watch_stream.h"

#include "client/wire.h"
#include "doc/input_limits.h"
#include "doc/protobuf.h"
#include "doc/wire_json.h"

enum { LENGTH_SIZE = 4, EVENT_TYPE = 1, EVENT_OBJECT = 2, RAW_BYTES = 1, LARGEST_EVENT = 4 * MAX_OBJECT_SIZE };

static WatchEventType type_named(Bytes name)
{
    static const struct {
        const char *name;
        WatchEventType type;
    } types[] = {{"MODIFIED", WATCH_PUT},
                 {"ADDED", WATCH_PUT},
                 {"DELETED", WATCH_DELETED},
                 {"BOOKMARK", WATCH_BOOKMARK},
                 {"ERROR", WATCH_ERROR}};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (name.size == strlen(types[i].name) && memcmp(name.data, types[i].name, name.size) == 0)
            return types[i].type;
    }
    return WATCH_GARBLED;
}

static WatchEvent make_event(WatchStream *stream, WatchEventType type, Value *object)
{
    if (type == WATCH_GARBLED || !value_is(object, VALUE_MAP))
        return (WatchEvent){WATCH_GARBLED};
    if (type != WATCH_ERROR)
        wire_add_type(&stream->arena, object, stream->resource);
    return (WatchEvent){type, object};
}

static WatchEvent decode_line(WatchStream *stream, Bytes line)
{
    const Value *event = wire_json_read(&stream->arena, line, WIRE_SKIP_MANAGED_FIELDS, NULL);
    return make_event(stream, type_named(bytes_of_text(value_text_at(event, "type"))), value_get(event, "object"));
}

static Bytes part_numbered(Bytes message, int number)
{
    Bytes part;
    for (int field; (field = protobuf_next_part(&message, &part)) > 0;) {
        if (field == number)
            return part;
    }
    return bytes_of_text("");
}

static WatchEvent decode_frame(WatchStream *stream, Bytes frame)
{
    Bytes event = {frame.data + LENGTH_SIZE, frame.size - LENGTH_SIZE};
    WatchEventType type = type_named(part_numbered(event, EVENT_TYPE));
    Envelope envelope;
    if (!protobuf_open(&stream->arena, part_numbered(part_numbered(event, EVENT_OBJECT), RAW_BYTES), &envelope, NULL))
        return (WatchEvent){WATCH_GARBLED};
    const Message *message = type == WATCH_ERROR ? schema_message("meta.v1.Status") : stream->resource->message;
    return make_event(stream, type,
                      protobuf_decode(&stream->arena, message, envelope.object, PROTOBUF_SKIP_MANAGED_FIELDS, NULL));
}

/* Both say how many bytes of data would end the event that has begun: more than it has, if its end is not there. */
static size_t rest_of_line(Bytes data)
{
    const char *end = memchr(data.data, '\n', data.size);
    return end ? (size_t)(end + 1 - data.data) : SIZE_MAX;
}

static size_t rest_of_frame(Bytes begun, Bytes data)
{
    if (begun.size + data.size < LENGTH_SIZE)
        return SIZE_MAX;
    size_t length = 0;
    for (size_t i = 0; i < LENGTH_SIZE; i++)
        length = length << 8 | (guchar)(i < begun.size ? begun.data[i] : data.data[i - begun.size]);
    return LENGTH_SIZE + length - begun.size;
}

static void drop_partial(WatchStream *stream)
{
    if (stream->partial)
        g_string_free(g_steal_pointer(&stream->partial), true);
}

bool watch_stream_next(WatchStream *stream, Bytes *data, bool is_protobuf, WatchEvent *event)
{
    while (!is_protobuf && !stream->partial && data->size && g_ascii_isspace(*data->data))
        *data = (Bytes){data->data + 1, data->size - 1};
    if (data->size == 0)
        return false;
    Bytes begun = stream->partial ? bytes_of_string(stream->partial) : (Bytes){0};
    size_t rest = is_protobuf ? rest_of_frame(begun, *data) : rest_of_line(*data);
    Bytes whole = {data->data, MIN(rest, data->size)};
    *data = (Bytes){data->data + whole.size, data->size - whole.size};
    bool has_ended = rest == whole.size;
    if (stream->partial || !has_ended) {
        if (!stream->partial)
            stream->partial = g_string_sized_new(2 * whole.size);
        whole = bytes_of_string(g_string_append_len(stream->partial, whole.data, (gssize)whole.size));
    }
    if (!has_ended) {
        *event = (WatchEvent){WATCH_GARBLED};
        return whole.size > LARGEST_EVENT;
    }
    arena_reset(&stream->arena);
    *event = is_protobuf ? decode_frame(stream, whole) : decode_line(stream, whole);
    drop_partial(stream);
    return true;
}

void watch_stream_clear(WatchStream *stream)
{
    drop_partial(stream);
    arena_clear(&stream->arena);
}
