#include "doc/decode.h"

#include <math.h>

#include "doc/mistake.h"
#include "doc/quantity.h"

/* Nobody reads further, and a search for the meaning of each would take long. */
enum { MOST_EXPLAINED = 2000, MOST_EXPLAINED_IN_ONE_OBJECT = 30 };

typedef struct {
    Arena *arena;
    DecodeMode mode;
    Faults *faults;
    size_t explains_until; /* A count of errors. */
} Decoder;

static void decode_message(const Decoder *decoder, const Level *level);

static void become_text(Value *value, const char *text)
{
    value->type = VALUE_STRING;
    value->text = text;
    value->length = strlen(text);
}

static void add_zeros(Arena *arena, const Message *message, Value *map, uint64_t present);

/* What a null item decodes to. A time has no zero, and stays null. */
static void become_zero(Arena *arena, const SchemaField *schema, Value *value)
{
    *value = (Value){.line = value->line, .key = value->key, .next = value->next, .first = NULL, .last = NULL};
    switch (schema->type) {
    case TYPE_MESSAGE:
        value->type = VALUE_MAP;
        add_zeros(arena, schema->message, value, 0);
        break;
    case TYPE_STRING:
    case TYPE_BYTES:
        become_text(value, "");
        break;
    case TYPE_QUANTITY:
        become_text(value, "0");
        break;
    case TYPE_BOOL:
        value->type = VALUE_BOOL;
        break;
    case TYPE_INT32:
    case TYPE_INT64:
    case TYPE_INT_OR_STRING:
        value->type = VALUE_INT;
        break;
    default:
        break;
    }
}

static void add_zeros(Arena *arena, const Message *message, Value *map, uint64_t present)
{
    for (uint64_t absent = message->always_printed & ~present; absent; absent &= absent - 1) {
        const SchemaField *schema = message->members[__builtin_ctzll(absent)];
        if (schema->holds != HOLDS_ONE || schema->flags & FLAG_POINTER)
            continue;
        Value *zero = value_new(arena, VALUE_NULL);
        become_zero(arena, schema, zero);
        if (zero->type != VALUE_NULL)
            value_add(map, schema->name, zero);
    }
}

static bool accept_integer(Value *value, int64_t least, int64_t most)
{
    if (value->type == VALUE_FLOAT && value->real == trunc(value->real) && fabs(value->real) < 0x1p63) {
        value->type = VALUE_INT;
        value->integer = (int64_t)value->real;
    }
    return value->type == VALUE_INT && value->integer >= least && value->integer <= most;
}

static bool accept_quantity(Arena *arena, Value *value)
{
    const char *text = quantity_stored_text(arena, value);
    if (text)
        become_text(value, text);
    return text;
}

enum { MICRO_DIGITS = 6 };

static bool accept_time(Arena *arena, Value *value, bool to_seconds)
{
    Instant instant;
    if (!instant_parse(value_text(value), &instant))
        return false;
    if (to_seconds && value->length != strlen("2025-01-02T03:04:05Z"))
        become_text(value, instant_format(arena, instant));
    const char *point = strchr(value->text, '.');
    return to_seconds || (point && strspn(point + 1, "0123456789") == MICRO_DIGITS);
}

static bool is_base64(const Value *value)
{
    size_t n = 0, padding = 0;
    for (size_t i = 0; i < value->length; i++) {
        char c = value->text[i];
        if (c == '\n' || c == '\r')
            continue;
        if (c == '=')
            padding++;
        else if (padding > 0 || !(g_ascii_isalnum(c) || c == '+' || c == '/'))
            return false;
        n++;
    }
    return n % 4 == 0 && padding <= 2;
}

static bool is_string_list(const Value *value)
{
    VALUE_EACH (item, value) {
        if (item->type != VALUE_STRING)
            return false;
    }
    return value->type == VALUE_LIST;
}

/* Whether value has the type. If so, it is left in the server's form. */
static bool accept(Arena *arena, FieldType type, Value *value)
{
    switch (type) {
    case TYPE_MESSAGE:
        return value->type == VALUE_MAP;
    case TYPE_STRING:
        return value->type == VALUE_STRING;
    case TYPE_BOOL:
        return value->type == VALUE_BOOL;
    case TYPE_INT32:
        return accept_integer(value, INT32_MIN, INT32_MAX);
    case TYPE_INT64:
        return accept_integer(value, INT64_MIN, INT64_MAX);
    case TYPE_DOUBLE:
        return value->type == VALUE_INT || value->type == VALUE_FLOAT;
    case TYPE_BYTES:
        return value->type == VALUE_STRING && is_base64(value);
    case TYPE_QUANTITY:
        return accept_quantity(arena, value);
    case TYPE_INT_OR_STRING:
        return value->type == VALUE_STRING || accept_integer(value, INT32_MIN, INT32_MAX);
    case TYPE_TIME:
    case TYPE_MICRO_TIME:
        return accept_time(arena, value, type == TYPE_TIME);
    case TYPE_STRING_LIST:
        return is_string_list(value);
    default:
        return true;
    }
}

