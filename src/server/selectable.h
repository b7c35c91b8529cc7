/* The fields of each kind that a fieldSelector can name, beyond its name and namespace. */
#pragma once
#include "base/symbol.h"
#include "doc/schema.h"
#include "doc/value.h"

typedef struct {
    const char *label; /* NULL ends a table. */
    const char *unset; /* What an absent value reads as; NULL for "". */
    const char *path;  /* Where it is not the label. */
    const char *other_path;
    const char *new_label; /* In events.k8s.io. */
} Selectable;

#define SELECTABLE_NODE "spec.nodeName" /* The first of a kind that has it. */

/* Never NULL. */
const Selectable *selectable_of(const Resource *resource);
size_t selectable_count(const Selectable *fields);

/* The index of a label in the table of resource, or -1. */
int selectable_find(const Resource *resource, const char *label);

/* A new reference. object is in its stored form. */
Symbol selectable_read(const Selectable *field, const Value *object);
