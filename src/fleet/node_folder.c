#include "fleet/node_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "api/well_known.h"
#include "base/error.h"
#include "base/hash.h"
#include "client/node_kubeconfig.h"
#include "fleet/needs.h"
#include "fleet/pause_image.h"
#include "net/folder.h"
#include "net/process.h"
#include "net/routing.h"

#define CRI "plugins.\"io.containerd.grpc.v1.cri\""

const char *node_name(Arena *arena, size_t number)
{
    return arena_printf(arena, "node%zu", number);
}

const char *node_folder(Arena *arena, const char *data_folder, size_t number)
{
    return arena_printf(arena, "%s/nodes/%s", data_folder, node_name(arena, number));
}

/* By the folder's identity and not its path, of which there may be several. */
const char *node_cgroup_name(Arena *arena, const char *folder)
{
    struct stat facts = {0};
    stat(folder, &facts);
    return arena_printf(arena, "berth-%s-%012" G_GINT64_MODIFIER "x", strrchr(folder, '/') + 1,
                        hash_mix(hash_mix(0, facts.st_dev), facts.st_ino) >> 16);
}

/* An overlay cannot be written on top of another, as in a container. */
static const char *snapshotter(const char *folder)
{
    struct statfs system;
    return statfs(folder, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC ? "native" : "overlayfs";
}

static const char *runtime_settings(Arena *arena, const char *folder)
{
    return arena_printf(arena,
                        "version = 2\n"
                        "root = \"" NODE_HOME "/containerd\"\n"
                        "state = \"/run/containerd\"\n"
                        "grpc.address = \"" NODE_HOME "/containerd.sock\"\n"
                        "disabled_plugins = [\"io.containerd.internal.v1.opt\", \"io.containerd.nri.v1.nri\"]\n"
                        "[" CRI "]\n"
                        "sandbox_image = \"" PAUSE_IMAGE "\"\n"
                        "restrict_oom_score_adj = true\n"
                        "netns_mounts_under_state_dir = true\n"
                        "stream_server_address = \"127.0.0.1\"\n"
                        "cni.bin_dir = \"%s\"\n"
                        "cni.conf_dir = \"" NODE_HOME "/cni\"\n"
                        "[" CRI ".containerd]\n"
                        "snapshotter = \"%s\"\n"
                        "[" CRI ".containerd.runtimes.runc]\n"
                        "runtime_type = \"io.containerd.runc.v2\"\n",
                        nodes_plugin_folder(), snapshotter(folder));
}

/* The machine's servers, but for those on its loopback, which a node cannot reach. systemd's stub names its own. */
static const char *resolver_settings(Arena *arena)
{
    static const char *const sources[] = {"/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"};
    const char *text = "";
    for (size_t i = 0; !*text && i < G_N_ELEMENTS(sources); i++) {
        NameServers servers = routing_name_servers(arena, sources[i]);
        SPAN_EACH (server, servers) {
            Address address = address_parse(*server);
            if (address && !address_is_loopback(address))
                text = arena_printf(arena, "%snameserver %s\n", text, *server);
        }
    }
    return text;
}

/* Each start writes these anew, so none is worth a sync. */
static bool put(const char *folder, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, error);
}

bool node_folder_furnish(const char *folder, const NodeIdentity *identity, GError **error)
{
    g_auto(Arena) arena = {0};
    CertificateRequest as_client = {USE_CLIENT, arena_printf(&arena, USER_NODE_PREFIX "%s", identity->name),
                                    (const char *const[]){GROUP_NODES, NULL},
                                    .expires = loop_now() + INSTANT_SECOND * 3600 * 24 * 3650};
    CertificateRequest as_server = as_client;
    as_server.use = USE_SERVER;
    as_server.hosts = (const char *const[]){identity->name, identity->address, NULL};
    KeyPair client, serving;
    return folder_make(arena_printf(&arena, "%s/cni", folder), error) &&
           certificate_issue(&arena, &as_client, identity->authority, &client, error) &&
           certificate_issue(&arena, &as_server, identity->authority, &serving, error) &&
           put(folder, "ca.crt", identity->authority->certificate, error) &&
           put(folder, "client.crt", client.certificate, error) && put(folder, "node.key", client.key, error) &&
           put(folder, "serving.crt", serving.certificate, error) && put(folder, "serving.key", serving.key, error) &&
           put(folder, "kubeconfig", node_kubeconfig(&arena, identity->server), error) &&
           put(folder, "containerd.toml", runtime_settings(&arena, folder), error) &&
           put(folder, "resolv.conf", resolver_settings(&arena), error);
}

int node_folder_lock(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "lock", NULL);
    int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd >= 0 && TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) == 0)
        return fd;
    error_set(error, BERTH_ERROR_IO, "cannot lock %s: %s", path, g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

char *node_images(const char *folder, const char *const *words, int input, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "ctr", "--address=/proc/self/cwd/containerd.sock", "--namespace=k8s.io", "images",
                            NULL);
    g_strv_builder_addv(builder, (const char **)words);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    return process_run((Launch){(const char *const *)argv, .folder = folder, .input = input}, error);
}

char *node_import(const char *folder, int archive, GError **error)
{
    lseek(archive, 0, SEEK_SET);
    return node_images(folder, (const char *const[]){"import", "--snapshotter", snapshotter(folder), "-", NULL},
                       archive, error);
}
