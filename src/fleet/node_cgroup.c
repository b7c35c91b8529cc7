#include "fleet/node_cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/span.h"
#include "net/file.h"

#define TOP "/sys/fs/cgroup"

typedef SPAN(const char *) Hierarchies;

static Hierarchies find_hierarchies(Arena *arena)
{
    Hierarchies found = {0};
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return found;
    for (const struct mntent *mount; (mount = getmntent(mounts));) {
        bool is_new = g_str_has_prefix(mount->mnt_type, "cgroup") && g_str_has_prefix(mount->mnt_dir, TOP);
        SPAN_EACH (earlier, found)
            is_new &= !g_str_equal(*earlier, mount->mnt_dir);
        if (is_new)
            span_append(arena, found, arena_strdup(arena, mount->mnt_dir));
    }
    endmntent(mounts);
    return found;
}

bool node_cgroup_is_possible(void)
{
    g_auto(Arena) arena = {0};
    Hierarchies hierarchies = find_hierarchies(&arena);
    SPAN_EACH (top, hierarchies) {
        if (access(*top, W_OK) != 0)
            return false;
    }
    return hierarchies.n > 0;
}

/* NULL where the hierarchy has no such setting. */
static char *get(const char *group, const char *setting)
{
    g_autofree char *path = g_build_filename(group, setting, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

static bool set(const char *group, const char *setting, const char *text)
{
    g_autofree char *path = g_build_filename(group, setting, NULL);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_set = write(fd, text, strlen(text)) >= 0;
    close(fd);
    return is_set;
}

/* In version 1, a new cpuset has no processor and no memory. */
static void inherit(const char *parent, const char *group, const char *setting)
{
    g_autofree char *text = get(parent, setting);
    if (text)
        set(group, setting, text);
}

/* In version 2, a group has the controllers that its parent hands down. */
static void hand_down(const char *group)
{
    g_autofree char *offered = get(group, "cgroup.controllers");
    g_auto(GStrv) names = g_strsplit(offered ?: "", " ", -1);
    for (char **name = names; *name; name++) {
        g_autofree char *order = g_strconcat("+", *name, NULL);
        set(group, "cgroup.subtree_control", order);
    }
}

static bool enter(const char *group, GError **error)
{
    return set(group, "cgroup.procs", "0") || file_fail(error, "join the cgroup", group);
}

static bool make(const char *group, GError **error)
{
    return mkdir(group, 0755) == 0 || errno == EEXIST || file_fail(error, "make the cgroup", group);
}

/* In a container, the top of version 2 often holds processes, and then cannot hand anything down. */
static bool has_controllers(Arena *arena, const char *group, GError **error)
{
    static const char *const needed[] = {"cpu", "memory", "pids"};
    g_autofree char *given = get(group, "cgroup.controllers");
    const char *spaced = arena_printf(arena, " %s ", given ?: "");
    for (size_t i = 0; i < G_N_ELEMENTS(needed); i++) {
        if (!strstr(spaced, arena_printf(arena, " %s ", needed[i])))
            return error_set(error, BERTH_ERROR_IO,
                             "the controller %s is not in " TOP "/cgroup.subtree_control, and cannot be added",
                             needed[i]);
    }
    return true;
}

bool node_cgroup_join(const char *name, GError **error)
{
    g_auto(Arena) arena = {0};
    Hierarchies hierarchies = find_hierarchies(&arena);
    SPAN_EACH (top, hierarchies) {
        const char *group = arena_printf(&arena, "%s/%s", *top, name);
        hand_down(*top);
        if (!make(group, error) || (g_str_equal(*top, TOP) && !has_controllers(&arena, group, error)))
            return false;
        inherit(*top, group, "cpuset.cpus");
        inherit(*top, group, "cpuset.mems");
        if (!enter(group, error))
            return false;
    }
    return true;
}

/* Where controllers share a hierarchy, as in cpu,cpuacct, each has a link to it. */
static bool link_controllers(Arena *arena, const char *top)
{
    const char *shared = strrchr(top, '/') + 1;
    g_auto(GStrv) names = g_strsplit(shared, ",", -1);
    for (char **name = names; names[1] && *name; name++) {
        if (symlink(shared, arena_printf(arena, TOP "/%s", *name)) != 0)
            return false;
    }
    return true;
}

bool node_cgroup_become_root(const char *name, GError **error)
{
    const unsigned long plain = MS_NOSUID | MS_NODEV | MS_NOEXEC;
    g_auto(Arena) arena = {0};
    Hierarchies hierarchies = find_hierarchies(&arena);
    int *trees = arena_new(&arena, int, hierarchies.n);
    for (size_t i = 0; i < hierarchies.n; i++) {
        const char *group = arena_printf(&arena, "%s/%s", hierarchies.items[i], name);
        if ((trees[i] = open_tree(AT_FDCWD, group, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC)) < 0)
            return file_fail(error, "bind", group);
    }
    bool is_unified = hierarchies.n == 1 && g_str_equal(hierarchies.items[0], TOP);
    if (unshare(CLONE_NEWCGROUP) != 0 || umount2("/sys", MNT_DETACH) != 0 ||
        mount("sysfs", "/sys", "sysfs", plain, NULL) != 0 ||
        (!is_unified && mount("tmpfs", TOP, "tmpfs", plain, "mode=755") != 0))
        return file_fail(error, "mount", "/sys");
    for (size_t i = 0; i < hierarchies.n; i++) {
        const char *top = hierarchies.items[i];
        if (g_mkdir_with_parents(top, 0755) != 0 ||
            move_mount(trees[i], "", AT_FDCWD, top, MOVE_MOUNT_F_EMPTY_PATH) != 0 || !link_controllers(&arena, top))
            return file_fail(error, "mount", top);
        close(trees[i]);
    }
    if (!is_unified)
        return true;
    /* A group that hands controllers down may hold no process itself. */
    if (!make(TOP "/system", error) || !enter(TOP "/system", error))
        return false;
    hand_down(TOP);
    return true;
}

static bool remove_tree(const char *group)
{
    g_autoptr(GDir) entries = g_dir_open(group, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *below = g_build_filename(group, name, NULL);
        if (g_file_test(below, G_FILE_TEST_IS_DIR))
            remove_tree(below);
    }
    return rmdir(group) == 0 || errno == ENOENT;
}

bool node_cgroup_remove(const char *name, GError **error)
{
    enum { TRIES = 3000, PAUSE_MICROSECONDS = 10000 };
    g_auto(Arena) arena = {0};
    Hierarchies hierarchies = find_hierarchies(&arena);
    SPAN_EACH (top, hierarchies) {
        const char *group = arena_printf(&arena, "%s/%s", *top, name);
        /* It is busy until the kernel has taken its last process apart. */
        for (int tries = 1; access(group, F_OK) == 0 && !remove_tree(group); tries++) {
            if (errno != EBUSY || tries == TRIES)
                return file_fail(error, "remove the cgroup", group);
            g_usleep(PAUSE_MICROSECONDS);
        }
    }
    return true;
}
