#include "agent/setup/projection.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/setup/disk.h"

#define CURRENT "..data"
#define NEXT "..data_tmp"

static size_t count_files(const char *path)
{
    g_autoptr(GDir) folder = g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? NULL : g_dir_open(path, 0, NULL);
    size_t count = !folder;
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *inner = g_build_filename(path, name, NULL);
        count += count_files(inner);
    }
    return count;
}

static bool holds(Arena *arena, const char *version, const Payload *payload)
{
    SPAN_EACH (file, payload->files) {
        g_autoptr(GString) found =
            disk_read_end(arena_printf(arena, "%s/%s", version, file->path), file->content.size + 1);
        if (!found || found->len != file->content.size || memcmp(found->str, file->content.data, found->len) != 0)
            return false;
    }
    return count_files(version) == payload->files.n;
}

static bool make_folder(const char *path, const Payload *payload, GError **error)
{
    return disk_make_folder(path, payload->group < 0 ? 0755 : S_ISGID | 0755, error) &&
           (lchown(path, (uid_t)-1, (gid_t)payload->group) == 0 || file_fail(error, "change the group of", path));
}

static bool fill(Arena *arena, const char *version, const Payload *payload, GError **error)
{
    if (!make_folder(version, payload, error))
        return false;
    SPAN_EACH (file, payload->files) {
        const char *path = arena_printf(arena, "%s/%s", version, file->path);
        for (const char *slash = path + strlen(version); (slash = strchr(slash + 1, '/'));) {
            if (!make_folder(arena_strndup(arena, path, (size_t)(slash - path)), payload, error))
                return false;
        }
        if (!disk_write(path, file->content, file->mode, error))
            return false;
        if (lchown(path, file->owner, (gid_t)payload->group) != 0)
            return file_fail(error, "change the owner of", path);
    }
    return true;
}

static bool switch_to(Arena *arena, const char *folder, const char *name, GError **error)
{
    const char *next = arena_printf(arena, "%s/" NEXT, folder);
    unlink(next);
    return (symlink(name, next) == 0 && rename(next, arena_printf(arena, "%s/" CURRENT, folder)) == 0) ||
           file_fail(error, "link", next);
}

/* Also mends what a run that was killed has left half done. */
static bool tidy(Arena *arena, const char *folder, const char *name, GError **error)
{
    g_autoptr(GDir) wanted = g_dir_open(arena_printf(arena, "%s/%s", folder, name), 0, error);
    g_autoptr(GDir) present = wanted ? g_dir_open(folder, 0, error) : NULL;
    if (!present)
        return false;
    for (const char *top; (top = g_dir_read_name(wanted));) {
        const char *link = arena_printf(arena, "%s/%s", folder, top);
        if (symlink(arena_printf(arena, CURRENT "/%s", top), link) != 0 && errno != EEXIST)
            return file_fail(error, "link", link);
    }
    for (const char *top; (top = g_dir_read_name(present));) {
        const char *path = arena_printf(arena, "%s/%s", folder, top);
        /* What is neither a version nor a link is a mount point. */
        bool is_stale = g_str_has_prefix(top, "..")
                            ? !g_str_equal(top, CURRENT) && !g_str_equal(top, name)
                            : g_file_test(path, G_FILE_TEST_IS_SYMLINK) && !g_file_test(path, G_FILE_TEST_EXISTS);
        if (is_stale && !disk_remove(path, NULL, error))
            return false;
    }
    return true;
}

bool projection_write(const char *folder, const Payload *payload, GError **error)
{
    g_auto(Arena) arena = {0};
    const char *name = arena_adopt(&arena, g_file_read_link(arena_printf(&arena, "%s/" CURRENT, folder), NULL));
    if (!name || !holds(&arena, arena_printf(&arena, "%s/%s", folder, name), payload)) {
        const char *time = g_strdelimit(arena_strdup(&arena, instant_format(&arena, loop_now())), "-T:", '_');
        name = arena_printf(&arena, "..%.19s.%u", time, (uint32_t)loop_random());
        const char *version = arena_printf(&arena, "%s/%s", folder, name);
        if (!fill(&arena, version, payload, error) || !switch_to(&arena, folder, name, error)) {
            disk_remove(version, NULL, NULL);
            return false;
        }
    }
    return tidy(&arena, folder, name, error);
}
