/* Things that are found by a key of machine words, and let go, least recently used first, once nothing pins them. */
#pragma once
#include "base/span.h"
#include "base/table.h"

/* Where a word is a pointer, the entry must keep what it points at alive. */
typedef SPAN(uintptr_t) CacheKey;

#define CACHE_KEY(...) ((CacheKey){(uintptr_t[]){__VA_ARGS__}, sizeof((uintptr_t[]){__VA_ARGS__}) / sizeof(uintptr_t)})

/* The first member of whatever a cache holds. */
typedef struct {
    CacheKey key;
    uint64_t hash;
    GList idle_link;
    uint32_t pins, size;
    GDestroyNotify release; /* If set, it gets the entry before that is freed. */
    Arena arena;            /* Cleared with the entry. */
} CacheEntry;

typedef struct {
    Table entries;
    GQueue idle; /* The unpinned entries, least recently used first. */
    uint64_t n_freed;
} Cache;

/* Counts as a use. NULL when absent. */
void *cache_find(Cache *cache, CacheKey key);

/* A zeroed, unpinned entry of size bytes. */
void *cache_add(Cache *cache, CacheKey key, size_t size);

/* Finds an entry again without its key, as long as the cache has freed none. A zeroed one finds nothing. */
typedef struct {
    CacheEntry *entry;
    uint64_t n_freed;
} CacheHint;

static inline CacheHint cache_hint(const Cache *cache, CacheEntry *entry)
{
    return (CacheHint){entry, cache->n_freed};
}

/* As cache_find. */
void *cache_recall(Cache *cache, CacheHint hint);

void cache_pin(Cache *cache, CacheEntry *entry);
void cache_unpin(Cache *cache, CacheEntry *entry);

/* Frees idle entries until limit are left. Nothing else does, so a pointer is good until the next trim. */
void cache_trim(Cache *cache, size_t limit);

/* Every entry, in no order. */
#define CACHE_EACH(Type, item, cache) TABLE_EACH (Type, item, &(cache)->entries)
