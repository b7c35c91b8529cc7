#include "api/pod_digest.h"

#include "api/pod_essence.h"

PodDigest pod_digest_new(Arena *arena, Arena *scratch, Value *document)
{
    Value *spec = value_remove(document, "spec"), *node = value_get(spec, "nodeName");
    Packed essence = packed_new(arena, pod_essence(scratch, spec, value_get(document, "status")));
    if (node)
        value_add(value_ensure(scratch, document, "spec", VALUE_MAP), "nodeName", value_alias(scratch, node));
    return (PodDigest){essence, packed_new(arena, document)};
}

const Object *pod_digest_view(Arena *scratch, PodDigest digest, const char *uid)
{
    Value *document = packed_open(scratch, digest.rest);
    value_set_text(scratch, value_get(document, "metadata"), "uid", uid);
    return &pod_new(document, pod_spec_of_essence(digest.essence, scratch))->meta;
}
