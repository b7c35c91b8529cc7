#include "api/pod_digest.h"

#include "api/pod_essence.h"

PodDigest pod_digest_new(Arena *arena, Arena *scratch, Value *document)
{
    const Value *status = value_get(document, "status");
    Value *metadata = value_get(document, "metadata"), *rest = value_new(scratch, VALUE_MAP);
    value_remove(metadata, "name");
    value_remove(metadata, "labels");
    value_remove(metadata, "uid");
    value_add(rest, "metadata", value_alias(scratch, metadata));
    value_add(rest, "status", value_alias(scratch, status));
    return (PodDigest){packed_new(arena, pod_essence(scratch, value_get(document, "spec"), status)),
                       packed_new(arena, rest)};
}

const Object *pod_digest_view(Arena *scratch, PodDigest digest, const ReplicaIdentity *identity)
{
    Pod *pod = pod_new(packed_open(scratch, digest.rest), pod_spec_of_essence(digest.essence, scratch));
    replica_take_identity(&pod->meta, identity);
    return &pod->meta;
}
