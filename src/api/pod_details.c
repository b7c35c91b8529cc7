#include "api/pod.h"

static const char *const metadata_keys[] = {"annotations", "finalizers", "ownerReferences",
                                            "deletionGracePeriodSeconds", NULL};
static const char *const spec_keys[] = {"hostname", "subdomain", "restartPolicy", "activeDeadlineSeconds",
                                        "volumes",  NULL};
static const char *const container_keys[] = {"name", "ports", "restartPolicy", NULL};

static Value *excerpt(Arena *arena, const Value *map, const char *const *keys)
{
    Value *kept = value_new(arena, VALUE_MAP);
    for (; *keys; keys++) {
        const Value *member = value_get(map, *keys);
        if (member)
            value_add(kept, *keys, value_alias(arena, member));
    }
    return kept;
}

static void keep_containers(Arena *arena, Value *kept, const Value *spec, const char *key)
{
    VALUE_EACH (container, value_get(spec, key))
        value_append(value_ensure(arena, kept, key, VALUE_LIST), excerpt(arena, container, container_keys));
}

void pod_keep_details(const Pod *pod, const Value *document)
{
    g_auto(Arena) arena = {0};
    const Value *spec = value_get(document, "spec");
    Value *details = excerpt(&arena, document, (const char *const[]){"status", NULL});
    value_add(details, "metadata", excerpt(&arena, value_get(document, "metadata"), metadata_keys));
    Value *kept = value_add(details, "spec", excerpt(&arena, spec, spec_keys));
    keep_containers(&arena, kept, spec, "initContainers");
    keep_containers(&arena, kept, spec, "containers");
    Pod *own = (Pod *)pod;
    own->meta.document = packed_new(&own->meta.arena, details);
    VALUE_EACH (finalizer, value_at(details, "metadata.finalizers"))
        own->is_tracked = own->is_tracked || value_text_is(finalizer, FINALIZER_JOB_TRACKING);
}
