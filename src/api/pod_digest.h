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
Packed pod_digest_essence(Arena *arena, Arena *scratch, const Value *document); /* That part alone. */

/* Most digests have the same rest as the one before, whose view then serves as a model. Start from a zeroed one. */
typedef struct {
    Packed rest;
    const Pod *model;
    Arena arena;
} DigestReader;

/* As object_new of the document, had it that identity. */
const Object *pod_digest_view(DigestReader *reader, PodDigest digest, const ReplicaIdentity *identity, Arena *scratch);
void pod_digest_reader_clear(DigestReader *reader);
