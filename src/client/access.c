#include "client/access.h"

#include <errno.h>
#include <stdio.h>

#include "base/error.h"
#include "doc/input_limits.h"

enum { LARGEST_FILE = 16 * MEBIBYTE };

void access_free(Access *access)
{
    if (!access)
        return;
    arena_clear(&access->arena);
    g_free(access);
}

const char *access_server(const Access *access)
{
    return access->endpoint.server;
}

const char *access_authority(const Access *access)
{
    return access->endpoint.authority;
}

const char *access_namespace(const Access *access)
{
    return access->namespace;
}

bool access_may_prompt(const Access *access)
{
    return access->plugin.arguments.n > 0;
}

Bytes access_read_file(Arena *arena, const char *path, GError **error)
{
    FILE *file = fopen(path, "re");
    g_autoptr(GString) text = g_string_new(NULL);
    char buffer[4096];
    for (size_t count; file && text->len <= LARGEST_FILE && (count = fread(buffer, 1, sizeof buffer, file));)
        g_string_append_len(text, buffer, (gssize)count);
    int cause = !file || ferror(file) ? errno : text->len > LARGEST_FILE ? EFBIG : 0;
    if (file)
        fclose(file);
    if (!cause)
        return (Bytes){arena_strndup(arena, text->str, text->len), text->len};
    error_set(error, BERTH_ERROR_IO, "cannot read %s: %s", path, g_strerror(cause));
    return (Bytes){0};
}

const char *access_read_token(Arena *arena, const char *path, GError **error)
{
    char *token = (char *)access_read_file(arena, path, error).data;
    if (!token || (*g_strstrip(token) && access_fits_header(token)))
        return token;
    error_set(error, BERTH_ERROR_INPUT, "%s holds no token: it is %s", path, *token ? "more than one line" : "empty");
    return NULL;
}

bool access_fits_header(const char *text)
{
    while (*text && !g_ascii_iscntrl(*text))
        text++;
    return !*text;
}
