#include "cli/memory.h"

#include <glib.h>
#include <malloc.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/side_thread.h"

#if defined(__GLIBC__) && defined(MADV_POPULATE_WRITE) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__)

enum { HUGE_PAGE = 2 << 20, FIRST_HEAP = 256 << 10, HEAP_STEP = 128 << 20, LARGEST_FROM_HEAP = 16 << 20 };

enum { MOST_EXPECTED = 24 << 20 };

static char *huge_pages; /* Where they start, or NULL. */

static char *first_unused(void)
{
    return (char *)sbrk(0) - mallinfo2().keepcost;
}

static char *next_huge_page(char *address)
{
    return address + (-(uintptr_t)address & (HUGE_PAGE - 1));
}

/* Reserving the heap in one step costs nothing until it is touched. All threads share it. */
void memory_prepare(void)
{
    static G_GNUC_UNUSED void *volatile passed_over;
    mallopt(M_TOP_PAD, HEAP_STEP);
    mallopt(M_TRIM_THRESHOLD, 2 * HEAP_STEP);
    mallopt(M_MMAP_THRESHOLD, LARGEST_FROM_HEAP);
    mallopt(M_ARENA_MAX, 1);
    passed_over = malloc(FIRST_HEAP); /* More than there is, so that it grows. */
    /* Where one small page is in use, a huge one cannot be. */
    char *unused = first_unused(), *start = next_huge_page(unused + FIRST_HEAP / 16), *end = sbrk(0);
    if (start >= end || madvise(start, end - start, MADV_HUGEPAGE) != 0)
        return;
    passed_over = malloc(start - unused);
    huge_pages = start;
}

typedef struct {
    char *start, *end;
} Stretch;

/* A huge page at a time, since each call holds off the process's other changes of mappings. */
static void *populate(void *context)
{
    g_autofree Stretch *stretch = context;
    for (char *page = stretch->start; page < stretch->end; page += HUGE_PAGE)
        madvise(page, HUGE_PAGE, MADV_POPULATE_WRITE);
    return NULL;
}

void memory_expect_growth(void)
{
    char *unused = huge_pages ? first_unused() : NULL;
    if (!unused || unused - huge_pages < HUGE_PAGE)
        return;
    ptrdiff_t size = MIN((unused - huge_pages) * 5 / 4, MOST_EXPECTED);
    Stretch *stretch = g_new(Stretch, 1);
    *stretch = (Stretch){next_huge_page(unused), MIN(unused + size, (char *)sbrk(0))};
    SideThread thread;
    if (side_thread_start(&thread, populate, stretch))
        pthread_detach(thread.id);
    else
        g_free(stretch);
}

#else

void memory_prepare(void)
{
}

void memory_expect_growth(void)
{
}

#endif
