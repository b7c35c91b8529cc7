#include "agent/port/log_files.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* The kubelet's names. Those that it has compressed end otherwise, and are passed over. */
static const char time_pattern[] = ".????????"
                                   "-??????"; /* In one piece it would hold a trigraph. */

static int compare_names(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

LogFiles log_files_list(Arena *arena, const char *path)
{
    LogFiles files = {0};
    g_autofree char *folder = g_path_get_dirname(path), *own_name = g_path_get_basename(path);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (g_str_has_prefix(name, own_name) && g_pattern_match_simple(time_pattern, name + strlen(own_name)))
            span_append(arena, files, arena_printf(arena, "%s/%s", folder, name));
    }
    if (files.n > 1)
        qsort(files.items, files.n, sizeof *files.items, compare_names);
    if (access(path, F_OK) == 0)
        span_append(arena, files, path);
    return files;
}

const char *log_files_name_aside(Arena *arena, const char *path, Instant now)
{
    char text[sizeof "20060102-150405"];
    strftime(text, sizeof text, "%Y%m%d-%H%M%S", gmtime_r(&(time_t){now / INSTANT_SECOND}, &(struct tm){0}));
    return arena_printf(arena, "%s.%s", path, text);
}
