#include "agent/setup/references.h"

#include "agent/setup/keepsake.h"
#include "client/feed.h"

struct References {
    Client *client;
    GHashTable *by_key;
    Following *following;
    GHashTable *services; /* From "namespace/name" to the packed bytes of what makes its variables. */
    bool knows_services;
    Callback *on_services;
    void *context;
};

struct Reference {
    References *references;
    char *key;
    const char *name; /* The end of key. */
    bool is_secret, is_known;
    Following *following;
    GBytes *object; /* NULL while there is none. */
    GSList *wakes;
};

static char *key_of_service(const Value *service)
{
    return g_strconcat(value_text_at(service, "metadata.namespace"), "/", value_text_at(service, "metadata.name"),
                       NULL);
}

static void on_service_put(void *context, G_GNUC_UNUSED const Resource *resource, const Value *service)
{
    static const char *const paths[] = {"metadata.name", "spec.clusterIP", "spec.ports", NULL};
    g_hash_table_replace(((References *)context)->services, key_of_service(service), keepsake_new(service, paths));
}

static void on_service_gone(void *context, G_GNUC_UNUSED const Resource *resource, const Value *service)
{
    g_autofree char *key = key_of_service(service);
    g_hash_table_remove(((References *)context)->services, key);
}

static void on_services_synced(void *context, G_GNUC_UNUSED const Resource *resource)
{
    References *references = context;
    references->knows_services = true;
    references->on_services(references->context);
}

References *references_new(Client *client, Callback *on_services, void *context)
{
    References *references = g_new(References, 1);
    *references = (References){
        .client = client,
        .by_key = g_hash_table_new(g_str_hash, g_str_equal),
        .following = feed_follow(client, schema_resource("v1", "Service"), NULL,
                                 (Follower){on_service_put, on_service_gone, on_services_synced, references}),
        .services = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref),
        .on_services = on_services,
        .context = context,
    };
    return references;
}

void references_free(References *references)
{
    if (!references)
        return;
    feed_leave(references->following);
    g_hash_table_unref(references->services);
    g_hash_table_unref(references->by_key);
    g_free(references);
}

bool references_know_services(const References *references)
{
    return references->knows_services;
}

void references_link_services(const References *references, const Subject *pod, Environment *environment)
{
    const char *prefix = arena_printf(pod->arena, "%s/", pod->namespace);
    bool wants_links = value_bool(value_get(pod->spec, "enableServiceLinks"), true);
    void *key, *service = g_hash_table_lookup(references->services, "default/kubernetes");
    if (service &&
        !(wants_links && g_hash_table_contains(references->services, arena_printf(pod->arena, "%skubernetes", prefix))))
        environment_link(environment, pod->arena, keepsake_open(pod->arena, service));
    GHashTableIter services;
    g_hash_table_iter_init(&services, references->services);
    while (wants_links && g_hash_table_iter_next(&services, &key, &service)) {
        if (g_str_has_prefix(key, prefix))
            environment_link(environment, pod->arena, keepsake_open(pod->arena, service));
    }
}

static void wake_all(const Reference *reference)
{
    for (const GSList *link = reference->wakes; link; link = link->next)
        timer_soon(link->data);
}

static void on_gone(void *context, G_GNUC_UNUSED const Resource *resource, G_GNUC_UNUSED const Value *object)
{
    Reference *reference = context;
    g_clear_pointer(&reference->object, g_bytes_unref);
    wake_all(reference);
}

static void on_put(void *context, const Resource *resource, const Value *object)
{
    static const char *const paths[] = {"type", "data", "binaryData", NULL};
    on_gone(context, resource, object);
    ((Reference *)context)->object = keepsake_new(object, paths);
}

static void on_synced(void *context, G_GNUC_UNUSED const Resource *resource)
{
    Reference *reference = context;
    reference->is_known = true;
    wake_all(reference);
}

static const Resource *resource_of(bool is_secret)
{
    return schema_resource("v1", is_secret ? "Secret" : "ConfigMap");
}

Reference *reference_take(References *references, bool is_secret, const char *namespace, const char *name, Timer *wake)
{
    g_autofree char *key = g_strjoin("/", resource_of(is_secret)->singular, namespace, name, NULL);
    Reference *reference = g_hash_table_lookup(references->by_key, key);
    if (!reference) {
        reference = g_new(Reference, 1);
        *reference = (Reference){references, key, key + strlen(key) - strlen(name), is_secret};
        g_hash_table_insert(references->by_key, g_steal_pointer(&key), reference);
        /* No object has such a name, and in a selector it would mean something else. */
        reference->is_known = strpbrk(name, ",=\\/%");
        if (!reference->is_known)
            reference->following = feed_follow_one(references->client, resource_of(is_secret), namespace, name,
                                                   (Follower){on_put, on_gone, on_synced, reference});
    }
    reference->wakes = g_slist_prepend(reference->wakes, wake);
    return reference;
}

void reference_drop(Reference *reference, Timer *wake)
{
    reference->wakes = g_slist_remove(reference->wakes, wake);
    if (reference->wakes)
        return;
    g_hash_table_remove(reference->references->by_key, reference->key);
    feed_leave(reference->following);
    g_bytes_unref(reference->object);
    g_free(reference->key);
    g_free(reference);
}

const char *reference_awaited(const Reference *reference, Arena *arena)
{
    const char *noun = resource_of(reference->is_secret)->singular;
    return reference->is_known ? NULL : arena_printf(arena, "%s \"%s\"", noun, reference->name);
}

void reference_lend(const Reference *reference, Subject *pod)
{
    if (!reference->object)
        return;
    value_set(reference->is_secret ? pod->secrets : pod->config_maps, arena_strdup(pod->arena, reference->name),
              keepsake_open(pod->arena, reference->object));
}
