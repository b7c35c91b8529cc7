/* A set of places in an object, kept in the form that is stored, FieldsV1, so that a write converts nothing.
 * A key is a step: "f:name", "k:{\"port\":80}" for the item with that key, or "v:1" for the item with that value.
 * A place is in the set if its map is empty or starts with ".". NULL is the empty set. Sets share their parts. */
#pragma once
#include "doc/value.h"

typedef const Value FieldSet;

/* The order of steps within a set, which is kube-apiserver's: port 80 comes before port 443. */
int fieldset_order(const char *a, const char *b);

/* The step to the item of a list with that key (a map) or value. */
const char *fieldset_step(Arena *arena, char prefix, const Value *identity);

/* JSON as Go writes it: members sorted, and <, > and & escaped. */
const char *fieldset_json(Arena *arena, const Value *value);

/* To build a set: start from NULL, add the steps in order, and close it. Adding an empty set does nothing. */
void fieldset_add(Arena *arena, Value **open, const char *step, FieldSet *below);
FieldSet *fieldset_close(Arena *arena, Value *open, bool has_root);

bool fieldset_has_root(FieldSet *set);
Value *fieldset_first(FieldSet *set); /* The first step. */

/* For a walk in order: what is below step, searching on from *cursor, which starts as fieldset_first. */
FieldSet *fieldset_seek(FieldSet **cursor, const char *step);

FieldSet *fieldset_union(Arena *arena, FieldSet *a, FieldSet *b);
FieldSet *fieldset_common(Arena *arena, FieldSet *a, FieldSet *b);
FieldSet *fieldset_minus(Arena *arena, FieldSet *a, FieldSet *b);

/* The part at or below a path such as spec.containers.*.resources. */
FieldSet *fieldset_within(Arena *arena, FieldSet *set, const char *path);

/* Reads a fieldsV1, or returns false. Unless is_foreign, its steps are trusted to be spelled as here. */
bool fieldset_read(Arena *arena, const Value *fields, bool is_foreign, FieldSet **set);

/* A step as messages show it: .name, [port=80,protocol="TCP"] or [=1]. */
const char *fieldset_step_text(Arena *arena, const char *step);
