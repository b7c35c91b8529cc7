/* Parses JSON. No other file knows yajl. */
#pragma once
#include "doc/builder.h"
#include "doc/cursor.h"

typedef enum {
    JSON_READ,
    JSON_BROKEN,  /* The text began as JSON, with a quoted key. */
    JSON_UNLIKELY /* It failed before any key, so it is more likely YAML. */
} JsonResult;

/* Called just after an item of a List. It may take further items off the cursor, each with the comma before it.
 * Returns false after a failure of the builder. */
typedef bool AfterItem(void *context);

/* Builds the next value, and leaves the cursor just after it. after_item may be NULL. */
JsonResult json_read(Cursor *cursor, Builder *builder, AfterItem *after_item, void *context);
