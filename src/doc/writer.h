/* Writes a value tree as text. */
#pragma once
#include "doc/value.h"

typedef enum { JSON_COMPACT, JSON_INDENTED } JsonLayout;

/* No newline follows. */
void writer_json(GString *out, const Value *value, JsonLayout layout);

/* Block style, which reads back as the same tree, in berth and in kubectl. Ends in a newline. */
void writer_yaml(GString *out, const Value *value);