static bool refuse(const Decoder *decoder, const Level *level, const SchemaField *schema, Holds holds,
                   const Field *field)
{
    fault_error(decoder->faults, field, "%s", mistake_wrong_type(decoder->arena, level, schema, holds, field->value));
    return false;
}

/* Quotes a number or a boolean, so that a label that lacks them still matches its selector. */
static bool mend_as_text(Arena *arena, Value *value)
{
    if (value->type == VALUE_BOOL)
        become_text(value, value->boolean ? "true" : "false");
    else if (value->type == VALUE_INT)
        become_text(value, arena_printf(arena, "%" G_GINT64_FORMAT, value->integer));
    else if (value->type == VALUE_FLOAT)
        become_text(value, arena_printf(arena, "%g", value->real));
    return value->type == VALUE_STRING;
}

static bool lacks_number(const SchemaField *schema, const Value *value)
{
    return schema->type == TYPE_QUANTITY && g_ascii_isalpha(*value_text(value));
}

/* Returns false for a value that cannot stay. */
static bool decode_item(const Decoder *decoder, const Level *level, const SchemaField *schema, const Field *field)
{
    Value *value = (Value *)field->value;
    bool is_bare_unit = lacks_number(schema, value);
    if (!accept(decoder->arena, schema->type, value)) {
        refuse(decoder, level, schema, HOLDS_ONE, field);
        return schema->type == TYPE_STRING && mend_as_text(decoder->arena, value);
    }
    if (is_bare_unit)
        fault_warning(decoder->faults, field, "has a unit but no number, which the API server takes for 0");
    if (schema->type == TYPE_MESSAGE)
        decode_message(decoder, &(Level){level, field, schema->message});
    return true;
}

/* Unlike value_unlink, takes no time. */
static void drop(Value *parent, Value *before, const Value *child)
{
    *(before ? &before->next : &parent->first) = child->next;
    if (!child->next)
        parent->last = before;
}

static void decode_items(const Decoder *decoder, const Level *level, const SchemaField *schema, const Field *field)
{
    Value *before = NULL;
    FIELD_EACH (item, field) {
        Value *value = (Value *)item.value;
        bool is_null = value->type == VALUE_NULL;
        if (!is_null && decode_item(decoder, level, schema, &item)) {
            before = value;
        } else if (is_null || schema->holds == HOLDS_LIST) { /* Later items keep their indexes. */
            become_zero(decoder->arena, schema, value);
            before = value;
        } else {
            drop((Value *)field->value, before, value);
        }
    }
}

static bool is_left_out(const SchemaField *schema, const Value *value)
{
    if ((schema->flags & (FLAG_OMIT_EMPTY | FLAG_POINTER)) != FLAG_OMIT_EMPTY)
        return false;
    if (schema->holds != HOLDS_ONE)
        return !value->first;
    switch (schema->type) {
    case TYPE_STRING:
    case TYPE_BYTES:
        return value->length == 0;
    case TYPE_BOOL:
        return !value->boolean;
    case TYPE_INT32:
    case TYPE_INT64:
        return value->integer == 0;
    default:
        return false;
    }
}

bool decode_scalar(Arena *arena, const SchemaField *schema, Value *value)
{
    return !lacks_number(schema, value) && accept(arena, schema->type, value) &&
           (schema->holds != HOLDS_ONE || !is_left_out(schema, value));
}

/* Returns whether the member stays. */
static bool decode_member(const Decoder *decoder, const Level *level, const SchemaField *schema, const Field *field)
{
    ValueType type = field->value->type;
    if (type == VALUE_NULL)
        return false;
    if (schema->holds == HOLDS_ONE)
        return decode_item(decoder, level, schema, field) && !is_left_out(schema, field->value);
    if (type != (schema->holds == HOLDS_LIST ? VALUE_LIST : VALUE_MAP))
        return refuse(decoder, level, schema, schema->holds, field);
    decode_items(decoder, level, schema, field);
    return !is_left_out(schema, field->value);
}

