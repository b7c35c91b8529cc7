/* How the schema divides a value into parts that can have different owners. */
#pragma once
#include "base/span.h"
#include "doc/schema.h"
#include "registry/fields/fieldset.h"

/* The type of a field, or with HOLDS_ONE that of each of its items. */
typedef struct {
    const SchemaField *field;
    Holds holds;
} PartType;

/* The type of a whole object. Lives to the end of the enclosing block. */
#define PART_ROOT(root) ((PartType){&(const SchemaField){.name = "", .message = (root)}, HOLDS_ONE})

typedef struct {
    const char *step;
    const Value *value;
    PartType type;
    size_t position;  /* Among the items of a list. */
    size_t n_repeats; /* How many later items have the same step. They follow this one. */
} Part;

typedef SPAN(Part) Parts;

/* Owned as a whole: a scalar, or an atomic list, map or message. */
bool part_is_atomic(PartType type);

static inline bool part_is_message(PartType type)
{
    return type.holds == HOLDS_ONE && type.field->message;
}

/* The step to an item of a list that is not atomic. A key that is left out has its default. */
const char *part_item_step(Arena *arena, const SchemaField *list, const Value *item);

/* In the order of their steps. with_zeros adds what Go would print of the absent members of a message. */
Parts parts_of(Arena *arena, PartType type, const Value *value, bool with_zeros);

/* The first with that step, or NULL. */
const Part *parts_find(Parts parts, const char *step);
