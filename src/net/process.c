#include "net/process.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"

struct Process {
    pid_t id;
    struct event *ending; /* On a descriptor of the process, which it owns. */
    int transcript;       /* Or 0. A file, not a pipe: it never fills, and needs no reading meanwhile. */
    ExitHandler *on_exit;
    void *context;
};

char *process_find(const char *program)
{
    static const char *const folders[] = {"/usr/local/sbin", "/usr/sbin", "/sbin", "/usr/local/bin", "/usr/bin"};
    char *path = g_find_program_in_path(program);
    for (size_t i = 0; !path && i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *candidate = g_build_filename(folders[i], program, NULL);
        path = g_find_program_in_path(candidate);
    }
    return path;
}

static void arrange_files(posix_spawn_file_actions_t *files, const Launch *launch)
{
    posix_spawn_file_actions_init(files);
    if (launch->input)
        posix_spawn_file_actions_adddup2(files, launch->input, STDIN_FILENO);
    else if (!launch->shares_input)
        posix_spawn_file_actions_addopen(files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(files, launch->output ?: STDERR_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(files, launch->errors ?: STDERR_FILENO, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(files, STDERR_FILENO + 1);
    if (launch->folder)
        posix_spawn_file_actions_addchdir_np(files, launch->folder);
}

static void arrange_signals(posix_spawnattr_t *attributes, const Launch *launch)
{
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_init(attributes);
    posix_spawnattr_setsigdefault(attributes, &all);
    posix_spawnattr_setsigmask(attributes, &none);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                             (launch->is_detached ? POSIX_SPAWN_SETSID : 0));
}

static bool fail_to_run(const Launch *launch, int number, GError **error)
{
    return error_set(error, BERTH_ERROR_IO, "cannot run %s: %s", launch->argv[0], g_strerror(number));
}

pid_t process_spawn(const Launch *launch, GError **error)
{
    g_autofree char *path = process_find(launch->argv[0]);
    if (!path || launch->input < 0)
        return fail_to_run(launch, path ? EBADF : ENOENT, error);
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    arrange_files(&files, launch);
    arrange_signals(&attributes, launch);
    pid_t child;
    int number = posix_spawn(&child, path, &files, &attributes, (char *const *)launch->argv,
                             launch->environment ? (char *const *)launch->environment : environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return number ? fail_to_run(launch, number, error) : child;
}

int process_await(pid_t child)
{
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return status;
}

const char *process_describe(Arena *arena, int status)
{
    return WIFSIGNALED(status) ? arena_printf(arena, "signal %d", WTERMSIG(status))
                               : arena_printf(arena, "exit status %d", WEXITSTATUS(status));
}

int process_input(const char *text)
{
    int fd = memfd_create("berth", MFD_CLOEXEC);
    size_t size = strlen(text);
    if (fd < 0 || pwrite(fd, text, size, 0) == (ssize_t)size)
        return fd;
    close(fd);
    return -1;
}

/* Closes it. */
static char *read_transcript(int fd)
{
    enum { MOST_KEPT = 1 << 20 };
    size_t size = (size_t)CLAMP(lseek(fd, 0, SEEK_END), 0, MOST_KEPT);
    char *text = g_malloc0(size + 1);
    if (pread(fd, text, size, 0) < 0)
        *text = '\0';
    close(fd);
    return g_strstrip(text);
}

static pid_t spawn_gathering(Launch *launch, int *transcript, GError **error)
{
    *transcript = launch->errors = process_input("");
    if (*transcript < 0)
        return fail_to_run(launch, errno, error);
    launch->output = launch->output ?: *transcript;
    pid_t child = process_spawn(launch, error);
    if (!child)
        close(*transcript);
    return child;
}

char *process_run(Launch launch, GError **error)
{
    int transcript;
    pid_t child = spawn_gathering(&launch, &transcript, error);
    if (!child)
        return NULL;
    int status = process_await(child);
    g_autofree char *output = read_transcript(transcript);
    if (status == 0)
        return g_steal_pointer(&output);
    g_auto(Arena) arena = {0};
    error_set(error, BERTH_ERROR_IO, "%s failed: %s", launch.argv[0],
              *output ? output : process_describe(&arena, status));
    return NULL;
}

static void release(Process *process)
{
    if (process->ending) {
        int fd = event_get_fd(process->ending);
        event_free(process->ending);
        close(fd);
    }
    g_free(process);
}

static void on_ended(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, void *context)
{
    Process ended = *(Process *)context;
    release(context);
    int status = process_await(ended.id);
    g_autofree char *output = ended.transcript ? read_transcript(ended.transcript) : NULL;
    ended.on_exit(ended.context, status, output ?: "");
}

Process *process_start(Loop *loop, Launch launch, ExitHandler *on_exit, void *context, GError **error)
{
    Process started = {.on_exit = on_exit, .context = context};
    started.id = launch.output ? process_spawn(&launch, error) : spawn_gathering(&launch, &started.transcript, error);
    if (!started.id)
        return NULL;
    Process *process = g_memdup2(&started, sizeof started);
    int fd = pidfd_open(process->id, 0);
    if (fd < 0) {
        fail_to_run(&launch, errno, error);
        process_end(process, SIGKILL);
        return NULL;
    }
    process->ending = event_new(loop_base(loop), fd, EV_READ, on_ended, process);
    event_add(process->ending, NULL);
    return process;
}

void process_end(Process *process, int signal_number)
{
    if (!process)
        return;
    kill(process->id, signal_number);
    process_await(process->id);
    if (process->transcript)
        close(process->transcript);
    release(process);
}
