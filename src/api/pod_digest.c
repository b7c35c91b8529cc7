#include "api/pod_digest.h"

#include "api/pod_essence.h"

Packed pod_digest_essence(Arena *arena, Arena *scratch, const Value *document)
{
    return packed_new(arena, pod_essence(scratch, value_get(document, "spec"), value_get(document, "status")));
}

PodDigest pod_digest_new(Arena *arena, Arena *scratch, Value *document)
{
    const Value *status = value_get(document, "status");
    Value *metadata = value_get(document, "metadata"), *rest = value_new(scratch, VALUE_MAP);
    value_remove(metadata, "name");
    value_remove(metadata, "labels");
    value_remove(metadata, "uid");
    value_add(rest, "metadata", value_alias(scratch, metadata));
    value_add(rest, "status", value_alias(scratch, status));
    return (PodDigest){pod_digest_essence(arena, scratch, document), packed_new(arena, rest)};
}

const Object *pod_digest_view(DigestReader *reader, PodDigest digest, const ReplicaIdentity *identity, Arena *scratch)
{
    const PodSpec *spec = pod_spec_of_essence(digest.essence, scratch);
    if (!packed_equal(reader->rest, digest.rest)) {
        arena_reset(&reader->arena);
        reader->rest = packed_copy(&reader->arena, digest.rest);
        reader->model = pod_new(packed_open(scratch, digest.rest), pod_spec_ref(spec));
        arena_defer(&reader->arena, (GDestroyNotify)object_unref, reader->model);
    }
    const Object *view = replica_of_pod(reader->model, spec, identity);
    pod_spec_unref(spec);
    return view;
}

void pod_digest_reader_clear(DigestReader *reader)
{
    arena_clear(&reader->arena);
    *reader = (DigestReader){0};
}
