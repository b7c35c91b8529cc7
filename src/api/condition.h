/* The entries of a document's status.conditions. */
#pragma once
#include "doc/value.h"

/* NULL when status, which may be NULL, has none of that type. */
static inline Value *condition_find(const Value *status, const char *type)
{
    return value_find(value_get(status, "conditions"), "type", type);
}

/* The same, from the root of the object. */
static inline Value *condition_of(const Value *object, const char *type)
{
    return condition_find(value_get(object, "status"), type);
}

/* False for NULL. */
static inline bool condition_is_true(const Value *condition)
{
    return value_text_is(value_get(condition, "status"), "True");
}

/* Returns the condition of that type, made if it is absent. Its lastTransitionTime moves only with its truth. */
Value *condition_set(Arena *arena, Value *status, const char *type, const char *truth, Instant now);
