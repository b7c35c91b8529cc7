#include "fleet/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/span.h"
#include "fleet/node_folder.h"
#include "fleet/pause_image.h"
#include "net/log.h"
#include "net/process.h"

enum { MOST_FALSE_STARTS = 3, LARGEST_LOG = 16 << 20, BRISK_MILLISECONDS = 10, IDLE_MILLISECONDS = 10000 };

static const Duration steady_time = 10 * INSTANT_SECOND, restart_delay = INSTANT_SECOND, grace = 5 * INSTANT_SECOND;

typedef struct {
    const char *name, *log_name;
    const char *const *argv;
    GStrv environment;
    int log;
    pid_t id; /* 0 while it is not running. */
    Duration started;
    int false_starts;
    bool was_steady;
} Service;

typedef struct {
    const char *folder;
    Service runtime, agent;
    bool has_pause_image;
    Arena arena;
} Supervisor;

/* A proxy is for pulling images, and not for the way to the API server or to pods. */
static GStrv environment_for(bool pulls_images)
{
    static const char *const proxies[] = {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY",
                                          "http_proxy", "https_proxy", "all_proxy"};
    g_autofree char *path =
        g_strconcat(g_getenv("PATH") ?: "/bin", ":/usr/local/sbin:/usr/sbin:/sbin:/usr/local/bin:/usr/bin", NULL);
    GStrv environment = g_environ_setenv(g_get_environ(), "PATH", path, true);
    environment = g_environ_unsetenv(g_environ_unsetenv(environment, "NOTIFY_SOCKET"), "XDG_RUNTIME_DIR");
    for (size_t i = 0; !pulls_images && i < G_N_ELEMENTS(proxies); i++)
        environment = g_environ_unsetenv(environment, proxies[i]);
    return environment;
}

static bool start_if_due(Service *service, GError **error)
{
    if (service->id || (service->started && loop_uptime() < service->started + restart_delay))
        return true;
    if (service->log <= 0)
        service->log = open(service->log_name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    service->started = loop_uptime();
    int log = MAX(service->log, 0);
    service->id = process_spawn(
        &(Launch){service->argv, (const char *const *)service->environment, .output = log, .errors = log}, error);
    return service->id;
}

static void bound_log(const Service *service)
{
    struct stat facts;
    if (service->log > 0 && fstat(service->log, &facts) == 0 && facts.st_size > LARGEST_LOG &&
        ftruncate(service->log, 0) != 0)
        log_warning("cannot empty a log", "name", service->log_name);
}

static const char *last_words(Arena *arena, const Service *service)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(service->log_name, &text, NULL, NULL))
        return "";
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    size_t n = g_strv_length(lines);
    /* After an error of usage comes a hint. */
    return n == 0 ? "" : arena_strdup(arena, lines[n > 1 && g_str_has_prefix(lines[n - 2], "berth: ") ? n - 2 : n - 1]);
}

static bool note_end(Supervisor *supervisor, Service *service, int status, GError **error)
{
    Arena *arena = &supervisor->arena;
    const char *log = arena_printf(arena, "%s/%s", supervisor->folder, service->log_name);
    service->id = 0;
    service->was_steady |= loop_uptime() > service->started + steady_time;
    if (!service->was_steady && WIFEXITED(status) && status != 0 && ++service->false_starts == MOST_FALSE_STARTS)
        return error_set(error, BERTH_ERROR_IO, "%s does not start: %s (see %s)", service->name,
                         last_words(arena, service), log);
    log_warning("a node's program has ended, and is started again", "program", service->name, "how",
                process_describe(arena, status), "log", log);
    arena_reset(arena);
    return true;
}

/* Most are orphans, which all come to process 1. */
static bool reap(Supervisor *supervisor, GError **error)
{
    int status;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        Service *service = ended == supervisor->agent.id ? &supervisor->agent : &supervisor->runtime;
        if (ended == service->id && !note_end(supervisor, service, status, error))
            return false;
    }
    return true;
}

static bool runtime_listens(void)
{
    struct sockaddr_un address = {AF_UNIX, "containerd.sock"};
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return false;
    bool listens = connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
    close(fd);
    return listens;
}

