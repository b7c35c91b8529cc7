/* What is mounted in a container: its volumes, /etc/hosts, and the file for its last words. */
#include <unistd.h>

#include "agent/setup/disk.h"
#include "agent/setup/messages.h"
#include "agent/setup/naming.h"
#include "agent/setup/state.h"
#include "api/validation/syntax.h"

#define HOSTS_FILE "/etc/hosts"

enum { LONGEST_MESSAGE = 4096, LONGEST_MESSAGES_OF_POD = 12 * 1024 };

static Runtime__V1__Mount *add_mount(Runtime__V1__ContainerConfig *config, Arena *arena, const char *from,
                                     const char *to)
{
    Runtime__V1__Mount *mount = new_message(arena, Runtime__V1__Mount, mount);
    mount->host_path = arena_strdup(arena, from);
    mount->container_path = arena_printf(arena, "%s%s", *to == '/' ? "" : "/", to);
    message_append(arena, config, mounts, mount);
    return mount;
}

static const char *sub_path_of(Arena *arena, const Value *wish, const Environment *environment, GError **error)
{
    const char *expression = value_text_at(wish, "subPathExpr"), *missing = NULL;
    const char *path =
        *expression ? environment_expand(environment, arena, expression, &missing) : value_text_at(wish, "subPath");
    if (missing)
        error_set(error, BERTH_ERROR_INPUT, "missing value for %s", missing);
    else if (*path == '/')
        error_set(error, BERTH_ERROR_INPUT, "error SubPath `%s` must not be an absolute path", path);
    else if (syntax_no_backsteps(path))
        error_set(error, BERTH_ERROR_INPUT, "unable to provision SubPath `%s`: must not contain '..'", path);
    else
        return path;
    return NULL;
}

static const PodVolume *find_volume(const PodSetup *pod, const Value *wish, bool is_block, GError **error)
{
    const char *name = value_text_at(wish, "name");
    const PodVolume *volume = volumes_find(pod, name);
    if (!volume || !volume->path)
        error_set(error, BERTH_ERROR_INPUT, "cannot find volume \"%s\" to mount into the container", name);
    else if (volume->is_block != is_block)
        error_set(error, BERTH_ERROR_INPUT, "volume %s has volumeMode %s, but is specified in %s", name,
                  is_block ? "Filesystem" : "Block", is_block ? "volumeDevices" : "volumeMounts");
    else
        return volume;
    return NULL;
}

static bool add_volume(Runtime__V1__ContainerConfig *config, const PodSetup *pod, Arena *arena, const Value *wish,
                       const Environment *environment, GError **error)
{
    const PodVolume *volume = find_volume(pod, wish, false, error);
    const char *sub_path = volume ? sub_path_of(arena, wish, environment, error) : NULL;
    if (!sub_path)
        return false;
    const char *source = volume->path, *container = config->metadata->name;
    /* The runtime gets a mount that no container can reach, so none can swap the path for a link meanwhile. */
    if (*sub_path) {
        source =
            arena_printf(arena, "%s/volume-subpaths/%s/%s/%zu", pod->folder, volume->name, container, config->n_mounts);
        if (!disk_mount_sub_path(volume->path, sub_path, source, error)) {
            g_prefix_error(error,
                           "failed to prepare subPath for volumeMount \"%s\" of container \"%s\": ", volume->name,
                           container);
            return false;
        }
    }
    Runtime__V1__Mount *mount = add_mount(config, arena, source, value_text_at(wish, "mountPath"));
    mount->readonly = volume->is_read_only || value_bool(value_get(wish, "readOnly"), false);
    if (value_text_is(value_get(wish, "mountPropagation"), "HostToContainer"))
        mount->propagation = RUNTIME__V1__MOUNT_PROPAGATION__PROPAGATION_HOST_TO_CONTAINER;
    if (value_text_is(value_get(wish, "mountPropagation"), "Bidirectional"))
        mount->propagation = RUNTIME__V1__MOUNT_PROPAGATION__PROPAGATION_BIDIRECTIONAL;
    return true;
}

static const char *place_of(Arena *arena, const Value *wish)
{
    return arena_adopt(arena, g_canonicalize_filename(value_text_at(wish, "mountPath"), "/"));
}

