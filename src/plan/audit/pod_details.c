#include "plan/audit/pod_details.h"

#include "plan/audit/mistakes.h"

struct PodDetails {
    const char *namespace;
    GHashTable *documents; /* From "namespace/name" to a Packed. */
    Arena arena;
};

PodDetails *pod_details_new(const char *namespace)
{
    PodDetails *details = g_new0(PodDetails, 1);
    details->namespace = arena_strdup(&details->arena, namespace);
    details->documents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return details;
}

void pod_details_free(PodDetails *details)
{
    if (!details)
        return;
    g_hash_table_unref(details->documents);
    arena_clear(&details->arena);
    g_free(details);
}

void pod_details_see(void *context, const Value *object)
{
    PodDetails *details = context;
    if (!value_text_is(value_get(object, "kind"), "Pod"))
        return;
    const Value *metadata = value_get(object, "metadata");
    bool matters = value_get(value_get(metadata, "annotations"), ANNOTATION_AUDIT_IGNORE) ||
                   probes_fire_early(value_get(object, "spec"));
    if (!matters && g_hash_table_size(details->documents) == 0)
        return;
    const char *namespace = value_text_at(metadata, "namespace");
    g_autofree char *key =
        g_strconcat(*namespace ? namespace : details->namespace, "/", value_text_at(metadata, "name"), NULL);
    if (!matters) { /* It may replace an earlier version that did. */
        g_hash_table_remove(details->documents, key);
        return;
    }
    Packed document = packed_new(&details->arena, object);
    g_hash_table_insert(details->documents, g_steal_pointer(&key),
                        arena_copy(&details->arena, &document, sizeof document));
}

const Value *pod_details_of(const PodDetails *details, const Pod *pod, Arena *arena)
{
    if (!details || g_hash_table_size(details->documents) == 0)
        return NULL;
    const Packed *document = g_hash_table_lookup(details->documents, object_key(arena, &pod->meta));
    return document ? packed_open(arena, *document) : NULL;
}
