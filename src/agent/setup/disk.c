#include "agent/setup/disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DEEPEST = 128, SHARED_FILE = 0660, SHARED_FOLDER = S_ISGID | 0770 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

bool disk_make_folder(const char *path, mode_t mode, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    if (g_mkdir_with_parents(parent, 0750) == 0 && (mkdir(path, mode) == 0 ? chmod(path, mode) == 0 : errno == EEXIST))
        return true;
    return file_fail(error, "make the folder", path);
}

bool disk_write(const char *path, Bytes content, mode_t mode, GError **error)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return file_fail(error, "write", path);
    for (size_t done = 0; done < content.size;) {
        ssize_t written = write(fd, content.data + done, content.size - done);
        if (written < 0)
            return file_fail(error, "write", path);
        done += (size_t)written;
    }
    return (ftruncate(fd, (off_t)content.size) == 0 && fchmod(fd, mode) == 0) || file_fail(error, "write", path);
}

GString *disk_read_end(const char *path, size_t size)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    size = MIN(size, (size_t)status.st_size);
    GString *text = g_string_sized_new(size);
    ssize_t got = pread(fd, text->str, size, status.st_size - (off_t)size);
    return g_string_set_size(text, (size_t)MAX(got, 0));
}

bool disk_mount_tmpfs(const char *path, int64_t size, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    struct stat inner, outer;
    if (stat(path, &inner) == 0 && stat(parent, &outer) == 0 && inner.st_dev != outer.st_dev)
        return true;
    g_autofree char *options = size ? g_strdup_printf("size=%" G_GINT64_FORMAT, size) : g_strdup("size=50%");
    g_autofree char *unswapped = g_strconcat(options, ",noswap", NULL); /* Since Linux 6.4. */
    return mount("tmpfs", path, "tmpfs", 0, unswapped) == 0 || mount("tmpfs", path, "tmpfs", 0, options) == 0 ||
           file_fail(error, "mount a tmpfs on", path);
}

static int open_beneath(int folder, const char *path, int flags, uint64_t limits)
{
    struct open_how how = {(uint64_t)flags | O_CLOEXEC, .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS | limits};
    long fd;
    int tries = 0; /* The kernel gives up on a ".." while anything on the machine is being renamed or mounted. */
    while ((fd = syscall(SYS_openat2, folder, path, &how, sizeof how)) < 0 && errno == EAGAIN && ++tries < 64)
        continue;
    return (int)fd;
}

/* A name for the very file that fd holds, whatever has become of its path. */
#define PATH_OF(fd) path_of((char[32]){0}, (fd))
static const char *path_of(char path[static 32], int fd)
{
    snprintf(path, 32, "/proc/self/fd/%d", fd);
    return path;
}

