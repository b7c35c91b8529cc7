/* The entries of metadata.managedFields, and what every kind of write does to them. */
#pragma once
#include "registry/fields/changes.h"
#include "registry/fields/fields.h"

typedef struct {
    const char *manager, *api_version, *subresource;
    bool is_applier;
    const char *time; /* "" for none. */
    FieldSet *fields; /* An owner of nothing is as good as gone. */
} Owner;

typedef SPAN(Owner) Owners;

/* Of the objects that the write is about. */
const Message *owners_message(const FieldWrite *write);
const char *owners_api_version(const FieldWrite *write);
const char *owners_kind(const FieldWrite *write);

/* None if any entry is malformed. is_foreign: a client wrote the entries. */
Owners owners_read(Arena *arena, const Value *object, bool is_foreign);
void owners_write(Arena *arena, Owners owners, Value *object);

/* The owner that is the same as like, or NULL. An applier is one owner in all API versions. */
Owner *owners_find(Owners owners, const Owner *like);

/* The same, but adds one that owns nothing if need be. Pointers into owners go stale. */
Owner *owners_ensure(Arena *arena, Owners *owners, const Owner *like);

/* Leaves out what the write cannot own: the object's identity, and what the server resets on such a write. */
FieldSet *owners_ownable(const FieldWrite *write, FieldSet *set);
Changes owners_changes(const FieldWrite *write, const Value *before, const Value *after);

/* Everyone but spared, who may be NULL, loses what changed. */
void owners_dispossess(Arena *arena, Owners owners, Changes changes, const Owner *spared);

/* Makes the writer own what it changed, by an Update. */
void owners_update(const FieldWrite *write, Owners *owners, const Value *before, const Value *after);
