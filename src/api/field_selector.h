/* Field selectors, as kubectl's --field-selector and the API's fieldSelector parameter have them. */
#pragma once
#include "base/error.h"
#include "base/span.h"

typedef struct {
    const char *path, *value;
    bool is_negated;
} FieldTerm;

typedef SPAN(FieldTerm) FieldTerms;

/* spec.nodeName=n1,status.phase!=Failed. Appends to terms, and an empty text selects everything. */
bool field_selector_parse(Arena *arena, const char *text, FieldTerms *terms, GError **error);
