/* A full file is renamed, and the runtime, which writes on to it meanwhile, is told to open a new one. */
#include "agent/port/rotation.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/cri/cri.pb-c.h"
#include "agent/port/log_files.h"
#include "net/log.h"

enum { USUAL_LARGEST_LOG = 10 << 20, USUAL_MOST_LOGS = 5 };

/* No less than a second, by which the files are named. */
#define PERIOD (2 * INSTANT_SECOND)
#define REOPEN_TIMEOUT (10 * INSTANT_SECOND)

struct Rotation {
    const Cri *cri;
    GrpcChannel *runtime;
    int64_t largest_log;
    size_t most_logs;
    Timer *next_round; /* Stopped while any reopening is under way. */
    GQueue reopenings;
};

typedef struct {
    Rotation *rotation;
    GList link;
    GrpcCall *call;
    char *path, *aside; /* The latter is NULL for a log that was missing. */
} Reopening;

static void reopening_free(Reopening *reopening)
{
    g_queue_unlink(&reopening->rotation->reopenings, &reopening->link);
    grpc_cancel(reopening->call);
    g_free(reopening->path);
    g_free(reopening->aside);
    g_free(reopening);
}

static void rest_if_done(Rotation *rotation)
{
    if (g_queue_is_empty(&rotation->reopenings))
        timer_start(rotation->next_round, PERIOD);
}

static bool move(const char *from, const char *to)
{
    if (access(to, F_OK) != 0)
        return rename(from, to) == 0;
    errno = EEXIST;
    return false;
}

static void on_reopened(void *context, const GrpcResult *result)
{
    Reopening *reopening = context;
    Rotation *rotation = reopening->rotation;
    reopening->call = NULL;
    if (result->code != GRPC_OK) {
        log_warning("the runtime did not open a new log", "file", reopening->path, "error", result->message);
        if (reopening->aside)
            move(reopening->aside, reopening->path);
    }
    reopening_free(reopening);
    rest_if_done(rotation);
}

static void reopen(Rotation *rotation, const CriContainer *container, const char *aside)
{
    Reopening *reopening = g_new(Reopening, 1);
    *reopening = (Reopening){rotation, {reopening}, .path = g_strdup(container->log_path), .aside = g_strdup(aside)};
    g_queue_push_tail_link(&rotation->reopenings, &reopening->link);
    Runtime__V1__Id id = RUNTIME__V1__ID__INIT;
    id.id = (char *)container->id;
    const GrpcRequest request = {CRI_RUNTIME("ReopenContainerLog"), &id, &runtime__v1__empty__descriptor,
                                 REOPEN_TIMEOUT};
    reopening->call = grpc_call(rotation->runtime, &request, on_reopened, reopening);
}

static void rotate(Rotation *rotation, const CriContainer *container, Arena *arena)
{
    const char *path = container->log_path, *aside = log_files_name_aside(arena, path, loop_now());
    LogFiles files = log_files_list(arena, path);
    for (size_t i = 0; i + rotation->most_logs <= files.n; i++)
        unlink(files.items[i]);
    if (move(path, aside))
        reopen(rotation, container, aside);
    else
        log_warning("cannot rotate a log", "file", path, "error", g_strerror(errno));
}

static void look_at_all(void *context)
{
    Rotation *rotation = context;
    g_auto(Arena) arena = {0};
    CriContainers running = cri_running_containers(rotation->cri, &arena);
    SPAN_EACH (container, running) {
        struct stat facts;
        if (stat(container->log_path, &facts) != 0) {
            if (errno == ENOENT) /* It was removed, or an earlier agent stopped halfway. */
                reopen(rotation, container, NULL);
        } else if (facts.st_size >= rotation->largest_log) {
            rotate(rotation, container, &arena);
        }
    }
    rest_if_done(rotation);
}

Rotation *rotation_new(Loop *loop, const NodePortOptions *options)
{
    Rotation *rotation = g_new(Rotation, 1);
    *rotation = (Rotation){
        .cri = options->cri,
        .runtime = options->runtime,
        .largest_log = options->largest_log ?: USUAL_LARGEST_LOG,
        .most_logs = MAX(options->most_logs ?: USUAL_MOST_LOGS, 2),
        .next_round = timer_new(loop, look_at_all, rotation),
    };
    rest_if_done(rotation);
    return rotation;
}

void rotation_free(Rotation *rotation)
{
    if (!rotation)
        return;
    while (rotation->reopenings.head)
        reopening_free(g_queue_peek_head(&rotation->reopenings));
    timer_free(rotation->next_round);
    g_free(rotation);
}
