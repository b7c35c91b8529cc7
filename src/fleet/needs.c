#include "fleet/needs.h"

#include <errno.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "fleet/node_cgroup.h"
#include "net/process.h"

static const struct {
    const char *program, *package;
} programs[] = {
    {"containerd", "containerd"}, {"containerd-shim-runc-v2", "containerd"},
    {"ctr", "containerd"},        {"runc", "runc"},
    {"ip", "iproute2"},           {"nft", "nftables"},
    {"iptables", "iptables"},
};

static bool has_plugins(const char *folder)
{
    static const char *const plugins[] = {"loopback", "ptp", "host-local", "portmap"};
    for (size_t i = 0; i < G_N_ELEMENTS(plugins); i++) {
        g_autofree char *path = g_build_filename(folder, plugins[i], NULL);
        if (access(path, X_OK) != 0)
            return false;
    }
    return true;
}

const char *nodes_plugin_folder(void)
{
    static const char *const folders[] = {"/usr/lib/cni", "/opt/cni/bin", "/usr/libexec/cni"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        if (has_plugins(folders[i]))
            return folders[i];
    }
    return NULL;
}

/* 0 or an errno. Root in a container often may not. */
static int try_namespaces(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(unshare(CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWCGROUP) == 0 ? 0 : errno);
    return child < 0 ? errno : WEXITSTATUS(process_await(child));
}

static void note_privileges(GString *missing)
{
    if (geteuid() != 0) {
        g_string_append(missing, "; root (run it with sudo)");
        return;
    }
    int refusal = try_namespaces();
    if (refusal)
        g_string_append_printf(missing, "; the right to make namespaces (%s: a container must be privileged)",
                               g_strerror(refusal));
    if (!node_cgroup_is_possible())
        g_string_append(missing, "; a writable /sys/fs/cgroup");
}

bool nodes_check_needs(GError **error)
{
    g_autoptr(GString) missing = g_string_new(NULL);
    note_privileges(missing);
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_autofree char *path = process_find(programs[i].program);
        if (!path)
            g_string_append_printf(missing, "; %s (apt install %s)", programs[i].program, programs[i].package);
    }
    if (!nodes_plugin_folder())
        g_string_append(missing, "; CNI's plugins in /usr/lib/cni (apt install containernetworking-plugins)");
    return missing->len == 0 || error_set(error, BERTH_ERROR_USAGE,
                                          "real nodes need what is missing here: %s. --simulated-nodes needs nothing",
                                          missing->str + strlen("; "));
}
