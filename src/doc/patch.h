/* The ways to change a document by another. Each returns a new tree in arena, and leaves its arguments alone. */
#pragma once
#include "doc/schema.h"
#include "doc/value.h"

/* RFC 7386. */
Value *patch_merge(Arena *arena, const Value *target, const Value *patch);

/* RFC 6902. NULL with *error set when an operation fails. */
Value *patch_json(Arena *arena, const Value *target, const Value *operations, GError **error);

/* A strategic merge patch: lists merge by the schema's keys. NULL with *error set for a malformed one. */
Value *patch_strategic(Arena *arena, const Message *message, const Value *target, const Value *patch, GError **error);

/* kubectl apply's three-way merge: sets what wanted has, and removes what only last_applied (may be NULL) has. */
Value *patch_apply(Arena *arena, const Message *message, const Value *current, const Value *last_applied,
                   const Value *wanted, GError **error);
