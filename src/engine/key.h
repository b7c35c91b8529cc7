/* Spells selectors and terms as cache keys, so that equal rules of different pods share what is kept for them. */
#pragma once
#include "api/pod_spec.h"
#include "base/cache.h"

typedef struct {
    CacheKey key;
    size_t capacity;
    Arena *arena;
} KeyWriter;

void key_grow(KeyWriter *writer);

static inline void key_number(KeyWriter *writer, uintptr_t number)
{
    if (writer->key.n == writer->capacity)
        key_grow(writer);
    *span_next(writer->key) = number;
}

static inline void key_pointer(KeyWriter *writer, const void *pointer)
{
    key_number(writer, (uintptr_t)pointer);
}

void key_symbols(KeyWriter *writer, Symbols symbols);
void key_selector(KeyWriter *writer, const Selector *selector);
void key_node_selector(KeyWriter *writer, const NodeSelector *selector);
void key_tolerations(KeyWriter *writer, Tolerations tolerations);

/* Which pods the term means; not its topology key or weight. */
void key_pod_term(KeyWriter *writer, const PodTerm *term);
