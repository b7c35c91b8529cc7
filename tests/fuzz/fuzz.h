/* What the fuzz targets share. Beside the sanitizers, each holds its parser to a property. */
#pragma once
#include <stdint.h>

#include "base/bytes.h"
#include "doc/value.h"

/* Each target defines this. text ends in a NUL, and may hold others. */
void fuzz(Arena *arena, Bytes text);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A parser gives a result or an error that says something, never both and never neither. Clears *error. */
void expect_result_or_error(const void *result, GError **error);

/* What berth writes as JSON and as YAML, and what it packs, reads back as the same tree. */
void expect_round_trips(Arena *arena, const Value *value);

/* Reads text as a file of objects, in pieces whose size depends on it, and admits them. */
void read_as_file(Bytes text);
