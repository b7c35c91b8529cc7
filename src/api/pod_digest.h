/* All that a pod's view is made from but its identity, in a few hundred bytes. Making a digest touches nothing that is
 * shared, so any thread may do it. */
#pragma once
#include "api/pod.h"
#include "api/replica.h"

typedef struct {
    Packed essence;
    Packed rest; /* Of its metadata, and its status. */
} PodDigest;

/* Of a pod as the registry has created it. Changes document. */
PodDigest pod_digest_new(Arena *arena, Arena *scratch, Value *document);

/* As object_new of the document, had it that identity. */
const Object *pod_digest_view(Arena *scratch, PodDigest digest, const ReplicaIdentity *identity);
