/* What a write cannot come to own, since the server does not take it from the request. */
#include "registry/fields/owners.h"

#define PATHS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *const *const identity = PATHS(
    "apiVersion", "kind", "metadata.name", "metadata.namespace", "metadata.creationTimestamp", "metadata.selfLink",
    "metadata.uid", "metadata.generation", "metadata.managedFields", "metadata.resourceVersion");

/* Where a resource departs from the rule: the object itself resets its status, and /status resets the spec. */
static const struct {
    const char *plural, *subresource;
    const char *const *resets;
    const char *const *takes_only;
} exceptions[] = {
    {"pods", "status", PATHS("spec", "metadata.deletionTimestamp", "metadata.ownerReferences")},
    {"pods", "resize",
     .takes_only = PATHS("spec.containers.*.resources", "spec.containers.*.resizePolicy",
                         "spec.initContainers.*.resources", "spec.initContainers.*.resizePolicy")},
    {"deployments", "status", PATHS("spec", "metadata.labels")},
    {"certificatesigningrequests", "", PATHS("spec", "status")},
    {"certificatesigningrequests", "status", PATHS("spec", "status.conditions")},
    {"certificatesigningrequests", "approval", PATHS("spec", "status.certificate")},
    {"apiservices", "status", PATHS("spec", "metadata")},
    {"customresourcedefinitions", "status", PATHS("spec", "metadata")},
    {"flowschemas", "status", PATHS("spec", "metadata")},
    {"prioritylevelconfigurations", "status", PATHS("spec", "metadata")},
    {"resourceclaims", "status", PATHS("spec", "metadata")},
    {"validatingadmissionpolicies", "status", PATHS("spec", "metadata")},
    {"volumeattachments", "status", PATHS("spec", "metadata")},
};

static FieldSet *within_any(Arena *arena, FieldSet *set, const char *const *paths)
{
    FieldSet *found = NULL;
    for (; set && *paths; paths++)
        found = fieldset_union(arena, found, fieldset_within(arena, set, *paths));
    return found;
}

static FieldSet *without(Arena *arena, FieldSet *set, const char *const *paths)
{
    return fieldset_minus(arena, set, within_any(arena, set, paths));
}

FieldSet *owners_ownable(const FieldWrite *write, FieldSet *set)
{
    Arena *arena = write->arena;
    set = without(arena, set, identity);
    if (!set || !schema_subresource(write->resource, "status") || g_str_equal(write->subresource, "scale"))
        return set;
    for (size_t i = 0; i < G_N_ELEMENTS(exceptions); i++) {
        if (g_str_equal(exceptions[i].plural, write->resource->plural) &&
            g_str_equal(exceptions[i].subresource, write->subresource))
            return exceptions[i].resets ? without(arena, set, exceptions[i].resets)
                                        : within_any(arena, set, exceptions[i].takes_only);
    }
    return without(arena, set, PATHS(g_str_equal(write->subresource, "status") ? "spec" : "status"));
}
