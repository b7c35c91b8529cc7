/* A container's log files. Each run has RESTARTS.log, whose rotated parts have longer names. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/cri/state.h"

enum {
    ENDING_LINES = 80,
    ENDING_BYTES = 2048,
    WINDOW = 64 << 10, /* Holds that ending, and the whole of the entry in which it begins. */
};

/* Whole entries only. */
static char *read_window(const char *path, Arena *arena)
{
    char *text = arena_alloc(arena, WINDOW + 1);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return text;
    struct stat file;
    off_t start = fstat(fd, &file) == 0 ? MAX(file.st_size - WINDOW, 0) : 0;
    ssize_t size = pread(fd, text, WINDOW, start);
    close(fd);
    for (ssize_t i = 0; i < size; i++)
        text[i] = (char)(text[i] ?: ' ');
    return start > 0 ? strchr(text, '\n') ?: text : text;
}

/* An entry is "TIME STREAM TAG TEXT". The tag of one that does not end a line is P. */
const char *cri_log_ending(const char *path, Arena *arena)
{
    g_auto(GStrv) entries = g_strsplit(read_window(path, arena), "\n", -1);
    g_autoptr(GString) ending = g_string_new(NULL);
    size_t n_whole = MAX(g_strv_length(entries), 1) - 1;
    for (size_t i = n_whole - MIN(n_whole, ENDING_LINES); i < n_whole; i++) {
        g_auto(GStrv) fields = g_strsplit(entries[i], " ", 4);
        if (g_strv_length(fields) == 4)
            g_string_append_printf(ending, "%s%s", fields[3], *fields[2] == 'P' ? "" : "\n");
    }
    return arena_strdup(arena, ending->str + ending->len - MIN(ending->len, ENDING_BYTES));
}

void cri_logs_remove(const char *path, int32_t first_kept)
{
    if (!path || !g_path_is_absolute(path) || first_kept <= 0)
        return;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    for (const char *name; files && (name = g_dir_read_name(files));) {
        char *suffix;
        g_autofree char *file = g_build_filename(folder, name, NULL);
        if (strtol(name, &suffix, 10) < first_kept && suffix > name && g_str_has_prefix(suffix, ".log"))
            unlink(file);
    }
}
