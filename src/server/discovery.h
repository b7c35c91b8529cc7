/* What the server serves, as clients ask for it: /api, /api/v1, /apis, /apis/GROUP and /apis/GROUP/VERSION. */
#pragma once
#include "doc/schema.h"
#include "doc/value.h"

typedef struct {
    const char *address; /* HOST:PORT */
    /* Asked about each verb of the schema. subresource is NULL for the resource itself. What has no verb is left out.
     */
    bool (*serves)(const Resource *resource, const Subresource *subresource, const char *verb);
} Discovery;

/* The answer to a GET, and its media type; NULL for any other path. accept is the header, or NULL. */
Value *discovery_answer(Arena *arena, const Discovery *discovery, const char *path, const char *accept,
                        const char **content_type);
