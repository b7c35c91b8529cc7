#include "agent/simulation/supplies.h"

#include "agent/lacks.h"
#include "client/feed.h"

typedef struct {
    Supplies *supplies;
    Following *following;
    GHashTable *keys; /* From "namespace/name" to an array of keys. */
    bool is_known;
} Shelf;

struct Supplies {
    Client *client;
    Callback *on_change;
    void *context;
    Shelf shelves[2]; /* By is_secret. */
};

Supplies *supplies_new(Client *client, Callback *on_change, void *context)
{
    Supplies *supplies = g_new(Supplies, 1);
    *supplies = (Supplies){client, on_change, context};
    for (size_t i = 0; i < G_N_ELEMENTS(supplies->shelves); i++)
        supplies->shelves[i] = (Shelf){
            supplies, .keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_strfreev)};
    return supplies;
}

void supplies_free(Supplies *supplies)
{
    for (size_t i = 0; i < G_N_ELEMENTS(supplies->shelves); i++) {
        feed_leave(supplies->shelves[i].following);
        g_hash_table_unref(supplies->shelves[i].keys);
    }
    g_free(supplies);
}

static char *name_of(const Value *object)
{
    return g_strconcat(value_text_at(object, "metadata.namespace"), "/", value_text_at(object, "metadata.name"), NULL);
}

static void on_put(void *context, G_GNUC_UNUSED const Resource *resource, const Value *object)
{
    Shelf *shelf = context;
    g_autoptr(GStrvBuilder) keys = g_strv_builder_new();
    VALUE_EACH (entry, value_get(object, "data"))
        g_strv_builder_add(keys, entry->key);
    VALUE_EACH (entry, value_get(object, "binaryData"))
        g_strv_builder_add(keys, entry->key);
    g_hash_table_replace(shelf->keys, name_of(object), g_strv_builder_end(keys));
    if (shelf->is_known)
        shelf->supplies->on_change(shelf->supplies->context);
}

static void on_gone(void *context, G_GNUC_UNUSED const Resource *resource, const Value *object)
{
    g_autofree char *name = name_of(object);
    g_hash_table_remove(((Shelf *)context)->keys, name);
}

static void on_synced(void *context, G_GNUC_UNUSED const Resource *resource)
{
    Shelf *shelf = context;
    shelf->is_known = true;
    shelf->supplies->on_change(shelf->supplies->context);
}

bool supplies_are_known(Supplies *supplies, Needs needs)
{
    bool are_known = true;
    SPAN_EACH (need, needs) {
        Shelf *shelf = &supplies->shelves[need->is_secret];
        if (!shelf->following)
            shelf->following =
                feed_follow(supplies->client, schema_resource("v1", need->is_secret ? "Secret" : "ConfigMap"), NULL,
                            (Follower){on_put, on_gone, on_synced, shelf});
        are_known &= shelf->is_known;
    }
    return are_known;
}

static const char *check(const Supplies *supplies, const char *namespace, const Need *need, Arena *arena)
{
    const char *name = arena_printf(arena, "%s/%s", namespace, need->name);
    const char *const *keys = g_hash_table_lookup(supplies->shelves[need->is_secret].keys, name);
    if (!keys)
        return lack_of_object(arena, need->is_secret, need->name);
    if (!*need->key || g_strv_contains(keys, need->key))
        return NULL;
    return *need->volume ? lack_of_key_for_file(arena, need->is_secret, need->key)
                         : lack_of_key_for_variable(arena, need->is_secret, namespace, need->name, need->key);
}

const char *supplies_check(const Supplies *supplies, const char *namespace, Needs needs, Arena *arena)
{
    SPAN_EACH (need, needs) {
        const char *fault = check(supplies, namespace, need, arena);
        if (fault)
            return *need->volume ? lack_of_volume(arena, need->volume, fault) : fault;
    }
    return NULL;
}
