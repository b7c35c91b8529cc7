#include "base/arena.h"

enum { FIRST_BLOCK_SIZE = 512, LARGEST_BLOCK_SIZE = 1 << 20 };

typedef struct ArenaBlock {
    struct ArenaBlock *older;
    size_t size, next_size;
    char bytes[];
} ArenaBlock;

typedef struct ArenaCleanup {
    struct ArenaCleanup *older;
    GDestroyNotify release;
    void *thing;
} ArenaCleanup;

void arena_grow(Arena *arena, size_t size)
{
    size_t planned = arena->blocks ? MIN(arena->blocks->next_size, LARGEST_BLOCK_SIZE) : FIRST_BLOCK_SIZE;
    size = MAX(size + 8, planned);
    /* An object's arena begins with its document, or is sized to fit, and what follows needs far less. */
    bool begins_large = !arena->blocks && size > planned;
    ArenaBlock *block = g_malloc(sizeof *block + size);
    *block = (ArenaBlock){.older = arena->blocks, .size = size, .next_size = begins_large ? size / 8 : 2 * size};
    arena->blocks = block;
    arena->next = block->bytes;
    arena->room = size;
}

void *arena_copy(Arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_take(arena, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_strndup(Arena *arena, const char *text, size_t length)
{
    char *copy = arena_take(arena, length + 1);
    memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *arena_strdup(Arena *arena, const char *text)
{
    return arena_strndup(arena, text, strlen(text));
}

char *arena_vprintf(Arena *arena, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    return arena_strdup(arena, text);
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

void arena_defer(Arena *arena, GDestroyNotify release, const void *thing)
{
    ArenaCleanup *cleanup = arena_take(arena, sizeof *cleanup);
    *cleanup = (ArenaCleanup){.older = arena->cleanups, .release = release, .thing = (void *)thing};
    arena->cleanups = cleanup;
}

void arena_reset(Arena *arena)
{
    for (const ArenaCleanup *cleanup = arena->cleanups; cleanup; cleanup = cleanup->older)
        cleanup->release(cleanup->thing);
    ArenaBlock *newest = arena->blocks;
    if (!newest)
        return;
    while (newest->older) {
        ArenaBlock *block = newest->older;
        newest->older = block->older;
        g_free(block);
    }
    *arena = (Arena){.next = newest->bytes, .room = newest->size, .blocks = newest};
}

void arena_clear(Arena *arena)
{
    arena_reset(arena);
    g_free(arena->blocks);
    *arena = (Arena){0};
}
