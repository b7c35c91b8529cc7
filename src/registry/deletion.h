/* What a DELETE does to an object: grace, finalizers, and the fate of its dependents. */
#pragma once
#include "registry/registry.h"

typedef enum {
    DELETION_REMOVES,
    DELETION_MARKS,         /* Store the object, which may be as it was. Its grace or a finalizer holds it. */
    DELETION_MARKS_REMOVES, /* Store it, so that watchers see it terminate, and then remove it. */
} Deletion;

/* options is a DeleteOptions, or NULL. */
void deletion_check_options(const Value *options, Faults *faults);

/* Why an object that every cluster needs cannot go, or NULL. */
const char *deletion_refusal(const Resource *resource, const char *name);

/* Marks object as the result says. */
Deletion deletion_begin(const Request *request, const Resource *resource, Value *object, const Value *options);

/* Whether an update has taken from a terminating object the last thing that held it. */
bool deletion_is_due(const Resource *resource, const Value *object);
