#include "fleet/keeper.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"
#include "fleet/node_cgroup.h"
#include "fleet/node_folder.h"
#include "fleet/supervisor.h"
#include "net/log.h"
#include "net/process.h"

enum { EXIT_CANNOT_RUN = 2 };

static bool fail(GError **error, const char *attempt)
{
    return error_set(error, BERTH_ERROR_IO, "cannot %s: %s", attempt, g_strerror(errno));
}

static bool cover(const char *folder)
{
    return g_mkdir_with_parents(folder, 0711) == 0 && mount("tmpfs", folder, "tmpfs", MS_NODEV, "mode=711") == 0;
}

/* The node sees the machine's files, but for the places that containerd and CNI use whatever their settings. */
static bool arrange_mounts(const char *folder, const char *cgroup, GError **error)
{
    if (unshare(CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWIPC) != 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) != 0 ||
        mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) != 0)
        return fail(error, "make a mount namespace");
    if (!node_cgroup_become_root(cgroup, error))
        return false;
    if (chdir(folder) != 0 || !cover("/run/containerd") || !cover("/var/lib/cni") ||
        g_mkdir_with_parents(NODE_HOME, 0700) != 0 || mount(".", NODE_HOME, NULL, MS_BIND, NULL) != 0 ||
        chdir(NODE_HOME) != 0)
        return fail(error, "mount the node's folder");
    if (mount("resolv.conf", "/etc/resolv.conf", NULL, MS_BIND, NULL) != 0 && errno != ENOENT)
        return fail(error, "mount /etc/resolv.conf");
    return mount(NULL, "/", NULL, MS_REC | MS_SHARED, NULL) == 0 || fail(error, "share the node's mounts");
}

static bool be_init(const char *folder, const char *cgroup, const char *const *agent, GError **error)
{
    const char *name = strrchr(folder, '/') + 1;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return node_cgroup_join(cgroup, error) && arrange_mounts(folder, cgroup, error) &&
           (sethostname(name, strlen(name)) == 0 || fail(error, "set the host name")) &&
           supervisor_run(folder, agent, error);
}

static int report(const char *folder, const GError *error)
{
    log_error("a node cannot run", "folder", folder, "cause", error->message);
    return EXIT_CANNOT_RUN;
}

int keeper_run(const char *folder, const char *const *agent)
{
    /* Only the end of `up` ends a node, and a closed terminal must not cut its removal short. */
    const int ignored[] = {SIGTERM, SIGINT, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < G_N_ELEMENTS(ignored); i++)
        signal(ignored[i], SIG_IGN);
    g_auto(Arena) arena = {0};
    g_autoptr(GError) error = NULL;
    const char *cgroup = node_cgroup_name(&arena, folder);
    if (node_folder_lock(folder, &error) < 0 || !node_cgroup_remove(cgroup, &error))
        return report(folder, error);
    pid_t init = unshare(CLONE_NEWPID) == 0 ? fork() : -1;
    if (init == 0)
        _exit(be_init(folder, cgroup, agent, &error) ? EXIT_SUCCESS : report(folder, error));
    if (init < 0)
        fail(&error, "make a pid namespace");
    int status = init > 0 && process_await(init) == 0 ? EXIT_SUCCESS : EXIT_CANNOT_RUN;
    /* With its pid namespace ended, this process can make no thread, as a leak checker does at exit. */
    _exit(error || !node_cgroup_remove(cgroup, &error) ? report(folder, error) : status);
}
