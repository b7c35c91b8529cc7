#include "cli/host/data_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "net/file.h"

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

bool data_folder_check_usable(const char *folder, GError **error)
{
    if (folder_has(folder, FOLDER_RESTORING))
        return error_set(error, BERTH_ERROR_INPUT, "a restore into %s has not finished: run berth restore again",
                         folder);
    return !folder_has(folder, FOLDER_ON_ETCD) ||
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
    return (fd >= 0 && fcntl(fd, F_SETLKW, &(struct flock){.l_type = F_WRLCK}) == 0) || file_fail(error, "lock", path);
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
        return file_fail(error, "open", path);
    bool is_vacant = stop_holder(fd, stopped) || file_fail(error, "stop the process that holds", path);
    close(fd);
    return is_vacant;
}