static bool import_pause_image(GError **error)
{
    g_autoptr(GString) archive = pause_image_archive();
    if (!g_file_set_contents_full("pause.tar", archive->str, (gssize)archive->len, G_FILE_SET_CONTENTS_NONE, 0600,
                                  error))
        return false;
    int fd = open("pause.tar", O_RDONLY | O_CLOEXEC);
    g_autofree char *output = node_import(".", fd, error);
    close(fd);
    unlink("pause.tar");
    return output;
}

static bool tend(Supervisor *supervisor, GError **error)
{
    bound_log(&supervisor->runtime);
    bound_log(&supervisor->agent);
    if (!reap(supervisor, error) || !start_if_due(&supervisor->runtime, error))
        return false;
    if (!supervisor->has_pause_image && !runtime_listens())
        return true;
    supervisor->has_pause_image = supervisor->has_pause_image || import_pause_image(error);
    return supervisor->has_pause_image && start_if_due(&supervisor->agent, error);
}

/* Whether a process is the first of a container, and has a handler for SIGTERM: without one it would not even hear. */
static bool heeds_termination(pid_t id)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", id), *status = NULL;
    g_autofree char *as_first = g_strdup_printf("\nNSpid:\t%d\t1\n", id);
    if (!g_file_get_contents(path, &status, NULL, NULL) || !strstr(status, as_first) || strstr(status, "\nState:\tZ"))
        return false;
    const char *caught = strstr(status, "\nSigCgt:");
    return caught && g_ascii_strtoull(caught + strlen("\nSigCgt:"), NULL, 16) >> (SIGTERM - 1) & 1;
}

static void stop_containers(Arena *arena)
{
    SPAN(pid_t) asked = {0};
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    for (const char *name; processes && (name = g_dir_read_name(processes));) {
        pid_t id = (pid_t)g_ascii_strtoll(name, NULL, 10);
        if (id > 1 && heeds_termination(id) && kill(id, SIGTERM) == 0)
            span_append(arena, asked, id);
    }
    Duration deadline = loop_uptime() + grace;
    SPAN_EACH (id, asked) {
        while (heeds_termination(*id) && loop_uptime() < deadline)
            poll(NULL, 0, BRISK_MILLISECONDS);
    }
}

static void stop_service(const Service *service)
{
    if (!service->id || kill(service->id, SIGTERM) != 0)
        return;
    for (Duration deadline = loop_uptime() + grace;
         waitpid(service->id, NULL, WNOHANG) == 0 && loop_uptime() < deadline;)
        poll(NULL, 0, BRISK_MILLISECONDS);
}

static bool supervise(Supervisor *supervisor, GError **error)
{
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGCHLD);
    sigprocmask(SIG_BLOCK, &ending, NULL);
    struct pollfd awaited[] = {{STDIN_FILENO, POLLIN}, {signalfd(-1, &ending, SFD_NONBLOCK | SFD_CLOEXEC), POLLIN}};
    while (!awaited[0].revents) {
        if (!tend(supervisor, error))
            return false;
        poll(awaited, G_N_ELEMENTS(awaited),
             supervisor->agent.id && supervisor->runtime.id ? IDLE_MILLISECONDS : BRISK_MILLISECONDS);
        for (struct signalfd_siginfo heard; read(awaited[1].fd, &heard, sizeof heard) > 0;)
            continue;
    }
    /* The agent goes first, or it would start the containers again. */
    stop_service(&supervisor->agent);
    stop_containers(&supervisor->arena);
    stop_service(&supervisor->runtime);
    return true;
}

bool supervisor_run(const char *folder, const char *const *agent, GError **error)
{
    static const char *const containerd[] = {"containerd", "--config=" NODE_HOME "/containerd.toml", NULL};
    g_auto(GStrv) for_runtime = environment_for(true), for_agent = environment_for(false);
    Supervisor supervisor = {folder,
                             {"containerd", "containerd.log", containerd, for_runtime},
                             {"the agent", "agent.log", agent, for_agent}};
    bool has_run = supervise(&supervisor, error);
    arena_clear(&supervisor.arena);
    return has_run;
}
