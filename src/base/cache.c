#include "base/cache.h"

#include "base/hash.h"
#include "base/pool.h"

static uint64_t hash_key(CacheKey key)
{
    uint64_t hash = 0;
    SPAN_EACH (word, key)
        hash = hash_mix(hash, *word);
    return hash;
}

static bool has_key(const void *entry, const void *wanted)
{
    const CacheKey *a = &((const CacheEntry *)entry)->key, *b = wanted;
    return a->n == b->n && memcmp(a->items, b->items, a->n * sizeof *a->items) == 0;
}

static void *note_use(Cache *cache, CacheEntry *entry)
{
    if (entry && entry->pins == 0 && entry->idle_link.next) {
        g_queue_unlink(&cache->idle, &entry->idle_link);
        g_queue_push_tail_link(&cache->idle, &entry->idle_link);
    }
    return entry;
}

void *cache_find(Cache *cache, CacheKey key)
{
    return note_use(cache, table_find(&cache->entries, hash_key(key), has_key, &key));
}

void *cache_recall(Cache *cache, CacheHint hint)
{
    return hint.n_freed == cache->n_freed ? note_use(cache, hint.entry) : NULL;
}

void *cache_add(Cache *cache, CacheKey key, size_t size)
{
    size_t key_size = key.n * sizeof *key.items;
    CacheEntry *entry = pool_alloc(size + key_size);
    entry->size = (uint32_t)(size + key_size);
    entry->key = (CacheKey){memcpy((char *)entry + size, key.items, key_size), key.n};
    entry->hash = hash_key(key);
    entry->idle_link.data = entry;
    table_add(&cache->entries, entry->hash, entry);
    g_queue_push_tail_link(&cache->idle, &entry->idle_link);
    return entry;
}

void cache_pin(Cache *cache, CacheEntry *entry)
{
    if (entry->pins++ == 0)
        g_queue_unlink(&cache->idle, &entry->idle_link);
}

void cache_unpin(Cache *cache, CacheEntry *entry)
{
    if (--entry->pins == 0)
        g_queue_push_tail_link(&cache->idle, &entry->idle_link);
}

void cache_trim(Cache *cache, size_t limit)
{
    while (cache->idle.length > limit) {
        CacheEntry *entry = g_queue_pop_head_link(&cache->idle)->data;
        table_remove(&cache->entries, entry->hash, entry);
        if (entry->release)
            entry->release(entry);
        arena_clear(&entry->arena);
        pool_give(entry, entry->size);
        cache->n_freed++;
    }
}
