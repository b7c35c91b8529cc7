/* Makes each kind of volume on the node. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "agent/lacks.h"
#include "agent/setup/disk.h"
#include "agent/setup/projection.h"
#include "agent/setup/state.h"

#define ANNOTATION_GROUP "pv.beta.kubernetes.io/gid"

/* One try at one volume. */
typedef struct {
    PodSetup *pod;
    const Subject *subject;
    PodVolume *volume;
    const Value *spec;
} Work;

static bool is_used(const Subject *subject, const char *name)
{
    SPAN_EACH (container, subject->containers) {
        if (value_find(value_get(*container, "volumeMounts"), "name", name) ||
            value_find(value_get(*container, "volumeDevices"), "name", name))
            return true;
    }
    return false;
}

void volumes_begin(PodSetup *pod, const Subject *subject)
{
    VALUE_EACH (spec, value_get(subject->spec, "volumes")) {
        const char *name = value_text_at(spec, "name");
        if (!is_used(subject, name))
            continue;
        PodVolume volume = {g_strdup(name), .group = -1};
        if (value_get(spec, "persistentVolumeClaim") || value_get(spec, "ephemeral"))
            volume.search = claim_search_new(pod->setup->client, subject, spec, pod->wake);
        span_push(pod->volumes, volume);
    }
}

void volumes_end(PodSetup *pod)
{
    SPAN_EACH (volume, pod->volumes) {
        claim_search_free(volume->search);
        tree_work_free(volume->tree_work);
        g_free(volume->name);
        g_free(volume->path);
    }
    g_clear_pointer(&pod->volumes.items, g_free);
    pod->volumes.n = 0;
}

const PodVolume *volumes_find(const PodSetup *pod, const char *name)
{
    SPAN_EACH (volume, pod->volumes) {
        if (g_str_equal(volume->name, name))
            return volume;
    }
    return NULL;
}

GroupIds volumes_groups(const PodSetup *pod, Arena *arena)
{
    GroupIds groups = {0};
    SPAN_EACH (volume, pod->volumes) {
        if (volume->group >= 0)
            span_append(arena, groups, volume->group);
    }
    return groups;
}

static const char *folder_of(const Work *work, const char *type)
{
    return arena_printf(work->subject->arena, "%s/volumes/kubernetes.io~%s/%s", work->pod->folder, type,
                        work->volume->name);
}

static bool settle(const Work *work, const char *path)
{
    if (!work->volume->path)
        work->volume->path = g_strdup(path);
    return true;
}

/* An empty folder gets the pod's fsGroup. One that holds something is in use, and is left as it is. */
static bool make_own_folder(const Work *work, const char *path, bool is_in_memory, GError **error)
{
    const Value *group = subject_security(work->subject, NULL, "fsGroup");
    int64_t size = allowance_of_tmpfs(work->subject, value_at(work->spec, "emptyDir.sizeLimit"));
    if (!disk_make_folder(path, 0777, error) || (is_in_memory && !disk_mount_tmpfs(path, size, error)))
        return false;
    g_autoptr(GDir) folder = g_dir_open(path, 0, error);
    return folder && (!group || g_dir_read_name(folder) || disk_share(path, (gid_t)value_int(group, 0), NULL, error));
}

static bool make_empty_dir(const Work *work, GError **error)
{
    const char *path = folder_of(work, "empty-dir"), *medium = value_text_at(work->spec, "emptyDir.medium");
    if (*medium && !g_str_equal(medium, "Memory"))
        return error_set(error, BERTH_ERROR_INPUT, "unknown storage medium \"%s\"", medium);
    return make_own_folder(work, path, *medium, error) && settle(work, path);
}

static const char *find_token(void *context, const Value *source, GError **error)
{
    return account_token_text(pod_find_token(context, source), error);
}

static bool make_projection(const Work *work, GError **error)
{
    bool is_plain = value_get(work->spec, "configMap"); /* Any other may hold a secret, so it never touches a disk. */
    const char *path = folder_of(work, is_plain                               ? "configmap"
                                       : value_get(work->spec, "secret")      ? "secret"
                                       : value_get(work->spec, "downwardAPI") ? "downward-api"
                                                                              : "projected");
    Payload payload;
    work->volume->is_read_only = true;
    return payload_collect(&payload, work->subject, work->spec, find_token, work->pod, error) &&
           (work->volume->path || make_own_folder(work, path, !is_plain, error)) &&
           projection_write(path, &payload, error) && settle(work, path);
}

static bool make_host_path(const Work *work, const Value *source, GError **error)
{
    static const struct {
        const char *type, *noun;
        mode_t format;
    } types[] = {
        {"Directory", "directory", S_IFDIR},      {"File", "file", S_IFREG},
        {"Socket", "socket file", S_IFSOCK},      {"CharDevice", "character device", S_IFCHR},
        {"BlockDevice", "block device", S_IFBLK},
    };
    const char *path = value_text_at(source, "path"), *type = value_text_at(source, "type");
    struct stat status = {0};
    if (stat(path, &status) != 0 && errno == ENOENT && g_str_has_suffix(type, "OrCreate")) {
        bool is_file = g_str_has_prefix(type, "File");
        AUTO_CLOSE int fd = is_file ? open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0644) : -1;
        if ((is_file ? fd < 0 : g_mkdir_with_parents(path, 0755) != 0) || stat(path, &status) != 0)
            return file_fail(error, "make", path);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (g_str_has_prefix(type, types[i].type) && (status.st_mode & S_IFMT) != types[i].format)
            return error_set(error, BERTH_ERROR_INPUT, "hostPath type check failed: %s is not a %s", path,
                             types[i].noun);
    }
    return settle(work, path);
}

