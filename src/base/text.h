/* For searches among words of which most differ at once, and the one that matches is often the very same literal. */
#pragma once
#include <stdbool.h>
#include <string.h>

static inline bool text_equal(const char *a, const char *b)
{
    return a == b || (a[0] == b[0] && (!a[0] || (a[1] == b[1] && strcmp(a, b) == 0)));
}
