#include "plan/audit/pod_manifests.h"

#include "plan/audit/mistakes.h"

struct PodManifests {
    const char *namespace;
    GHashTable *documents; /* From "namespace/name" to a Packed. */
    Arena arena;
};

PodManifests *pod_manifests_new(const char *namespace)
{
    PodManifests *manifests = g_new0(PodManifests, 1);
    manifests->namespace = arena_strdup(&manifests->arena, namespace);
    manifests->documents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return manifests;
}

void pod_manifests_free(PodManifests *manifests)
{
    if (!manifests)
        return;
    g_hash_table_unref(manifests->documents);
    arena_clear(&manifests->arena);
    g_free(manifests);
}

void pod_manifests_see(void *context, const Value *object)
{
    PodManifests *manifests = context;
    if (!value_text_is(value_get(object, "kind"), "Pod"))
        return;
    const Value *metadata = value_get(object, "metadata");
    bool matters = value_get(value_get(metadata, "annotations"), ANNOTATION_AUDIT_IGNORE) ||
                   probes_fire_early(value_get(object, "spec"));
    if (!matters && g_hash_table_size(manifests->documents) == 0)
        return;
    const char *namespace = value_text_at(metadata, "namespace");
    g_autofree char *key =
        g_strconcat(*namespace ? namespace : manifests->namespace, "/", value_text_at(metadata, "name"), NULL);
    if (!matters) { /* It may replace an earlier version that did. */
        g_hash_table_remove(manifests->documents, key);
        return;
    }
    Packed document = packed_new(&manifests->arena, object);
    g_hash_table_insert(manifests->documents, g_steal_pointer(&key),
                        arena_copy(&manifests->arena, &document, sizeof document));
}

const Value *pod_manifests_of(const PodManifests *manifests, const Pod *pod, Arena *arena)
{
    if (!manifests || g_hash_table_size(manifests->documents) == 0)
        return NULL;
    const Packed *document = g_hash_table_lookup(manifests->documents, object_key(arena, &pod->meta));
    return document ? packed_open(arena, *document) : NULL;
}
