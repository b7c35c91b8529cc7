/* What the pods of a node share, and the clearing up after them. */
#include <glob.h>
#include <stdlib.h>

#include "agent/setup/cgroups.h"
#include "agent/setup/coverage.h"
#include "agent/setup/disk.h"
#include "agent/setup/state.h"
#include "client/pace.h"
#include "net/log.h"

char *setup_log_folder(const char *pod_logs_dir, const char *namespace, const char *name, const char *uid)
{
    /* A file's name has at most 255 bytes, and a pod's alone may have 253. */
    int room = (int)(NAME_MAX - MIN(strlen(namespace) + strlen(uid) + 2, NAME_MAX));
    return g_strdup_printf("%s/%s_%.*s_%s", pod_logs_dir, namespace, room, name, uid);
}

char *setup_empty_dirs_folder(const char *root_dir, const char *uid)
{
    return g_build_filename(root_dir, "pods", uid, "volumes/kubernetes.io~empty-dir", NULL);
}

static const PodSetup *find_pod(const Setup *setup, const char *uid)
{
    for (const GList *link = setup->pods.head; link; link = link->next) {
        if (g_str_equal(((const PodSetup *)link->data)->uid, uid))
            return link->data;
    }
    return NULL;
}

static bool remove_logs(const Setup *setup, const char *uid, GError **error)
{
    g_autofree char *suffix = g_strconcat("_", uid, NULL);
    g_autoptr(GDir) folders = g_dir_open(setup->site.options.pod_logs_dir, 0, NULL);
    for (const char *name; folders && (name = g_dir_read_name(folders));) {
        g_autofree char *path = g_build_filename(setup->site.options.pod_logs_dir, name, NULL);
        if (g_str_has_suffix(name, suffix) && !disk_remove(path, NULL, error))
            return false;
    }
    return true;
}

/* The cgroup goes first, which shows that no process is left. The folder goes last: it marks the rest as this node's.
 */
static bool remove_things(Setup *setup, const char *uid, GError **error)
{
    const PodSetup *pod = find_pod(setup, uid);
    g_autofree char *folder = g_build_filename(setup->pods_folder, uid, NULL);
    if ((pod && pod->stage != STAGE_RELEASED) || !g_file_test(folder, G_FILE_TEST_EXISTS))
        return true;
    if (!cgroups_remove(&setup->site, uid, error))
        return false;
    if (!pod)
        return remove_logs(setup, uid, error) && trash_put(setup->trash, folder, error);
    g_autofree char *sub_paths = g_build_filename(folder, "volume-subpaths", NULL);
    g_autofree char *volumes = g_build_filename(folder, "volumes", NULL);
    return trash_put(setup->trash, sub_paths, error) && trash_put(setup->trash, volumes, error);
}

static gboolean try_to_remove(void *uid, G_GNUC_UNUSED void *same, void *context)
{
    Setup *setup = context;
    g_autoptr(GError) error = NULL;
    if (remove_things(setup, uid, &error))
        return true;
    LOG_AT(setup->retry > INSTANT_SECOND ? LOG_WARNING : LOG_DEBUG, "cannot clear up after a pod yet", "uid", uid,
           "cause", error->message);
    return false;
}

static void try_again(void *context)
{
    Setup *setup = context;
    g_hash_table_foreach_remove(setup->leftovers, try_to_remove, setup);
    if (g_hash_table_size(setup->leftovers))
        timer_start(setup->second_try, back_off(&setup->retry));
    else
        setup->retry = 0;
}

void setup_tidy(Setup *setup, const char *uid)
{
    if (remove_things(setup, uid, NULL))
        return;
    g_hash_table_add(setup->leftovers, g_strdup(uid));
    if (!timer_is_started(setup->second_try))
        timer_start(setup->second_try, back_off(&setup->retry));
}

void setup_sweep(Setup *setup)
{
    g_autoptr(GDir) folders = g_dir_open(setup->pods_folder, 0, NULL);
    for (const char *uid; folders && (uid = g_dir_read_name(folders));) {
        if (*uid != '.' && !find_pod(setup, uid))
            setup_tidy(setup, uid);
    }
}

bool setup_balance(Setup *setup, GError **error)
{
    int64_t cpu = 0;
    for (const GList *link = setup->pods.head; link; link = link->next)
        cpu += MIN(((const PodSetup *)link->data)->burstable_cpu, INT32_MAX);
    if (cpu != setup->burstable_cpu && !cgroups_balance(&setup->site, cpu, error))
        return false;
    setup->burstable_cpu = cpu;
    return true;
}

void setup_set_resources(Setup *setup, const Value *capacity, const Value *allocatable)
{
    if (setup->site.capacity && value_equal(capacity, setup->site.capacity) &&
        value_equal(allocatable, setup->site.allocatable))
        return;
    arena_reset(&setup->resources);
    setup->site.capacity = value_copy(&setup->resources, capacity);
    setup->site.allocatable = value_copy(&setup->resources, allocatable);
    setup->burstable_cpu = -1;
}

