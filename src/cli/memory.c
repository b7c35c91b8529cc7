#include "cli/memory.h"

#include <glib.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SMALL_PAGE = 4 << 10, HUGE_PAGE = 2 << 20, HEAP_STEP = 128 << 20, LARGEST_FROM_HEAP = 16 << 20 };

/* Page faults and TLB misses are a sixth of a large plan's time. So reserve the heap in one step, which costs nothing
 * until it is touched, and ask for huge pages. All threads share that heap. All of it is advice. */
void memory_prepare(void)
{
#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__)
    static G_GNUC_UNUSED void *volatile passed_over; /* The small pages before the first huge one. */
    mallopt(M_TOP_PAD, HEAP_STEP);
    mallopt(M_TRIM_THRESHOLD, 2 * HEAP_STEP);
    mallopt(M_MMAP_THRESHOLD, LARGEST_FROM_HEAP);
    mallopt(M_ARENA_MAX, 1);
    /* Growing writes to the heap, and a stretch that has one small page stays small. So the huge ones start after that.
     */
    size_t more_than_is_left = mallinfo2().keepcost + 1;
    char *volatile grown = malloc(more_than_is_left);
    char *start = grown + more_than_is_left + SMALL_PAGE, *end = sbrk(0);
    start += -(uintptr_t)start & (HUGE_PAGE - 1);
    size_t to_start = start - grown;
    free(grown);
    if (start < end && madvise(start, end - start, MADV_HUGEPAGE) == 0)
        passed_over = malloc(to_start);
#endif
}
