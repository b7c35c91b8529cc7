/* Loading runs no plugin and opens no connection. */
#include "base/error.h"
#include "client/access.h"
#include "fuzz.h"

/* Stands in for access_read_file (see CMakeLists.txt), so that a path in the input opens nothing. */
Bytes __wrap_access_read_file(Arena *arena, const char *path, GError **error);

static Bytes config;

Bytes __wrap_access_read_file(Arena *arena, const char *path, GError **error)
{
    if (g_str_equal(path, "config"))
        return (Bytes){arena_strndup(arena, config.data, config.size), config.size};
    if (g_str_has_suffix(path, ".crt"))
        return bytes_of_text("-----BEGIN CERTIFICATE-----\n");
    error_set(error, BERTH_ERROR_IO, "cannot read %s", path);
    return (Bytes){0};
}

void fuzz(G_GNUC_UNUSED Arena *arena, Bytes text)
{
    config = (Bytes){text.data, strlen(text.data)};
    g_autoptr(GError) error = NULL;
    g_autoptr(Access) access = access_load(&(AccessOptions){.path = "config"}, &error);
    expect_result_or_error(access, &error);
    g_assert(!access || *access_server(access));
}
