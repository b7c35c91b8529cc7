/* Words for the ways in which a document can miss its schema, with what the writer likely meant. For decode.c. */
#pragma once
#include "doc/field.h"
#include "doc/schema.h"

/* A map that is being decoded, and those around it. */
typedef struct Level {
    const struct Level *outer;
    const Field *field;
    const Message *message;
} Level;

/* For a member of level's map that its message lacks. */
const char *mistake_unknown_field(Arena *arena, const Level *level, const Value *member);

/* The field of level's message that member's key misspells, or NULL. */
const SchemaField *mistake_misspelt_field(Arena *arena, const Level *level, const Value *member);

/* For a value that is not the list, the map or the single item (holds says which) that a field of level's map wants. */
const char *mistake_wrong_type(Arena *arena, const Level *level, const SchemaField *wanted, Holds holds,
                               const Value *value);
