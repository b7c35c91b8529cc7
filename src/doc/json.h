/* Parses JSON. No other file knows yajl. */
#pragma once
#include "doc/builder.h"
#include "doc/cursor.h"

typedef enum {
    JSON_READ,
    JSON_BROKEN,  /* The text began as JSON, with a quoted key. */
    JSON_UNLIKELY /* It failed before any key, so it is more likely YAML. */
} JsonResult;

/* Builds the next value, and leaves the cursor just after it. */
JsonResult json_read(Cursor *cursor, Builder *builder);
