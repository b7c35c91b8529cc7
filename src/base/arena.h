/* Memory that is freed all at once. A zeroed Arena is ready for use. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct Arena {
    char *next;
    size_t room;
    struct ArenaBlock *blocks;
    struct ArenaCleanup *cleanups;
} Arena;

void arena_grow(Arena *arena, size_t size);

/* Not zeroed; aligned to 8 bytes. Never NULL. */
static inline void *arena_take(Arena *arena, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (size >= arena->room)
        arena_grow(arena, size);
    void *memory = arena->next;
    arena->next += size;
    arena->room -= size;
    return memory;
}

static inline void *arena_alloc(Arena *arena, size_t size)
{
    return memset(arena_take(arena, size), 0, size);
}

/* A zeroed array. */
#define arena_new(arena, Type, count) ((Type *)arena_alloc((arena), sizeof(Type) * (count)))

void *arena_copy(Arena *arena, const void *bytes, size_t size);
char *arena_strndup(Arena *arena, const char *text, size_t length);
char *arena_strdup(Arena *arena, const char *text);
char *arena_printf(Arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);
char *arena_vprintf(Arena *arena, const char *format, va_list arguments) G_GNUC_PRINTF(2, 0);

/* Calls release(thing) when the arena is reset or cleared, the last deferred first. */
void arena_defer(Arena *arena, GDestroyNotify release, const void *thing);

/* Forgets everything, but keeps the newest block for the next use. */
void arena_reset(Arena *arena);
void arena_clear(Arena *arena);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arena, arena_clear)
