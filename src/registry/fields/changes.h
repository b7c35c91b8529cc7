/* From objects to sets of places. */
#pragma once
#include "registry/fields/parts.h"

typedef struct {
    FieldSet *written; /* Added or changed. */
    FieldSet *removed;
} Changes;

Changes changes_between(Arena *arena, PartType type, const Value *before, const Value *after);

/* The places that an applied configuration has an opinion on. */
FieldSet *changes_claimed(Arena *arena, PartType type, const Value *applied);

/* Like value_equal, but a member that is null counts as absent, and 1.0 is 1. */
bool changes_none(const Value *a, const Value *b);
