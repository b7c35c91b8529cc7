#include "base/pool.h"

#include <glib.h>
#include <string.h>

#include "base/prefetch.h"

/* The sanitizers must see each thing come and go. */
#if BERTH_CHECKS_LEAKS
enum { LARGEST = 0 };
#else
enum { LARGEST = 512 };
#endif
enum { GRAIN = 16, FIRST_SLAB = 1 << 10, LARGEST_SLAB = 32 << 10, LEAD = 1 << 10 };

typedef struct Vacancy {
    struct Vacancy *next;
} Vacancy;

typedef struct {
    Vacancy *vacancies;
    char *unused; /* The rest of the newest slab. */
    size_t room, slab_size;
} Bin;

static Bin bins[LARGEST / GRAIN + 1];

static size_t grains_in(size_t size)
{
    return (MAX(size, 1) + GRAIN - 1) / GRAIN;
}

void *pool_take(size_t size)
{
    size_t grains = grains_in(size);
    if (grains >= G_N_ELEMENTS(bins))
        return g_malloc(MAX(size, 1));
    Bin *bin = &bins[grains];
    Vacancy *vacancy = bin->vacancies;
    if (vacancy) {
        bin->vacancies = vacancy->next;
        return vacancy;
    }
    size = grains * GRAIN;
    if (bin->room < size) {
        bin->room = bin->slab_size = CLAMP(2 * bin->slab_size, FIRST_SLAB, LARGEST_SLAB);
        bin->unused = g_malloc(bin->room);
    }
    /* Fresh memory is in no cache of this core, and stores wait for it one by one. */
    for (size_t offset = LEAD; offset < MIN(LEAD + size, bin->room); offset += CACHE_LINE)
        prefetch(bin->unused + offset);
    bin->room -= size;
    bin->unused += size;
    return bin->unused - size;
}

void *pool_alloc(size_t size)
{
    return memset(pool_take(size), 0, size);
}

void pool_give(void *memory, size_t size)
{
    size_t grains = grains_in(size);
    if (grains >= G_N_ELEMENTS(bins)) {
        g_free(memory);
        return;
    }
    Vacancy *vacancy = memory;
    vacancy->next = bins[grains].vacancies;
    bins[grains].vacancies = vacancy;
}
