#include "agent/setup/cgroups.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "agent/setup/disk.h"
#include "api/resources.h"

#define MOUNT "/sys/fs/cgroup"

static const char *const controllers[] = {"cpu", "memory", "pids"};
static const char *const classes[] = {"", "/burstable", "/besteffort"};

void cgroups_survey(Site *site)
{
    struct statfs status;
    site->has_unified_cgroups = statfs(MOUNT, &status) == 0 && status.f_type == CGROUP2_SUPER_MAGIC;
    /* In version 2 each group but the root has such a file. */
    const char *pattern =
        site->has_unified_cgroups ? MOUNT "/*/memory.swap.max" : MOUNT "/memory/memory.memsw.limit_in_bytes";
    glob_t found;
    site->has_swap_control = glob(pattern, GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
}

static bool set(const char *folder, const char *file, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(folder, file, NULL);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    return (fd >= 0 && write(fd, text, strlen(text)) >= 0) || file_fail(error, "write", path);
}

static const char *number_or(Arena *arena, int64_t number, const char *none)
{
    return number ? arena_printf(arena, "%" G_GINT64_FORMAT, number) : none;
}

/* In version 2 a group has only the controllers that each one above it hands down. */
static bool make_unified(Arena *arena, const char *group, Allowance allowance, GError **error)
{
    const char *folder = arena_printf(arena, MOUNT "%s", group);
    if (g_mkdir_with_parents(folder, 0755) != 0)
        return file_fail(error, "make the cgroup", folder);
    for (const char *slash = folder + strlen(MOUNT); slash; slash = strchr(slash + 1, '/')) {
        const char *above = arena_strndup(arena, folder, (size_t)(slash - folder));
        for (size_t i = 0; i < G_N_ELEMENTS(controllers); i++) /* One that is missing fails below, if it is needed. */
            set(above, "cgroup.subtree_control", arena_printf(arena, "+%s", controllers[i]), NULL);
    }
    int64_t weight = 1 + (allowance.cpu_shares - 2) * 9999 / 262142;
    const char *quota = arena_printf(arena, "%s %d", number_or(arena, allowance.cpu_quota, "max"), CPU_PERIOD);
    return set(folder, "cpu.weight", number_or(arena, weight, "1"), error) &&
           (!allowance.cpu_quota || set(folder, "cpu.max", quota, error)) &&
           (!allowance.memory || set(folder, "memory.max", number_or(arena, allowance.memory, ""), error)) &&
           (!allowance.pids || set(folder, "pids.max", number_or(arena, allowance.pids, ""), error));
}

/* The runtime makes the group in the hierarchies in which nothing is set. */
static bool set_legacy(Arena *arena, const char *group, const char *file, int64_t number, GError **error)
{
    const char *hierarchy = arena_printf(arena, MOUNT "/%.*s", (int)strcspn(file, "."), file);
    const char *folder = arena_printf(arena, "%s%s", hierarchy, group);
    if (!number)
        return true;
    if (access(hierarchy, F_OK) != 0 || g_mkdir_with_parents(folder, 0755) != 0)
        return file_fail(error, "make the cgroup", folder);
    return set(folder, file, number_or(arena, number, ""), error);
}

static bool make(const Site *site, const char *group, Allowance allowance, GError **error)
{
    g_auto(Arena) arena = {0};
    if (site->options.has_systemd_cgroups)
        return true;
    if (site->has_unified_cgroups)
        return make_unified(&arena, group, allowance, error);
    return set_legacy(&arena, group, "cpu.shares", allowance.cpu_shares, error) &&
           set_legacy(&arena, group, "cpu.cfs_quota_us", allowance.cpu_quota, error) &&
           set_legacy(&arena, group, "memory.limit_in_bytes", allowance.memory, error) &&
           set_legacy(&arena, group, "pids.max", allowance.pids, error);
}

static const char *group_of(Arena *arena, const Site *site, const char *class)
{
    return arena_adopt(arena, g_build_filename("/", site->options.cgroup_root, "kubepods", class, NULL));
}

bool cgroups_balance(const Site *site, int64_t burstable_millicores, GError **error)
{
    g_auto(Arena) arena = {0};
    int64_t memory = quantity_units(quantity_of(value_get(site->capacity, "memory")));
    const Allowance all = {
        .cpu_shares = allowance_shares(quantity_millis(quantity_of(value_get(site->allocatable, "cpu")))),
        .memory = MAX(memory - site->options.reserved_memory, 0),
    };
    const Allowance allowances[] = {all, {allowance_shares(burstable_millicores)}, {allowance_shares(0)}};
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++) {
        if (!make(site, group_of(&arena, site, classes[i]), allowances[i], error))
            return false;
    }
    return true;
}

const char *cgroups_parent_of(const Subject *pod)
{
    const char *qos = resources_qos_class(pod->spec);
    const char *class = classes[g_str_equal(qos, "Guaranteed") ? 0 : g_str_equal(qos, "Burstable") ? 1 : 2];
    char *group = arena_strdup(pod->arena, group_of(pod->arena, pod->site, class));
    if (!pod->site->options.has_systemd_cgroups)
        return arena_printf(pod->arena, "%s/pod%s", group, pod->uid);
    return arena_printf(pod->arena, "/%s.slice", g_strdelimit(g_strdelimit(group + 1, "-", '_'), "/", '-'));
}

bool cgroups_make(const Subject *pod, Allowance allowance, GError **error)
{
    return make(pod->site, cgroups_parent_of(pod), allowance, error);
}

static void kill_members(const char *group)
{
    g_autofree char *path = g_build_filename(group, "cgroup.procs", NULL), *list = NULL;
    if (!g_file_get_contents(path, &list, NULL, NULL))
        return;
    for (char *rest = list, *line; (line = strsep(&rest, "\n"));) {
        gint64 process; /* One of another PID namespace is listed as 0. */
        if (g_ascii_string_to_signed(line, 10, 2, INT32_MAX, &process, NULL))
            kill((pid_t)process, SIGKILL);
    }
}

static bool remove_group(const char *path)
{
    if (rmdir(path) == 0 || errno == ENOENT || errno == ENOTDIR)
        return true;
    kill_members(path);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *inner = g_build_filename(path, name, NULL);
        remove_group(inner);
    }
    return rmdir(path) == 0;
}

static bool remove_from(const Site *site, const char *hierarchy, const char *uid, GError **error)
{
    g_auto(Arena) arena = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++) {
        const char *path =
            arena_printf(&arena, MOUNT "/%s%s/pod%s", hierarchy, group_of(&arena, site, classes[i]), uid);
        if (access(path, F_OK) == 0 && !remove_group(path))
            return file_fail(error, "remove the cgroup", path);
    }
    return true;
}

bool cgroups_remove(const Site *site, const char *uid, GError **error)
{
    if (site->has_unified_cgroups)
        return remove_from(site, ".", uid, error);
    g_autoptr(GDir) hierarchies = g_dir_open(MOUNT, 0, NULL);
    for (const char *name; hierarchies && (name = g_dir_read_name(hierarchies));) {
        if (!remove_from(site, name, uid, error))
            return false;
    }
    return true;
}