/* Gives the files to the pod's fsGroup, once in the pod's life: a mark tells a later run of the agent. */
static bool share_local(const Work *work, const char *path, GError **error)
{
    PodVolume *volume = work->volume;
    const Value *group = subject_security(work->subject, NULL, "fsGroup");
    const Value *policy = subject_security(work->subject, NULL, "fsGroupChangePolicy");
    const char *mark = folder_of(work, "local-volume"), *failure;
    gid_t id = (gid_t)value_int(group, 0);
    if (!volume->tree_work) {
        if (!group || volume->is_read_only || access(mark, F_OK) == 0 ||
            (value_text_is(policy, "OnRootMismatch") && disk_is_shared(path, id)))
            return settle(work, path);
        volume->tree_work = tree_work_share(client_loop(work->pod->setup->client), path, id, work->pod->wake);
    }
    if (!tree_work_is_over(volume->tree_work, &failure))
        return true;
    bool is_done = failure ? error_set(error, BERTH_ERROR_IO, "%s", failure) : disk_make_folder(mark, 0750, error);
    g_clear_pointer(&volume->tree_work, tree_work_free);
    return is_done && settle(work, path);
}

static bool make_local(const Work *work, const Value *persistent, GError **error)
{
    const char *path = value_text_at(persistent, "spec.local.path");
    struct stat status;
    if (!depot_provide(work->pod->setup->depot, persistent, error))
        return false;
    if (stat(path, &status) != 0)
        return errno == ENOENT ? error_set(error, BERTH_ERROR_INPUT, "path \"%s\" does not exist", path)
                               : file_fail(error, "open", path);
    if (work->volume->is_block)
        return S_ISBLK(status.st_mode) ? settle(work, path)
                                       : error_set(error, BERTH_ERROR_INPUT, "%s is not a block device", path);
    if (!S_ISDIR(status.st_mode))
        return error_set(error, BERTH_ERROR_INPUT, "%s is not a directory, and berth formats and mounts no devices",
                         path);
    return share_local(work, path, error);
}

static bool make_persistent(const Work *work, const Value *persistent, GError **error)
{
    PodVolume *volume = work->volume;
    const Value *spec = value_get(persistent, "spec");
    const Value *group = value_get(value_at(persistent, "metadata.annotations"), ANNOTATION_GROUP);
    g_ascii_string_to_signed(value_text(group), 10, 0, INT32_MAX, &volume->group, NULL);
    volume->is_read_only = value_bool(value_at(work->spec, "persistentVolumeClaim.readOnly"), false);
    volume->is_block = value_text_is(value_get(spec, "volumeMode"), "Block");
    if (!value_get(spec, "local") && (!value_get(spec, "hostPath") || volume->is_block))
        return error_set(error, BERTH_ERROR_INPUT, "berth supports only local volumes and hostPath file systems");
    if (value_first(value_get(spec, "mountOptions")))
        return error_set(error, BERTH_ERROR_INPUT, "berth does not support mountOptions");
    return value_get(spec, "local") ? make_local(work, persistent, error)
                                    : make_host_path(work, value_get(spec, "hostPath"), error);
}

/* NULL, or why it failed. It is still under way if it did not fail and has no path. */
static const char *make(PodSetup *pod, const Subject *subject, PodVolume *volume)
{
    const Value *spec = value_find(value_get(subject->spec, "volumes"), "name", volume->name);
    const Work work = {pod, subject, volume, spec};
    const char *title = volume->name, *failure;
    g_autoptr(GError) error = NULL;
    if (volume->search) {
        const Value *persistent = claim_search_result(volume->search, subject->arena, &failure);
        if (!persistent)
            return failure;
        title = value_text_at(persistent, "metadata.name");
        make_persistent(&work, persistent, &error);
    } else if (value_get(spec, "hostPath")) {
        make_host_path(&work, value_get(spec, "hostPath"), &error);
    } else if (value_get(spec, "emptyDir")) {
        make_empty_dir(&work, &error);
    } else if (payload_sources(subject->arena, spec)) {
        make_projection(&work, &error);
    } else {
        error_set(&error, BERTH_ERROR_INPUT, "berth does not support this type of volume");
    }
    return error ? lack_of_volume(subject->arena, title, error->message) : NULL;
}

bool volumes_is_projection(const Subject *subject, const PodVolume *volume)
{
    return payload_sources(subject->arena, value_find(value_get(subject->spec, "volumes"), "name", volume->name));
}

const char *volumes_make(PodSetup *pod, const Subject *subject, bool *are_all_made)
{
    const char *first_failure = NULL;
    *are_all_made = true;
    SPAN_EACH (volume, pod->volumes) {
        const char *failure =
            !volume->path || volumes_is_projection(subject, volume) ? make(pod, subject, volume) : NULL;
        first_failure = first_failure ? first_failure : failure;
        *are_all_made &= volume->path != NULL;
    }
    return first_failure;
}
