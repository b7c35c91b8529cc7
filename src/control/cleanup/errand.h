/* One request to the API server, from a controller that needs to read the answer. */
#pragma once
#include "control/key.h"

typedef struct {
    Key key;            /* Whose it is. */
    const char *method; /* A PATCH is strategic. */
    const Resource *resource;
    const char *namespace, *name, *subresource; /* Each NULL or empty for none. */
    const char *path;                           /* In place of the four above. */
    const char *query;                          /* Or NULL. */
    const Value *body;                          /* Or NULL. */
} Errand;

typedef struct {
    int status;          /* Of HTTP; 0 when no answer came. */
    const char *message; /* Says why it failed. Else "". */
    const Value *object; /* Or NULL. */
} Reply;

enum { REPLY_NOT_FOUND = 404, REPLY_NOT_ALLOWED = 405, REPLY_CONFLICT = 409 };

static inline bool reply_is_ok(const Reply *reply)
{
    return reply->status >= 200 && reply->status < 300;
}
