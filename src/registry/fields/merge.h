/* What server-side apply does to the values of an object. Results share parts with the arguments. */
#pragma once
#include "registry/fields/parts.h"

/* Why a configuration does not fit the schema, in kube-apiserver's words; or NULL. */
const char *merge_misfit(Arena *arena, PartType type, const Value *applied);

/* live with the values of applied, which fits. Either may be NULL. */
const Value *merge_values(Arena *arena, PartType type, const Value *live, const Value *applied);

/* value without what was applied last time and now has no owner. */
const Value *merge_prune(Arena *arena, PartType type, const Value *value, FieldSet *last, FieldSet *owned);