/* A misspelt member gets its right name and its index is returned, so that the faults within it are found too. */
static int report_unknown(const Decoder *decoder, const Level *level, const Field *field)
{
    if (decoder->faults->errors.n >= decoder->explains_until) {
        fault_error(decoder->faults, field, DECODE_UNKNOWN_FIELD);
        return -1;
    }
    Value *member = (Value *)field->value;
    fault_error(decoder->faults, field, "%s", mistake_unknown_field(decoder->arena, level, member));
    const SchemaField *meant = mistake_misspelt_field(decoder->arena, level, member);
    if (!meant || value_member(level->field->value, meant->name))
        return -1;
    value_rename((Value *)level->field->value, member, meant->name);
    return schema_member_index(level->message, meant->name);
}

static void decode_message(const Decoder *decoder, const Level *level)
{
    const Message *message = level->message;
    Value *map = (Value *)level->field->value, *before = NULL;
    uint64_t present = 0;
    VALUE_EACH (member, map) {
        const Field field = {level->field, member, member->key, 0};
        int index = schema_member_index(message, member->key);
        if (index < 0 && decoder->mode == DECODE_STRICT)
            index = report_unknown(decoder, level, &field);
        else if (index < 0 && decoder->mode == DECODE_DROP_UNKNOWN)
            fault_warning(decoder->faults, &field, DECODE_UNKNOWN_FIELD);
        if (index >= 0 && decode_member(decoder, level, message->members[index], &field)) {
            member->key = message->members[index]->name; /* The same text, but quicker to find. */
            present |= (uint64_t)1 << index;
            before = member;
        } else if (index < 0 && decoder->mode == DECODE_KEEP_UNKNOWN) {
            before = member;
        } else {
            drop(map, before, member);
        }
    }
    add_zeros(decoder->arena, message, map, present);
}

bool decode_part(Arena *arena, const Message *message, const Field *part, DecodeMode mode, Faults *faults)
{
    size_t n_errors = faults->errors.n;
    const SchemaField schema = {.name = "", .type = TYPE_MESSAGE, .message = message};
    const Decoder decoder = {arena, mode, faults, MIN(n_errors + MOST_EXPLAINED_IN_ONE_OBJECT, MOST_EXPLAINED)};
    decode_item(&decoder, NULL, &schema, part);
    return faults->errors.n == n_errors;
}

bool decode_object(Arena *arena, const Message *message, Value *object, DecodeMode mode, Faults *faults)
{
    return decode_part(arena, message, &(Field){.value = object}, mode, faults);
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp((*(const Value *const *)a)->key, (*(const Value *const *)b)->key);
}

static void sort_members(Arena *arena, Value *map)
{
    SPAN(Value *) members;
    span_reserve(arena, members, value_count(map));
    VALUE_EACH (member, map)
        *span_next(members) = member;
    qsort(members.items, members.n, sizeof *members.items, compare_keys);
    map->first = map->last = NULL;
    SPAN_EACH (member, members)
        value_add(map, (*member)->key, *member);
}

static void arrange_member(Arena *arena, const SchemaField *schema, Value *member)
{
    if (schema->holds == HOLDS_MAP && member->type == VALUE_MAP)
        sort_members(arena, member);
    if (member->type == VALUE_LIST && !member->first && !(schema->flags & (FLAG_OMIT_EMPTY | FLAG_NON_NULL)))
        member->type = VALUE_NULL; /* The store's protobuf cannot tell an empty list from none. */
    if (!schema->message)
        return;
    if (schema->holds == HOLDS_ONE) {
        decode_arrange(arena, schema->message, member);
        return;
    }
    VALUE_EACH (item, member)
        decode_arrange(arena, schema->message, item);
}

void decode_arrange(Arena *arena, const Message *message, Value *object)
{
    if (object->type != VALUE_MAP)
        return;
    Value unplaced = *object;
    object->first = object->last = NULL;
    for (size_t i = 0; i < message->n_members; i++) {
        const SchemaField *schema = message->members[i];
        Value *member = value_remove(&unplaced, schema->name);
        if (member)
            arrange_member(arena, schema, value_add(object, schema->name, member));
        else if (message->always_printed >> i & 1)
            value_add(object, schema->name, value_new(arena, VALUE_NULL));
    }
    for (Value *unknown = unplaced.first, *next; unknown; unknown = next) {
        next = unknown->next;
        value_add(object, unknown->key, unknown);
    }
}
