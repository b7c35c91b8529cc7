/* Has the processor fetch memory that will soon be needed. Any address will do. */
#pragma once
#include <stddef.h>

enum { CACHE_LINE = 64 };

static inline void prefetch(const void *address)
{
    __builtin_prefetch(address);
    __asm__ volatile(""); /* Without an effect, gcc would drop every call of a function that only prefetches. */
}

/* size is not 0. */
static inline void prefetch_all(const void *start, size_t size)
{
    for (size_t offset = 0; offset < size; offset += CACHE_LINE)
        prefetch((const char *)start + offset);
    prefetch((const char *)start + size - 1);
}
