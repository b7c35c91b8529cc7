/* An array with its length. */
#pragma once
#include "base/arena.h"

#define SPAN(Type) \
    struct { \
        Type *items; \
        size_t n; \
    }

/* item points at each element in turn. */
#define SPAN_EACH(item, span) \
    for (__typeof__(*(span).items) *item = (span).items; (item) && (item) < (span).items + (span).n; (item)++)

/* Makes span empty, with zeroed room for capacity elements. */
#define span_reserve(arena, span, capacity) \
    ((span).items = arena_alloc((arena), sizeof *(span).items * (capacity)), (span).n = 0)

/* The next element of a span that has room for it. */
#define span_next(span) (&(span).items[(span).n++])

/* Appends to a span that began zeroed and has only grown this way. Pointers into it go stale. */
#define span_append(arena, span, ...) \
    ((span).items = span_make_room((arena), (span).items, (span).n, sizeof *(span).items), \
     (span).items[(span).n] = (__VA_ARGS__), (span).n++)

/* The capacity is implicit: the least power of two that holds n. */
static inline void *span_make_room(Arena *arena, void *items, size_t n, size_t size)
{
    if (n & (n - 1))
        return items;
    void *larger = arena_take(arena, (n ? 2 * n : 1) * size);
    return n ? memcpy(larger, items, n * size) : larger;
}

/* Appends to a span whose items are on the heap, for one that also shrinks. Free them with g_free. */
#define span_push(span, ...) \
    ((span).items = span_make_heap_room((span).items, (span).n, sizeof *(span).items), \
     (span).items[(span).n] = (__VA_ARGS__), (span).n++)

/* The capacity is implicit: a power of two, and four at least. */
static inline void *span_make_heap_room(void *items, size_t n, size_t size)
{
    bool has_room = n < 4 ? items != NULL : n & (n - 1);
    return has_room ? items : g_realloc_n(items, MAX(2 * n, 4), size);
}

/* Removes the element that item points at, by moving the last one into its place. */
#define span_drop(span, item) (*(item) = (span).items[--(span).n])
