/* Which manager owns which fields of an object (metadata.managedFields), and server-side apply.
 * Objects are decoded, and live is NULL when the write creates one. Results may borrow from the arguments. */
#pragma once
#include "base/span.h"
#include "doc/schema.h"
#include "doc/value.h"

typedef struct {
    Arena *arena;
    const Resource *resource;
    const char *subresource; /* "" for the object itself. With "scale" the objects are Scales. */
    const char *manager;
    Instant now;
} FieldWrite;

/* The fieldManager parameter (may be NULL) or, without one, the start of the User-Agent (may be NULL). */
const char *fields_manager_name(Arena *arena, const char *parameter, const char *user_agent);

/* Before a body is decoded, which would drop the empty list that asks for managedFields to be cleared. */
void fields_note_reset(Arena *arena, Value *object);

/* For a create, an update, or a patch other than apply: sets the managedFields of object.
 * object has its defaults. Admission comes later, so that nobody owns what it adds. */
void fields_update(const FieldWrite *write, const Value *live, Value *object);

typedef struct {
    const char *field, *message; /* A cause of the Status, whose reason is FieldManagerConflict. */
} FieldConflict;

typedef struct {
    int code; /* 400 (BadRequest), 409 (Conflict), or 500 (no reason) for a body that does not fit the schema. */
    const char *message;
    SPAN(FieldConflict) conflicts;
} ApplyRefusal;

/* applied is the body as it was read: not decoded, with its nulls and empty values. Returns a new tree with its
 * managedFields set, which needs decoding and defaults but not fields_update; or NULL, and fills *refusal. */
Value *fields_apply(const FieldWrite *write, const Value *live, const Value *applied, bool force,
                    ApplyRefusal *refusal);

/* Last, before object is compared with live: a write that changes nothing but the times of managedFields gets the
 * old times back, and so is no write. */
void fields_settle_times(const Value *live, Value *object);

/* A write to /scale: give the parent's Scale its owners, call fields_update or fields_apply with that Scale as live,
 * and carry the new Scale's owners back to the parent's next version. A client is never shown a Scale's owners. */
void fields_to_scale(const FieldWrite *write, const Value *parent, Value *scale);
void fields_from_scale(const FieldWrite *write, const Value *scale, Value *parent);
