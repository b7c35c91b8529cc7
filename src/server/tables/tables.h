/* The columns that `kubectl get` shows: a meta.k8s.io/v1 Table. Results borrow from the objects. */
#pragma once
#include "doc/schema.h"
#include "doc/value.h"

typedef enum { INCLUDE_METADATA, INCLUDE_OBJECT, INCLUDE_NONE } RowObject;

/* From the includeObject parameter, which may be NULL. Returns false for an unknown word. */
bool tables_parse_include(const char *word, RowObject *include);

/* A Table with no rows yet; "rows" is its last member. metadata is the list's, or {"resourceVersion": ...} of a single
 * object. In a watch only the first event has columns. */
Value *tables_new(Arena *arena, const Resource *resource, const Value *metadata, bool with_columns);

/* An item of "rows". object is in the form of resource, with its kind and apiVersion. */
Value *tables_row(Arena *arena, const Resource *resource, const Value *object, RowObject include, Instant now);
