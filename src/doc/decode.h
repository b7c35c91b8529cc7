/* Checks a document against its schema, as the API server's strict decoding does. */
#pragma once
#include "doc/fault.h"
#include "doc/schema.h"

/* The last gives a warning for each field that it drops, with the message DECODE_UNKNOWN_FIELD. */
typedef enum { DECODE_STRICT, DECODE_KEEP_UNKNOWN, DECODE_DROP_UNKNOWN } DecodeMode;

#define DECODE_UNKNOWN_FIELD "unknown field"

/* Reports unknown fields and wrong types, each with its likely meaning, and mends them or takes them out of the tree so
 * that later checks can go on. What stays is in the server's form: no nulls, no empty value that the server would leave
 * out, every zero that it would print (`resources: {}`, `targetPort: 0`), and each quantity as its canonical string.
 * Returns false if it reported an error. */
bool decode_object(Arena *arena, const Message *message, Value *object, DecodeMode mode, Faults *faults);

/* The same for a part of a document, so that faults have their whole path. Changes part->value. */
bool decode_part(Arena *arena, const Message *message, const Field *part, DecodeMode mode, Faults *faults);

/* Decodes a text or a number that stands in a field, or among its items. Returns false, and reports nothing, if
 * decode_object would report it or take it out. */
bool decode_scalar(Arena *arena, const SchemaField *schema, Value *value);

/* Puts a decoded object as the server prints it: fields in the schema's order, maps sorted, and its few nulls. */
void decode_arrange(Arena *arena, const Message *message, Value *object);
