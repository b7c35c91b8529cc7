/* /openapi/v2 and /openapi/v3, made on demand from the schema table: what `kubectl apply`, `explain` and helm need. */
#pragma once
#include <glib.h>

/* Appends the answer to a GET, which may be empty, and returns its media type. NULL for any other path. */
const char *openapi_answer(GString *out, const char *path);
