#include "runner/time_zones.h"

#include <string.h>

/* GLib would also take a path, an offset or a POSIX rule for a name, and the name is a user's text. */
GTimeZone *time_zone_load(const char *name)
{
    if (!*name)
        return g_time_zone_new_local();
    if (g_str_equal(name, "UTC") || g_str_equal(name, "Etc/UTC")) /* These need no database. */
        return g_time_zone_new_utc();
    if (!g_ascii_isalpha(*name) || strchr(name, '.'))
        return NULL;
    const char *folder = g_getenv("TZDIR");
    g_autofree char *path = g_build_filename(folder ? folder : "/usr/share/zoneinfo", name, NULL);
    g_autofree char *data = NULL;
    if (!g_file_get_contents(path, &data, NULL, NULL) || !g_str_has_prefix(data, "TZif"))
        return NULL;
    return g_time_zone_new_identifier(name);
}
