#include "net/file.h"

#include <errno.h>
#include <unistd.h>

void file_close_at(const int *fd)
{
    int cause = errno;
    if (*fd >= 0)
        close(*fd);
    errno = cause;
}

bool file_fail(GError **error, const char *verb, const char *path)
{
    return error_set(error, BERTH_ERROR_IO, "cannot %s %s: %s", verb, path, g_strerror(errno));
}

char *file_read(Arena *arena, const char *path, GError **error)
{
    char *text;
    if (!g_file_get_contents(path, &text, NULL, error))
        return NULL;
    arena_defer(arena, g_free, text);
    return text;
}
