#include "net/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>

#include "net/file.h"

/* A new name outlasts a power cut only once its folder is synced. */
static void sync_folder(const char *folder)
{
    AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0)
        fsync(fd);
}

bool folder_make(const char *folder, GError **error)
{
    if (g_file_test(folder, G_FILE_TEST_IS_DIR))
        return true;
    g_autofree char *parent = g_path_get_dirname(folder);
    if (!folder_make(parent, error))
        return false;
    if (g_mkdir(folder, 0700) != 0 && !g_file_test(folder, G_FILE_TEST_IS_DIR))
        return file_fail(error, "make the folder", folder);
    sync_folder(parent);
    return true;
}

void folder_remove(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_unlink(path);
    }
    g_rmdir(folder);
}

bool folder_write(const char *folder, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600,
                                    error);
}

bool folder_read(const char *folder, const char *name, Arena *arena, const char **text, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    *text = NULL;
    return (access(path, F_OK) != 0 && errno == ENOENT) || (*text = file_read(arena, path, error));
}

bool folder_has(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

bool folder_mark(const char *folder, const char *name, bool is_there, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    if (folder_has(folder, name) == is_there)
        return true;
    if (is_there ? !folder_write(folder, name, "", error) : g_unlink(path) != 0 && !file_fail(error, "remove", path))
        return false;
    sync_folder(folder);
    return true;
}
