/* What unquoted YAML text means to kubectl. That is YAML 1.1 without dates and base 60: `no` is false, `0644` is 420.
 */
#pragma once
#include "doc/value.h"

/* Turns a string into the null, boolean or number that it spells, if it spells one. A float stays a float even when it
 * is whole, and may be infinite or NaN. */
void scalar_resolve(Value *value);

/* The text of a resolved scalar that is the key of a map. NULL for null. */
const char *scalar_key(Arena *arena, const Value *value);

/* Gives a string the type that its tag names, such as "int" for !!int. False if it is not of that type. */
bool scalar_resolve_as(Arena *arena, Value *value, const char *type);
