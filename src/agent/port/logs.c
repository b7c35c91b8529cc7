/* /containerLogs: which run of a container is meant, and its log as a stream that goes at the reader's pace. */
#include "agent/port/log_reader.h"
#include "agent/port/state.h"
#include "net/log.h"

/* A look costs two system calls. inotify would be prompter, but a machine has few of its instances to give. */
#define FOLLOW_PERIOD (INSTANT_SECOND / 10)

typedef struct {
    const Cri *cri;
    const char *container_id;
    Exchange *exchange;
    LogReader *reader;
    Timer *turn;
} LogStream;

static Exchange *stream_free(LogStream *stream)
{
    Exchange *exchange = stream->exchange;
    log_reader_free(stream->reader);
    timer_free(stream->turn);
    g_free(stream);
    return exchange;
}

static void finish(void *stream)
{
    exchange_end(stream_free(stream));
}

static void break_off(void *stream)
{
    exchange_abort(stream_free(stream));
}

static void pump(void *context)
{
    LogStream *stream = context;
    /* The runtime calls a container stopped only when its log is whole. */
    CriContainer container;
    bool may_grow = cri_find_container(stream->cri, stream->container_id, &container) && container.is_running;
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    LogProgress progress = log_reader_next(stream->reader, text, &error);
    exchange_write(stream->exchange, bytes_of_string(text));
    if (error)
        log_warning("cannot show a log", "error", error->message);
    if (progress == READING_WAITS && may_grow)
        timer_start(stream->turn, FOLLOW_PERIOD);
    else
        exchange_on_drained(stream->exchange, progress == READING_GOES_ON ? pump : error ? break_off : finish, stream);
}

/* Leaves *number alone if the request has none. */
static bool read_count(const Visit *visit, const char *name, int64_t least, int64_t *number)
{
    const char *text = target_parameter(&visit->target, name);
    if (!text || g_ascii_string_to_signed(text, 10, least, INT64_MAX, number, NULL))
        return true;
    port_refuse(visit->exchange, 400, "%s must be a whole number, at least %d", name, (int)least);
    return false;
}

static bool read_query(const Visit *visit, LogQuery *query)
{
    const Target *target = &visit->target;
    *query = (LogQuery){-1, .shows_times = target_flag(target, "timestamps"), .follows = target_flag(target, "follow")};
    int64_t seconds = 0;
    if (!read_count(visit, "tailLines", 0, &query->tail) || !read_count(visit, "limitBytes", 1, &query->most_bytes) ||
        !read_count(visit, "sinceSeconds", 1, &seconds))
        return false;
    Instant now = loop_now();
    if (seconds && seconds < now / INSTANT_SECOND)
        query->since = now - seconds * INSTANT_SECOND;
    const char *time = target_parameter(target, "sinceTime");
    if (!time || instant_parse(time, &query->since))
        return true;
    port_refuse(visit->exchange, 400, "sinceTime must be a time like 2006-01-02T15:04:05Z");
    return false;
}

static const char *explain_wait(const char *reason)
{
    if (g_str_equal(reason, "ErrImagePull"))
        return "image can't be pulled";
    return g_str_equal(reason, "ImagePullBackOff") ? "trying and failing to pull image" : reason;
}

/* A container that waits for its restart shows its last run. NULL after a refusal, in the kubelet's words. */
static const char *choose_run(const Visit *visit)
{
    const Value *status = visit->container_status, *waiting = value_at(status, "state.waiting");
    const char *last = value_text_at(status, "lastState.terminated.containerID");
    const char *current = value_at(status, "state.running") ? value_text_at(status, "containerID")
                                                            : value_text_at(status, "state.terminated.containerID");
    bool wants_previous = target_flag(&visit->target, "previous");
    const char *id = wants_previous || !*current ? last : current;
    if (*id)
        return id;
    Exchange *exchange = visit->exchange;
    const char *subject =
        arena_printf(&exchange->arena, "container \"%s\" in pod \"%s\"", visit->container_name, visit->pod_name);
    if (!status)
        port_refuse(exchange, 400, "%s is not available", subject);
    else if (wants_previous)
        port_refuse(exchange, 400, "previous terminated %s not found", subject);
    else if (waiting && !value_at(status, "lastState.terminated"))
        port_refuse(exchange, 400, "%s is waiting to start: %s", subject,
                    explain_wait(value_text_at(waiting, "reason")));
    else
        port_refuse(exchange, 400, "%s is terminated", subject);
    return NULL;
}

void port_serve_logs(const Visit *visit)
{
    Exchange *exchange = visit->exchange;
    LogQuery query;
    const char *id = read_query(visit, &query) ? choose_run(visit) : NULL;
    if (!id)
        return;
    CriContainer container;
    if (!cri_find_container(visit->port->cri, id, &container)) {
        port_refuse(exchange, 400, "unable to retrieve container logs for %s", id);
        return;
    }
    g_autoptr(GError) error = NULL;
    LogReader *reader = log_reader_new(container.log_path, &query, &error);
    if (!reader) {
        port_refuse(exchange, 500, "%s", error->message);
        return;
    }
    LogStream *stream = g_new(LogStream, 1);
    *stream = (LogStream){visit->port->cri, arena_strdup(&exchange->arena, id), exchange, reader,
                          timer_new(visit->port->loop, pump, stream)};
    exchange_allow_stalls(exchange);
    exchange_begin(exchange, "text/plain", break_off, stream);
    timer_soon(stream->turn);
}
