/* One version of a stored object: its JSON, and what selectors ask about. Immutable once shared, and counted. */
#pragma once
#include "api/labels.h"
#include "base/bytes.h"
#include "server/selectable.h"

typedef struct {
    uint32_t refs;
    uint32_t n_fields;
    int64_t revision; /* 0 until it is in the store. */
    Instant written;  /* For the expiry of events. */
    const char *path; /* NAMESPACE/NAME, or the name alone. */
    const char *name;
    Symbol namespace;
    const LabelSet *labels;
    Bytes json;      /* As it is stored: with no resourceVersion. A NUL follows it. */
    Symbol fields[]; /* One for each of the kind's selectable fields. */
} Record;

typedef SPAN(const Record *) Records;

/* json is object's text, which begins with its kind, apiVersion and metadata. NULL if it does not. */
Record *record_new(const Selectable *fields, const Value *object, Bytes json);
const Record *record_ref(const Record *record);
void record_unref(const Record *record); /* Accepts NULL. */

/* The object as it is printed, under a resourceVersion unless that is 0. An item of a list has no kind. */
void record_append(GString *out, const Record *record, int64_t revision, bool with_kind);
Value *record_print(Arena *arena, const Record *record, int64_t revision);

/* The object, decoded, with its resourceVersion. */
Value *record_open(Arena *arena, const Record *record, const Resource *resource);

const char *revision_format(Arena *arena, int64_t revision);
const char *record_path(Arena *arena, const char *namespace, const char *name);