static int open_or_make_beneath(int volume, const char *path, mode_t mode)
{
    int fd = open_beneath(volume, path, O_PATH, 0);
    if (fd >= 0 || errno != ENOENT || g_str_equal(path, "."))
        return fd;
    g_autofree char *above = g_path_get_dirname(path), *name = g_path_get_basename(path);
    AUTO_CLOSE int parent = open_or_make_beneath(volume, above, mode);
    if (parent < 0)
        return -1;
    if (mkdirat(parent, name, mode) == 0) {
        AUTO_CLOSE int made = open_beneath(parent, name, O_RDONLY | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
        if (made < 0 || fchmod(made, mode) != 0)
            return -1;
    } else if (errno != EEXIST) {
        return -1;
    }
    return open_beneath(volume, path, O_PATH, 0);
}

bool disk_make_mount_point(const char *volume, const char *path, GError **error)
{
    AUTO_CLOSE int top = open(volume, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int point = top < 0 ? -1 : open_or_make_beneath(top, path, 0755);
    return point >= 0 || file_fail(error, "make the mount point", path);
}

/* It is made private first, or the mounts within it would also go from wherever they came from. */
static bool detach(const char *point)
{
    mount(NULL, point, NULL, MS_REC | MS_PRIVATE, NULL);
    return umount2(point, MNT_DETACH | UMOUNT_NOFOLLOW) == 0 || errno == EINVAL || errno == ENOENT;
}

bool disk_mount_sub_path(const char *volume, const char *sub_path, const char *target, GError **error)
{
    AUTO_CLOSE int top = open(volume, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct stat status, mounted;
    if (top < 0 || fstat(top, &status) != 0)
        return file_fail(error, "open", volume);
    g_autofree char *clean = g_canonicalize_filename(sub_path, "/");
    AUTO_CLOSE int source = open_or_make_beneath(top, clean[1] ? clean + 1 : ".", status.st_mode & ALLPERMS);
    if (source < 0 && errno == EXDEV)
        return error_set(error, BERTH_ERROR_INPUT, "a link in %s leads out of the volume", sub_path);
    if (source < 0 || fstat(source, &status) != 0)
        return file_fail(error, "open", sub_path);

    if (lstat(target, &mounted) == 0) {
        if (mounted.st_dev == status.st_dev && mounted.st_ino == status.st_ino)
            return true;
        if (!detach(target) || remove(target) != 0)
            return file_fail(error, "remove", target);
    }
    g_autofree char *parent = g_path_get_dirname(target);
    if (!disk_make_folder(S_ISDIR(status.st_mode) ? target : parent, 0750, error) ||
        (!S_ISDIR(status.st_mode) && !disk_write(target, bytes_of_text(""), 0640, error)))
        return false;
    return mount(PATH_OF(source), target, NULL, MS_BIND, NULL) == 0 || file_fail(error, "mount on", target);
}

bool disk_unmount_below(const char *path, GError **error)
{
    g_autofree char *table = NULL, *prefix = g_strconcat(path, "/", NULL);
    if (!g_file_get_contents("/proc/self/mounts", &table, NULL, error))
        return false;
    for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, " ");
        g_autofree char *point = g_strcompress(line ? strsep(&line, " ") : "");
        if (g_str_has_prefix(point, prefix) && !detach(point))
            return file_fail(error, "unmount", point);
    }
    return true;
}

typedef struct {
    const atomic_bool *stop;
    gid_t group;
    int top;
} Walk;

typedef bool Visitor(const Walk *walk, int folder, const char *name, int depth);

static bool visit_entries(const Walk *walk, int parent, const char *name, int depth, Visitor *visit)
{
    int fd = open_beneath(parent, name, O_RDONLY | O_DIRECTORY, RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);
    g_autoptr(DIR) folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        file_close_at(&fd);
        return false;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (walk->stop && *walk->stop) {
            errno = ECANCELED;
            return false;
        }
        if (!g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, "..") &&
            !visit(walk, fd, entry->d_name, depth + 1) && errno != ENOENT)
            return false;
    }
    return true;
}

static bool remove_entry(const Walk *walk, int folder, const char *name, int depth)
{
    if (unlinkat(folder, name, 0) == 0)
        return true;
    if (errno != EISDIR)
        return false;
    if (depth == DEEPEST) { /* Each level holds a descriptor, so the rest is moved up for another round. */
        g_autofree char *unique = g_uuid_string_random();
        return renameat(folder, name, walk->top, unique) == 0;
    }
    while (visit_entries(walk, folder, name, depth, remove_entry)) {
        if (unlinkat(folder, name, AT_REMOVEDIR) == 0)
            return true;
        if (errno != ENOTEMPTY || depth > 0)
            break;
    }
    return false;
}

bool disk_remove(const char *path, const atomic_bool *stop, GError **error)
{
    g_autofree char *above = g_path_get_dirname(path), *name = g_path_get_basename(path);
    AUTO_CLOSE int parent = open(above, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int top = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    return (top >= 0 && parent >= 0 && remove_entry(&(Walk){stop, .top = top}, parent, name, 0)) || errno == ENOENT ||
           file_fail(error, "remove", path);
}

static bool share_entry(const Walk *walk, int folder, const char *name, int depth)
{
    AUTO_CLOSE int fd = open_beneath(folder, name, O_PATH | O_NOFOLLOW, RESOLVE_NO_XDEV);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return errno == EXDEV;
    if (depth == DEEPEST) {
        errno = ENAMETOOLONG;
        return false;
    }
    /* The folder comes last, so that one that is shared is so throughout. */
    bool is_folder = S_ISDIR(status.st_mode);
    if ((is_folder && !visit_entries(walk, fd, ".", depth, share_entry)) ||
        fchownat(fd, "", (uid_t)-1, walk->group, AT_EMPTY_PATH) != 0)
        return false;
    return S_ISLNK(status.st_mode) ||
           chmod(PATH_OF(fd), (status.st_mode & ALLPERMS) | (is_folder ? SHARED_FOLDER : SHARED_FILE)) == 0;
}

bool disk_share(const char *path, gid_t group, const atomic_bool *stop, GError **error)
{
    AUTO_CLOSE int top = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return (top >= 0 && share_entry(&(Walk){stop, group}, top, ".", 0)) || file_fail(error, "apply fsGroup to", path);
}

bool disk_is_shared(const char *path, gid_t group)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_gid == group && (status.st_mode & SHARED_FOLDER) == SHARED_FOLDER;
}
