#include "client/audience.h"

#include "base/hash.h"
#include "base/symbol.h"

/* The symbols are the ones that views hold, so they cost no more memory. */
typedef struct {
    Symbol namespace, name, uid;
    uint64_t version;
    uint32_t list; /* The latest when it was last put. Those who had joined by then know it. */
} Known;

#define FOLLOWING_EACH(following, audience) \
    for (const GList *link = (audience)->followings.head; link && ((following) = link->data); link = link->next)

static uint64_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text));
}

static uint64_t hash_name(const Known *known)
{
    return hash_mix(hash_text(known->namespace), hash_text(known->name) >> 1);
}

static bool has_name(const void *entry, const void *key)
{
    const Known *a = entry, *b = key;
    return g_str_equal(a->name, b->name) && g_str_equal(a->namespace, b->namespace);
}

/* It holds plain text in place of symbols. */
static Known identify(const Audience *audience, const Value *object)
{
    const Value *metadata = value_get(object, "metadata");
    const char *version = value_text(value_get(metadata, "resourceVersion"));
    return (Known){
        .namespace = value_text(value_get(metadata, "namespace")),
        .name = value_text(value_get(metadata, "name")),
        .uid = value_text(value_get(metadata, "uid")),
        .version = *version ? hash_text(version) : 0,
        .list = audience->list,
    };
}

static void known_free(void *entry)
{
    Known *known = entry;
    symbol_unref(known->namespace);
    symbol_unref(known->name);
    symbol_unref(known->uid);
    g_free(known);
}

static bool heard_during(const Following *following, uint32_t list)
{
    return !following->has_left && following->first_list <= list;
}

static const Value *tombstone(Arena *arena, const Audience *audience, const Known *known)
{
    Value *object = value_new(arena, VALUE_MAP);
    value_set_text(arena, object, "apiVersion", audience->resource->api_version);
    value_set_text(arena, object, "kind", audience->resource->kind);
    Value *metadata = value_ensure(arena, object, "metadata", VALUE_MAP);
    value_set_text(arena, metadata, "name", known->name);
    if (*known->namespace)
        value_set_text(arena, metadata, "namespace", known->namespace);
    value_set_text(arena, metadata, "uid", known->uid);
    return object;
}

/* last_state is NULL where the end was not seen. */
static void forget(Audience *audience, Known *known, const Value *last_state)
{
    g_auto(Arena) arena = {0};
    const Value *object = last_state ? last_state : tombstone(&arena, audience, known);
    const Following *following;
    FOLLOWING_EACH (following, audience) {
        if (heard_during(following, known->list))
            following->follower.on_gone(following->follower.context, audience->resource, object);
    }
    table_remove(&audience->known, hash_name(known), known);
    known_free(known);
}

void audience_put(Audience *audience, const Value *object)
{
    Known now = identify(audience, object);
    uint64_t hash = hash_name(&now);
    Known *known = table_find(&audience->known, hash, has_name, &now);
    if (known && !g_str_equal(known->uid, now.uid))
        forget(audience, g_steal_pointer(&known), NULL);
    if (!known) {
        known = g_new(Known, 1);
        *known = (Known){symbol_new(now.namespace), symbol_new(now.name), symbol_new(now.uid)};
        table_add(&audience->known, hash, known);
    }
    bool is_same = now.version && now.version == known->version;
    const Following *following;
    FOLLOWING_EACH (following, audience) {
        if (heard_during(following, now.list) && !(is_same && heard_during(following, known->list)))
            following->follower.on_put(following->follower.context, audience->resource, object);
    }
    known->version = now.version;
    known->list = now.list;
}

void audience_remove(Audience *audience, const Value *object)
{
    Known last = identify(audience, object);
    Known *known = table_find(&audience->known, hash_name(&last), has_name, &last);
    if (known)
        forget(audience, known, g_str_equal(known->uid, last.uid) ? object : NULL);
}

void audience_begin_list(Audience *audience)
{
    audience->list++;
}

static int compare_names(const void *a, const void *b)
{
    const Known *first = *(Known *const *)a, *second = *(Known *const *)b;
    int order = strcmp(first->namespace, second->namespace);
    return order ? order : strcmp(first->name, second->name);
}

void audience_end_list(Audience *audience)
{
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    TABLE_EACH (Known, known, &audience->known) {
        if (known->list != audience->list)
            g_ptr_array_add(missing, known);
    }
    g_ptr_array_sort(missing, compare_names);
    for (guint i = 0; i < missing->len; i++)
        forget(audience, missing->pdata[i], NULL);
    Following *following;
    FOLLOWING_EACH (following, audience) {
        if (following->is_synced || !heard_during(following, audience->list) ||
            audience->list < following->awaited_list)
            continue;
        following->is_synced = true;
        if (following->follower.on_synced)
            following->follower.on_synced(following->follower.context, audience->resource);
    }
}

void audience_tell_forbidden(const Audience *audience)
{
    Following *following;
    FOLLOWING_EACH (following, audience) {
        if (!following->has_left && following->follower.on_forbidden)
            following->follower.on_forbidden(following->follower.context, audience->resource);
    }
}

Following *audience_join(Audience *audience, Follower follower)
{
    Following *following = g_new(Following, 1);
    *following = (Following){.follower = follower, .link.data = following, .first_list = audience->list + 1};
    g_queue_push_tail_link(&audience->followings, &following->link);
    return following;
}

bool audience_prune(Audience *audience)
{
    for (GList *link = audience->followings.head, *next; link; link = next) {
        Following *following = link->data;
        next = link->next;
        if (following->has_left) {
            g_queue_unlink(&audience->followings, link);
            g_free(following);
        }
    }
    return audience->followings.head;
}

void audience_clear(Audience *audience)
{
    table_clear(&audience->known, known_free);
}