/* The runtime cannot make a mount point within a ConfigMap or the like, since it has mounted that read-only. */
static bool make_room_within(const PodSetup *pod, const Subject *subject, const Value *outer, const Value *wishes,
                             GError **error)
{
    const PodVolume *volume = volumes_find(pod, value_text_at(outer, "name"));
    if (!volumes_is_projection(subject, volume) || *value_text_at(outer, "subPath") ||
        *value_text_at(outer, "subPathExpr"))
        return true;
    const char *prefix = arena_printf(subject->arena, "%s/", place_of(subject->arena, outer));
    VALUE_EACH (wish, wishes) {
        const char *place = place_of(subject->arena, wish);
        if (g_str_has_prefix(place, prefix) && !disk_make_mount_point(volume->path, place + strlen(prefix), error))
            return false;
    }
    return true;
}

static bool add_device(Runtime__V1__ContainerConfig *config, const PodSetup *pod, Arena *arena, const Value *wish,
                       GError **error)
{
    const PodVolume *volume = find_volume(pod, wish, true, error);
    if (!volume)
        return false;
    Runtime__V1__Device *device = new_message(arena, Runtime__V1__Device, device);
    device->host_path = arena_strdup(arena, volume->path);
    device->container_path = (char *)value_text_at(wish, "devicePath");
    device->permissions = arena_strdup(arena, volume->is_read_only ? "r" : "mrw");
    message_append(arena, config, devices, device);
    return true;
}

static bool add_hosts(Runtime__V1__ContainerConfig *config, const PodSetup *pod, const Subject *subject, GError **error)
{
    g_autofree char *node_hosts = NULL;
    if (subject_has(subject, "hostNetwork") && !g_file_get_contents(HOSTS_FILE, &node_hosts, NULL, error))
        return false;
    const char *path = arena_printf(subject->arena, "%s/etc-hosts", pod->folder);
    add_mount(config, subject->arena, path, HOSTS_FILE);
    return disk_write(path, bytes_of_text(naming_hosts_file(subject, node_hosts)), 0644, error);
}

static const char *message_file(Arena *arena, const PodSetup *pod, const char *container, uint32_t attempt)
{
    return arena_printf(arena, "%s/containers/%s/%u", pod->folder, container, attempt);
}

static bool add_message_file(Runtime__V1__ContainerConfig *config, const PodSetup *pod, Arena *arena, const char *place,
                             GError **error)
{
    const Runtime__V1__ContainerMetadata *container = config->metadata;
    const char *path = message_file(arena, pod, container->name, container->attempt);
    if (container->attempt >= 2) /* A status tells of this run and the last. */
        unlink(message_file(arena, pod, container->name, container->attempt - 2));
    add_mount(config, arena, path, place);
    return disk_make_folder(arena_adopt(arena, g_path_get_dirname(path)), 0750, error) &&
           disk_write(path, bytes_of_text(""), 0666, error);
}

bool mounts_fill(Runtime__V1__ContainerConfig *config, const PodSetup *pod, const Subject *subject,
                 const Value *container, const Environment *environment, GError **error)
{
    const Value *wishes = value_get(container, "volumeMounts");
    VALUE_EACH (wish, wishes) {
        if (!add_volume(config, pod, subject->arena, wish, environment, error) ||
            !make_room_within(pod, subject, wish, wishes, error))
            return false;
    }
    VALUE_EACH (wish, value_get(container, "volumeDevices")) {
        if (!add_device(config, pod, subject->arena, wish, error))
            return false;
    }
    const char *place = value_text_at(container, "terminationMessagePath");
    return (value_find(wishes, "mountPath", HOSTS_FILE) || add_hosts(config, pod, subject, error)) &&
           (!*place || add_message_file(config, pod, subject->arena, place, error));
}

const char *pod_setup_termination_message(const PodSetup *pod, const char *container, uint32_t attempt, Arena *arena)
{
    Subject subject = pod_subject(pod, arena);
    g_autoptr(GString) text = disk_read_end(message_file(arena, pod, container, attempt), LONGEST_MESSAGE);
    if (!text || !text->len)
        return "";
    size_t length = MIN(text->len, LONGEST_MESSAGES_OF_POD / MAX(subject.containers.n, 1));
    return arena_adopt(arena, g_utf8_make_valid(text->str, (gssize)length));
}
