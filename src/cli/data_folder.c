#include "cli/data_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>

#include "base/error.h"

/* An empty file. The kernel knows who holds a lock on it, so unlike a file of the id it never names a later process. */
#define OCCUPANT_FILE "running"

const Setting data_folder_settings[] = {
    {"data-dir", "DIR", "Where the cluster is kept (default: berth in $XDG_DATA_HOME, or ~/.local/share/berth)."},
    {0},
};

const char *data_folder_path(Settings settings, Arena *arena)
{
    const char *given = settings_text(settings, "data-dir", "");
    g_autofree char *path = g_canonicalize_filename(*given ? given : "berth", *given ? NULL : g_get_user_data_dir());
    return arena_strdup(arena, path);
}

static bool fail(GError **error, const char *attempt, const char *path)
{
    return error_set(error, BERTH_ERROR_IO, "cannot %s %s: %s", attempt, path, g_strerror(errno));
}

/* A new name outlasts a power cut only once its folder is synced. */
static void sync_folder(const char *folder)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return;
    fsync(fd);
    close(fd);
}

bool data_folder_make(const char *folder, GError **error)
{
    if (g_file_test(folder, G_FILE_TEST_IS_DIR))
        return true;
    g_autofree char *parent = g_path_get_dirname(folder);
    if (!data_folder_make(parent, error))
        return false;
    if (g_mkdir(folder, 0700) != 0 && !g_file_test(folder, G_FILE_TEST_IS_DIR))
        return fail(error, "make the folder", folder);
    sync_folder(parent);
    return true;
}

void data_folder_remove(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_unlink(path);
    }
    g_rmdir(folder);
}

bool data_folder_write(const char *folder, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600,
                                    error);
}

bool data_folder_read(const char *folder, const char *name, Arena *arena, const char **text, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL), *contents = NULL;
    *text = NULL;
    if (access(path, F_OK) != 0 && errno == ENOENT)
        return true;
    if (!g_file_get_contents(path, &contents, NULL, error))
        return false;
    *text = arena_strdup(arena, contents);
    return true;
}

bool data_folder_has(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

bool data_folder_mark(const char *folder, const char *name, bool is_there, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    if (data_folder_has(folder, name) == is_there)
        return true;
    if (is_there ? !data_folder_write(folder, name, "", error) : g_unlink(path) != 0 && !fail(error, "remove", path))
        return false;
    sync_folder(folder);
    return true;
}

bool data_folder_check_usable(const char *folder, GError **error)
{
    if (data_folder_has(folder, FOLDER_RESTORING))
        return error_set(error, BERTH_ERROR_INPUT, "a restore into %s has not finished: run berth restore again",
                         folder);
    return !data_folder_has(folder, FOLDER_ON_ETCD) ||
           error_set(error, BERTH_ERROR_USAGE,
                     "the cluster of %s is in etcd: name that with --etcd-servers, or remove the file " FOLDER_ON_ETCD
                     " there to use state.db as it is",
                     folder);
}

bool data_folder_occupy(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, OCCUPANT_FILE, NULL);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    /* The store's lock is ours already, so only `berth down` or a process about to end can be in the way. */
    return (fd >= 0 && fcntl(fd, F_SETLKW, &(struct flock){.l_type = F_WRLCK}) == 0) || fail(error, "lock", path);
}

static bool stop_holder(int fd, pid_t *stopped)
{
    struct flock holder = {.l_type = F_RDLCK};
    if (fcntl(fd, F_GETLK, &holder) != 0)
        return false;
    if (holder.l_type == F_UNLCK)
        return true;
    if (holder.l_pid <= 0) { /* It is in another container. */
        errno = ESRCH;
        return false;
    }
    *stopped = holder.l_pid;
    return (kill(holder.l_pid, SIGTERM) == 0 || errno == ESRCH) &&
           fcntl(fd, F_SETLKW, &(struct flock){.l_type = F_RDLCK}) == 0;
}

bool data_folder_vacate(const char *folder, pid_t *stopped, GError **error)
{
    *stopped = 0;
    g_autofree char *path = g_build_filename(folder, OCCUPANT_FILE, NULL);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return error_set(error, BERTH_ERROR_INPUT, "%s is not the data folder of a cluster; name one with --data-dir",
                         folder);
    if (fd < 0)
        return fail(error, "open", path);
    bool is_vacant = stop_holder(fd, stopped) || fail(error, "stop the process that holds", path);
    close(fd);
    return is_vacant;
}
