/* All that a pod's view is made from, in a few hundred bytes. Making a digest touches nothing that is shared, so any
 * thread may do it. */
#pragma once
#include "api/pod.h"

typedef struct {
    Packed essence;
    Packed rest; /* The document, of whose spec only nodeName is left. */
} PodDigest;

/* Changes document, whose arena is scratch. */
PodDigest pod_digest_new(Arena *arena, Arena *scratch, Value *document);

/* As object_new of the document, had it that uid. */
const Object *pod_digest_view(Arena *scratch, PodDigest digest, const char *uid);
