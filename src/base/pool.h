/* Small things that come by the thousand. Those of one size lie side by side with no header, so a pass over them
 * streams through the cache. Memory that is given back serves the next of its size. For one thread only. */
#pragma once
#include <stddef.h>

/* Not zeroed; aligned to 8 bytes. Never NULL. */
void *pool_take(size_t size);
void *pool_alloc(size_t size); /* Zeroed. */

/* size is what it was taken with. */
void pool_give(void *memory, size_t size);

#define pool_new(Type) ((Type *)pool_alloc(sizeof(Type)))
#define pool_delete(thing) pool_give((thing), sizeof *(thing))
