#include "doc/protobuf.h"

#include <math.h>

#include "base/error.h"
#include "doc/input_limits.h"
#include "doc/reader.h"

typedef enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 } Wire;

/* One field as it stands in the bytes. */
typedef struct {
    uint32_t number;
    Wire wire;
    uint64_t integer;
    Bytes bytes;
} Part;

typedef struct {
    Arena *arena;
    const Message *skipped;
    int depth;
    const char *problem; /* The first, or NULL. */
    const char *place;   /* The innermost field that has it. */
} Decoder;

static inline bool take_varint(Bytes *rest, uint64_t *integer)
{
    *integer = 0;
    for (int shift = 0; shift < 64 && rest->size > 0; shift += 7) {
        uint8_t byte = *rest->data++;
        rest->size--;
        *integer |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static inline bool take_bytes(Bytes *rest, uint64_t size, Bytes *taken)
{
    if (size > rest->size)
        return false;
    *taken = (Bytes){rest->data, size};
    *rest = (Bytes){rest->data + size, rest->size - size};
    return true;
}

static inline bool take_part(Bytes *rest, Part *part)
{
    uint64_t tag;
    if (!take_varint(rest, &tag) || tag >> 3 == 0 || tag > UINT32_MAX)
        return false;
    *part = (Part){.number = tag >> 3, .wire = tag & 7, .bytes = {"", 0}};
    switch (part->wire) {
    case WIRE_VARINT:
        return take_varint(rest, &part->integer);
    case WIRE_BYTES:
        return take_varint(rest, &part->integer) && take_bytes(rest, part->integer, &part->bytes);
    case WIRE_FIXED64:
        return take_bytes(rest, 8, &part->bytes);
    case WIRE_FIXED32:
        return take_bytes(rest, 4, &part->bytes);
    }
    return false;
}

int protobuf_next_part(Bytes *rest, Bytes *part)
{
    for (Part next; rest->size > 0;) {
        if (!take_part(rest, &next))
            return -1;
        if (next.wire == WIRE_BYTES) {
            *part = next.bytes;
            return (int)next.number;
        }
    }
    return 0;
}

static Value *fail(Decoder *decoder, const char *problem)
{
    decoder->problem = decoder->problem ? decoder->problem : problem;
    return NULL;
}

static inline bool next_part(Decoder *decoder, Bytes *rest, Part *part)
{
    if (rest->size == 0 || decoder->problem)
        return false;
    return take_part(rest, part) || fail(decoder, "the bytes are cut short or are no protobuf");
}

/* For the small messages of special types. One that is absent has the number 0, and is empty. */
static Part part_numbered(Decoder *decoder, Bytes rest, uint32_t number)
{
    Part found = {.bytes = {"", 0}};
    for (Part part; next_part(decoder, &rest, &part);) {
        if (part.number == number)
            found = part;
    }
    return found;
}

static bool is_ascii(Bytes bytes)
{
    uint8_t seen = 0;
    for (size_t i = 0; i < bytes.size; i++)
        seen |= bytes.data[i];
    return seen < 0x80;
}

/* Bytes that are not UTF-8 become U+FFFD, as when the server prints them. */
static Value *new_text(Arena *arena, Bytes bytes)
{
    g_autofree char *mended = NULL;
    if (!is_ascii(bytes) && !g_utf8_validate_len(bytes.data, bytes.size, NULL)) {
        mended = g_utf8_make_valid(bytes.data, (gssize)bytes.size);
        bytes = bytes_of_text(mended);
    }
    Value *value = value_new(arena, VALUE_STRING);
    value->text = arena_strndup(arena, bytes.data, bytes.size);
    value->length = bytes.size;
    return value;
}

static Value *new_base64(Arena *arena, Bytes bytes)
{
    g_autofree char *text = g_base64_encode((const guchar *)bytes.data, bytes.size);
    return value_new_text(arena, arena_strdup(arena, text));
}

static Value *decode_double(Decoder *decoder, Bytes bytes)
{
    uint64_t bits;
    memcpy(&bits, bytes.data, sizeof bits);
    bits = GUINT64_FROM_LE(bits);
    Value *value = value_new(decoder->arena, VALUE_FLOAT);
    memcpy(&value->real, &bits, sizeof bits);
    return isfinite(value->real) ? value : fail(decoder, "the number is not finite");
}

static Value *decode_time(Decoder *decoder, Bytes bytes, FieldType type)
{
    static const int64_t year_1 = -62135596800, year_10000 = 253402300800;
    int64_t seconds = (int64_t)part_numbered(decoder, bytes, 1).integer;
    if (bytes.size == 0 || seconds == year_1) /* Go's zero. */
        return NULL;
    if (seconds < year_1 || seconds >= year_10000)
        return fail(decoder, "the time is out of range");
    Instant instant = seconds * INSTANT_SECOND;
    if (type == TYPE_TIME)
        return value_new_text(decoder->arena, instant_format(decoder->arena, instant));
    instant += (Instant)(part_numbered(decoder, bytes, 2).integer / 1000 % INSTANT_SECOND);
    return value_new_text(decoder->arena, instant_format_micro(decoder->arena, instant));
}

static Value *decode_json(Decoder *decoder, Bytes bytes)
{
    Bytes text = part_numbered(decoder, bytes, 1).bytes;
    if (text.size == 0)
        return NULL;
    Value *value = reader_parse(decoder->arena, arena_strndup(decoder->arena, text.data, text.size), NULL);
    return value ? value : fail(decoder, "it holds no JSON");
}

static Value *decode_strings(Decoder *decoder, Bytes rest)
{
    Value *list = value_new(decoder->arena, VALUE_LIST);
    for (Part part; next_part(decoder, &rest, &part);)
        value_append(list, new_text(decoder->arena, part.bytes));
    return list;
}

static Value *decode_quantity(Decoder *decoder, Bytes bytes)
{
    Bytes text = part_numbered(decoder, bytes, 1).bytes;
    return new_text(decoder->arena, text.size ? text : bytes_of_text("0"));
}

static Value *decode_int_or_string(Decoder *decoder, Bytes bytes)
{
    if (part_numbered(decoder, bytes, 1).integer)
        return new_text(decoder->arena, part_numbered(decoder, bytes, 3).bytes);
    return value_new_int(decoder->arena, (int32_t)part_numbered(decoder, bytes, 2).integer);
}

static void decode_into(Decoder *decoder, const Message *message, Bytes rest, Value *map);

static Value *decode_message(Decoder *decoder, const Message *message, Bytes bytes)
{
    Value *map = value_new(decoder->arena, VALUE_MAP);
    if (++decoder->depth > MAX_NESTING)
        return fail(decoder, "it is nested too deeply");
    decode_into(decoder, message, bytes, map);
    decoder->depth--;
    return map;
}

static Wire wire_of(FieldType type)
{
    if (type == TYPE_BOOL || type == TYPE_INT32 || type == TYPE_INT64)
        return WIRE_VARINT;
    return type == TYPE_DOUBLE ? WIRE_FIXED64 : WIRE_BYTES;
}

/* NULL for a null, and after a problem. A part that is absent gives the type's zero. */
static Value *decode_value(Decoder *decoder, const SchemaField *field, const Part *part)
{
    Arena *arena = decoder->arena;
    if (part->number && part->wire != wire_of(field->type))
        return fail(decoder, "it has the wrong type");
    switch (field->type) {
    case TYPE_MESSAGE:
        return decode_message(decoder, field->message, part->bytes);
    case TYPE_STRING:
        return new_text(arena, part->bytes);
    case TYPE_BOOL:
        return value_new_bool(arena, part->integer);
    case TYPE_INT32:
        return value_new_int(arena, (int32_t)part->integer);
    case TYPE_INT64:
        return value_new_int(arena, (int64_t)part->integer);
    case TYPE_DOUBLE:
        return part->number ? decode_double(decoder, part->bytes) : value_new_int(arena, 0);
    case TYPE_BYTES:
        return new_base64(arena, part->bytes);
    case TYPE_QUANTITY:
        return decode_quantity(decoder, part->bytes);
    case TYPE_INT_OR_STRING:
        return decode_int_or_string(decoder, part->bytes);
    case TYPE_TIME:
    case TYPE_MICRO_TIME:
        return decode_time(decoder, part->bytes, field->type);
    case TYPE_STRING_LIST:
        return decode_strings(decoder, part->bytes);
    case TYPE_RAW_EXTENSION:
    case TYPE_FIELDS_V1:
    case TYPE_JSON:
        return decode_json(decoder, part->bytes);
    default:
        return fail(decoder, "berth does not read the schemas of custom resources from protobuf");
    }
}

static void add_item(Decoder *decoder, const SchemaField *field, const Part *part, Value *list)
{
    /* Go never packs a list of numbers, but other encoders may. */
    if (part->wire == WIRE_BYTES && wire_of(field->type) == WIRE_VARINT) {
        Part item = {part->number, WIRE_VARINT};
        for (Bytes rest = part->bytes; rest.size > 0 && !decoder->problem;) {
            if (take_varint(&rest, &item.integer))
                add_item(decoder, field, &item, list);
            else
                fail(decoder, "a number is cut short");
        }
        return;
    }
    Value *item = decode_value(decoder, field, part);
    if (item && field->message && (field->flags & FLAG_SET_TYPE)) {
        value_set_text(decoder->arena, item, "kind", schema_kind_of(field->message));
        value_set_text(decoder->arena, item, "apiVersion", field->message->api_version);
    }
    value_append(list, item ? item : value_new(decoder->arena, VALUE_NULL));
}

/* Returns whether the keys still rise, as Go writes them: then none repeats. */
static bool add_entry(Decoder *decoder, const SchemaField *field, const Part *entry, Value *map)
{
    if (entry->wire != WIRE_BYTES)
        return fail(decoder, "it has the wrong type");
    const char *key = new_text(decoder->arena, part_numbered(decoder, entry->bytes, 1).bytes)->text;
    Part part = part_numbered(decoder, entry->bytes, 2);
    Value *member = decode_value(decoder, field, &part);
    bool rises = !map->last || strcmp(map->last->key, key) < 0;
    value_add(map, key, member ? member : value_new(decoder->arena, VALUE_NULL));
    return rises;
}

/* Fields mostly come in the table's order, so the search starts at the last one found. */
static const SchemaField *find_field(const Message *message, uint32_t number, size_t *index)
{
    for (size_t tried = 0; tried < message->n_fields; tried++) {
        if (message->fields[*index].number == number)
            return &message->fields[*index];
        *index = *index + 1 == message->n_fields ? 0 : *index + 1;
    }
    return NULL;
}

/* Protobuf holds every zero that is no pointer, and JSON leaves most of them out. */
static bool is_left_out(const SchemaField *field, const Part *part)
{
    return part->integer == 0 && part->wire != WIRE_FIXED64 && field->type >= TYPE_STRING &&
           field->type <= TYPE_BYTES && (field->flags & (FLAG_OMIT_EMPTY | FLAG_POINTER)) == FLAG_OMIT_EMPTY;
}

static Value *container_of(Decoder *decoder, const SchemaField *field, Value *map)
{
    if (map->last && map->last->key == field->name)
        return map->last;
    return value_ensure(decoder->arena, map, field->name, field->holds == HOLDS_LIST ? VALUE_LIST : VALUE_MAP);
}

static void keep_last_of_each_key(Value *map)
{
    if (map->type != VALUE_MAP)
        return;
    g_autoptr(GHashTable) last = g_hash_table_new(g_str_hash, g_str_equal);
    VALUE_EACH (member, map)
        g_hash_table_insert(last, (char *)member->key, member);
    Value *member = map->first;
    map->first = map->last = NULL;
    for (Value *next; member; member = next) {
        next = member->next;
        if (g_hash_table_lookup(last, member->key) == member)
            value_add(map, member->key, member);
    }
}

static void decode_into(Decoder *decoder, const Message *message, Bytes rest, Value *map)
{
    size_t index = 0;
    uint32_t highest = 0;
    uint64_t inlined = 0;
    bool may_repeat_keys = false;
    for (Part part; next_part(decoder, &rest, &part); highest = MAX(highest, part.number)) {
        const SchemaField *field = find_field(message, part.number, &index);
        if (!field || (field->message && field->message == decoder->skipped))
            continue;
        if (field->flags & FLAG_INLINE) {
            if (!(inlined >> index & 1))
                decode_into(decoder, field->message, part.bytes, map);
            else
                fail(decoder, "it is given twice");
            inlined |= (uint64_t)1 << index;
        } else if (field->holds == HOLDS_LIST) {
            add_item(decoder, field, &part, container_of(decoder, field, map));
        } else if (field->holds == HOLDS_MAP) {
            may_repeat_keys |= !add_entry(decoder, field, &part, container_of(decoder, field, map));
        } else if (!is_left_out(field, &part)) {
            Value *member = decode_value(decoder, field, &part);
            if (member)
                (part.number > highest ? value_add : value_set)(map, field->name, member);
        }
        if (decoder->problem && !decoder->place)
            decoder->place = field->name;
    }
    if (!may_repeat_keys)
        return;
    VALUE_EACH (member, map)
        keep_last_of_each_key(member);
}

Value *protobuf_decode(Arena *arena, const Message *message, Bytes bytes, ProtobufMode mode, GError **error)
{
    static const Message *managed_fields;
    if (!managed_fields)
        managed_fields = schema_message("meta.v1.ManagedFieldsEntry");
    Decoder decoder = {arena, mode == PROTOBUF_SKIP_MANAGED_FIELDS ? managed_fields : NULL};
    Value *object = decode_message(&decoder, message, bytes);
    if (!decoder.problem)
        return object;
    error_set(error, BERTH_ERROR_INPUT, "cannot decode a %s from protobuf: %s%s%s", schema_kind_of(message),
              decoder.place ? decoder.place : "", decoder.place ? ": " : "", decoder.problem);
    return NULL;
}

bool protobuf_open(Arena *arena, Bytes body, Envelope *envelope, GError **error)
{
    static const char magic[] = "k8s";
    Bytes start;
    if (!take_bytes(&body, sizeof magic, &start) || memcmp(start.data, magic, sizeof magic) != 0)
        return error_set(error, BERTH_ERROR_INPUT, "the body does not start as Kubernetes' protobuf does");
    Decoder decoder = {arena};
    Bytes type = part_numbered(&decoder, body, 1).bytes;
    envelope->api_version = new_text(arena, part_numbered(&decoder, type, 1).bytes)->text;
    envelope->kind = new_text(arena, part_numbered(&decoder, type, 2).bytes)->text;
    envelope->object = part_numbered(&decoder, body, 2).bytes;
    return !decoder.problem || error_set(error, BERTH_ERROR_INPUT, "cannot open a protobuf body: %s", decoder.problem);
}

Value *protobuf_read(Arena *arena, Bytes body, ProtobufMode mode, GError **error)
{
    Envelope envelope = {"", ""};
    if (!protobuf_open(arena, body, &envelope, error))
        return NULL;
    const Message *message = schema_message_of_kind(envelope.api_version, envelope.kind);
    if (!message) {
        error_set(error, BERTH_ERROR_INPUT, "no kind \"%s\" is registered for version \"%s\"", envelope.kind,
                  envelope.api_version);
        return NULL;
    }
    Value *object = protobuf_decode(arena, message, envelope.object, mode, error);
    if (object) {
        value_set_text(arena, object, "apiVersion", envelope.api_version);
        value_set_text(arena, object, "kind", envelope.kind);
    }
    return object;
}
