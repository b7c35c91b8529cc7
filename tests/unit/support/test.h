/* cmocka, with the headers that it needs before it. */
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "api/catalog.h"
#include "doc/value.h"

#define TEST(name) static void name(G_GNUC_UNUSED void **state)

/* Parses one YAML or JSON value, or fails the test. */
Value *test_value(Arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The view of one object, as written: no defaults, no admission. The caller owns the reference. */
const Object *test_object(const char *format, ...) G_GNUC_PRINTF(1, 2);
