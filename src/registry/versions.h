/* The two kinds that are served in two forms: events, and autoscalers. Each is stored in one. */
#pragma once
#include "doc/schema.h"
#include "doc/value.h"

/* The resource in whose form objects of this one are stored: itself, for all but two. */
const Resource *versions_stored(const Resource *resource);

/* Turns a stored object into the form of resource, in place. */
void versions_show(Arena *arena, const Resource *resource, Value *object);

/* The way back. What the form of resource cannot say is kept from stored, the old version, which may be NULL. */
void versions_store(Arena *arena, const Resource *resource, Value *object, const Value *stored);
