/* Every resource and field of the Kubernetes API, compiled from data/api-schema.txt at build time. */
#pragma once
#include <stdbool.h>

typedef struct Message Message;

typedef struct {
    const char *api_version, *kind, *plural, *singular;
    bool namespaced;
    const Message *message;
} Resource;

/* NULL for what the API server does not serve. */
const Resource *schema_resource(const char *api_version, const char *kind);