const char *setup_refusal(const Setup *setup, const Value *pod, Arena *arena, const char **reason)
{
    Subject subject = subject_of(arena, &setup->site, pod);
    *reason = "UnsupportedField";
    const char *refusal = coverage_refusal(&subject);
    return refusal ? refusal : security_refusal(&subject, reason);
}

static void wake_pods(void *context)
{
    for (const GList *link = ((Setup *)context)->pods.head; link; link = link->next)
        timer_soon(((PodSetup *)link->data)->wake);
}

static const char *copy_text(Arena *arena, const char *text)
{
    return arena_strdup(arena, text ? text : "");
}

static const char *const *copy_list(Arena *arena, const char *const *list)
{
    SPAN(const char *) copy = {0};
    for (; list && *list; list++)
        span_append(arena, copy, arena_strdup(arena, *list));
    span_append(arena, copy, NULL);
    return copy.items;
}

/* The result has no NULL in it, and its folders are absolute. */
static SetupOptions copy_options(Arena *arena, const SetupOptions *given)
{
    SetupOptions options = *given;
    options.node_name = copy_text(arena, given->node_name);
    options.node_ip = copy_text(arena, given->node_ip);
    options.root_dir = arena_adopt(arena, g_canonicalize_filename(given->root_dir, NULL));
    options.pod_logs_dir = arena_adopt(arena, g_canonicalize_filename(given->pod_logs_dir, NULL));
    options.cluster_dns = copy_list(arena, given->cluster_dns);
    options.cluster_domain = copy_text(arena, given->cluster_domain);
    options.resolv_conf = copy_text(arena, given->resolv_conf);
    options.cgroup_root = copy_text(arena, given->cgroup_root);
    options.allowed_unsafe_sysctls = copy_list(arena, given->allowed_unsafe_sysctls);
    return options;
}

static bool check_options(Arena *arena, const SetupOptions *options, GError **error)
{
    for (const char *const *pattern = options->allowed_unsafe_sysctls; *pattern; pattern++) {
        if (!security_sysctl_is_namespaced(security_sysctl_name(arena, *pattern)))
            return error_set(error, BERTH_ERROR_USAGE,
                             "--allowed-unsafe-sysctls: %s is not known to be namespaced, so a pod could change it for "
                             "the whole machine",
                             *pattern);
    }
    return !options->has_systemd_cgroups || options->pod_max_pids <= 0 ||
           error_set(error, BERTH_ERROR_USAGE, "--pod-max-pids needs --cgroup-driver=cgroupfs");
}

static void survey(Arena *arena, Site *site)
{
    cgroups_survey(site);
    g_autofree char *enabled = NULL;
    site->has_apparmor =
        g_file_get_contents("/sys/module/apparmor/parameters/enabled", &enabled, NULL, NULL) && *enabled == 'Y';
    glob_t found;
    if (glob("/sys/devices/system/cpu/cpu[0-9]*/thermal_throttle", 0, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            span_append(arena, site->masked_paths, arena_strdup(arena, found.gl_pathv[i]));
    }
    globfree(&found);
}

static bool make_folders(Setup *setup, GError **error)
{
    const char *pods = arena_printf(&setup->arena, "%s/pods", setup->site.options.root_dir);
    if (!disk_make_folder(pods, 0750, error))
        return false;
    char resolved[PATH_MAX]; /* As the table of mounts has it. */
    if (!realpath(pods, resolved))
        return file_fail(error, "open", pods);
    setup->pods_folder = arena_strdup(&setup->arena, resolved);
    return disk_make_folder(setup->site.options.pod_logs_dir, 0755, error);
}

Setup *setup_new(Client *client, const SetupOptions *options, GError **error)
{
    Setup *setup = g_new(Setup, 1);
    *setup =
        (Setup){client, .burstable_cpu = -1, .leftovers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    setup->site.options = copy_options(&setup->arena, options);
    if (!check_options(&setup->arena, &setup->site.options, error) || !make_folders(setup, error)) {
        setup_free(setup);
        return NULL;
    }
    survey(&setup->arena, &setup->site);
    setup->references = references_new(client, wake_pods, setup);
    setup->depot = depot_new(client, &setup->site);
    setup->trash = trash_new(client_loop(client), setup->pods_folder);
    setup->second_try = timer_new(client_loop(client), try_again, setup);
    return setup;
}

void setup_free(Setup *setup)
{
    if (!setup)
        return;
    timer_free(setup->second_try);
    trash_free(setup->trash);
    depot_free(setup->depot);
    references_free(setup->references);
    g_hash_table_unref(setup->leftovers);
    arena_clear(&setup->resources);
    arena_clear(&setup->arena);
    g_free(setup);
}
