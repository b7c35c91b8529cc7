/* Writes a value tree as text. */
#pragma once
#include "doc/value.h"

typedef enum {
    JSON_COMPACT,
    JSON_INDENTED,
    JSON_AS_GO, /* Compact, with Go's escapes: Kubernetes compares a ControllerRevision's data byte for byte. */
} JsonLayout;

/* No newline follows. */
void writer_json(GString *out, const Value *value, JsonLayout layout);

/* Block style, which reads back as the same tree, in berth and in kubectl. Ends in a newline. */
void writer_yaml(GString *out, const Value *value);
