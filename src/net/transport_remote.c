/* The transport to a server on the network. Receivers hear from within libcurl's callbacks, where libcurl must not be
 * called. So sending, cancelling and the rest only take note, and settle does the work once libcurl has returned. */
#include "net/multi.h"
#include "net/route.h"

enum { MOST_SPARES = 128, LARGEST_SPARE_BODY = 16 * 1024 };

typedef struct {
    Transport transport;
    Loop *loop;
    Arena arena;
    Route route;
    char *certificate, *key;
    unsigned identity; /* Counts the changes of those two. */
    Multi *multi;
    GQueue waiting, running, ended, spare;
    Timer *settler;
    uint64_t n_arrivals;
    int depth; /* Of the calls to receivers that are under way. */
    bool wants_reset, is_freed;
} Remote;

typedef struct {
    Remote *remote;
    GList link;
    GQueue *queue;
    CURL *easy;
    unsigned identity;
    Timer *deadline;
    Arena arena;
    struct {
        Receiver receiver;
        Duration timeout;
        uint64_t n_arrivals_before;
        size_t body_size;
        Headers headers;
        const char *failure;
        bool is_repeatable, is_in_multi, was_sent, has_head, is_cancelled;
    } now; /* What a reuse starts afresh. */
    char detail[CURL_ERROR_SIZE];
} Trip;

static void move_to(GQueue *queue, Trip *trip)
{
    if (trip->queue)
        g_queue_unlink(trip->queue, &trip->link);
    trip->queue = queue;
    if (queue)
        g_queue_push_tail_link(queue, &trip->link);
}

/* The first cause counts. */
static void end(Trip *trip, const char *failure)
{
    if (trip->queue == &trip->remote->ended)
        return;
    trip->now.failure = failure;
    move_to(&trip->remote->ended, trip);
}

static void end_all(Remote *remote, const char *failure)
{
    while (remote->running.head)
        end(remote->running.head->data, failure);
    while (remote->waiting.head)
        end(remote->waiting.head->data, failure);
}

static bool is_heard(const Trip *trip)
{
    return trip->queue == &trip->remote->running && !trip->remote->is_freed;
}

static void finish_head(Trip *trip)
{
    long status = 0;
    libcurl.easy_getinfo(trip->easy, CURLINFO_RESPONSE_CODE, &status);
    if (status < 200) {
        trip->now.headers = (Headers){0};
        return;
    }
    trip->now.has_head = true;
    trip->remote->depth++;
    trip->now.receiver.on_head(trip->now.receiver.context, status, trip->now.headers);
    trip->remote->depth--;
}

static size_t on_header(char *data, G_GNUC_UNUSED size_t one, size_t size, void *context)
{
    Trip *trip = context;
    trip->remote->n_arrivals++;
    if (!is_heard(trip) || trip->now.has_head)
        return size;
    char *line = g_strchomp(arena_strndup(&trip->arena, data, size)), *colon = strchr(line, ':');
    if (colon) {
        *colon = '\0';
        span_append(&trip->arena, trip->now.headers, (Header){line, g_strchug(colon + 1)});
    } else if (!*line) {
        finish_head(trip);
    }
    return size;
}

static size_t on_body(const char *data, G_GNUC_UNUSED size_t one, size_t size, void *context)
{
    Trip *trip = context;
    trip->remote->n_arrivals++;
    if (size && is_heard(trip)) {
        trip->remote->depth++;
        trip->now.receiver.on_data(trip->now.receiver.context, (Bytes){data, size});
        trip->remote->depth--;
    }
    return size;
}

/* libcurl sends a request again when a reused connection dies unanswered, though the server may have acted on it. */
static int before_sending(void *context, G_GNUC_UNUSED char *address, G_GNUC_UNUSED char *own_address,
                          G_GNUC_UNUSED int port, G_GNUC_UNUSED int own_port)
{
    Trip *trip = context;
    if (trip->now.was_sent && !trip->now.is_repeatable)
        return CURL_PREREQFUNC_ABORT;
    trip->now.was_sent = true;
    return CURL_PREREQFUNC_OK;
}

static void remote_reset(Transport *transport)
{
    Remote *remote = (Remote *)transport;
    end_all(remote, "the connection stopped answering");
    remote->wants_reset = true;
    timer_soon(remote->settler);
}

static void on_deadline(void *context)
{
    Trip *trip = context;
    Remote *remote = trip->remote;
    end(trip, arena_printf(&trip->arena, "timed out after %gs", (double)trip->now.timeout / INSTANT_SECOND));
    timer_soon(remote->settler);
    /* TCP cannot tell: a frozen server's kernel, or a load balancer, still answers its probes. */
    if (trip->now.was_sent && trip->now.timeout >= TRANSPORT_DEAD_SILENCE &&
        trip->now.n_arrivals_before == remote->n_arrivals)
        remote_reset(&remote->transport);
}

static Trip *trip_new(Remote *remote)
{
    Trip *trip = g_new(Trip, 1);
    CURL *easy = libcurl.easy_init();
    if (!easy)
        g_error("out of memory for libcurl");
    *trip = (Trip){
        .remote = remote,
        .link = {.data = trip},
        .easy = easy,
        .identity = remote->identity,
        .deadline = timer_new(remote->loop, on_deadline, trip),
    };
    route_apply(&remote->route, easy, remote->certificate, remote->key);
    libcurl_set(easy, CURLOPT_PRIVATE, trip);
    libcurl_set(easy, CURLOPT_ERRORBUFFER, trip->detail);
    libcurl_set(easy, CURLOPT_HEADERFUNCTION, on_header);
    libcurl_set(easy, CURLOPT_HEADERDATA, trip);
    libcurl_set(easy, CURLOPT_WRITEFUNCTION, on_body);
    libcurl_set(easy, CURLOPT_WRITEDATA, trip);
    libcurl_set(easy, CURLOPT_PREREQFUNCTION, before_sending);
    libcurl_set(easy, CURLOPT_PREREQDATA, trip);
    return trip;
}

static void leave_multi(Trip *trip)
{
    if (trip->now.is_in_multi)
        multi_remove(trip->remote->multi, trip->easy);
    trip->now.is_in_multi = false;
}

static void trip_free(Trip *trip)
{
    move_to(NULL, trip);
    leave_multi(trip);
    libcurl.easy_cleanup(trip->easy);
    timer_free(trip->deadline);
    arena_clear(&trip->arena);
    g_free(trip);
}

static void free_all(GQueue *trips)
{
    while (trips->head)
        trip_free(g_queue_peek_head(trips));
}

/* Only a handle whose transfer went well is used again. */
static void retire(Trip *trip)
{
    Remote *remote = trip->remote;
    if (trip->now.failure || trip->identity != remote->identity || trip->now.body_size > LARGEST_SPARE_BODY ||
        remote->spare.length == MOST_SPARES) {
        trip_free(trip);
        return;
    }
    timer_stop(trip->deadline);
    arena_reset(&trip->arena);
    memset(&trip->now, 0, sizeof trip->now);
    move_to(&remote->spare, trip);
}

static const char *describe(Trip *trip, CURLcode result)
{
    const Route *route = &trip->remote->route;
    const char *detail = *trip->detail ? trip->detail : libcurl.easy_strerror(result);
    const char *way = *route->proxy ? " through the proxy" : "";
    long cause = 0;
    switch (result) {
    case CURLE_OK:
        return NULL;
    case CURLE_ABORTED_BY_CALLBACK:
    case CURLE_GOT_NOTHING:
        return arena_printf(&trip->arena, "%s closed the connection without an answer", route->place);
    case CURLE_PEER_FAILED_VERIFICATION:
        return arena_printf(&trip->arena, "cannot verify the certificate of %s%s: %s", route->place, way, detail);
    case CURLE_SSL_CERTPROBLEM:
        return arena_printf(&trip->arena, "cannot use the client certificate: %s", detail);
    case CURLE_COULDNT_CONNECT:
        libcurl.easy_getinfo(trip->easy, CURLINFO_OS_ERRNO, &cause);
        break;
    default:
        break;
    }
    if (trip->now.was_sent && !cause)
        return arena_printf(&trip->arena, "the connection to %s broke: %s", route->place, detail);
    return arena_printf(&trip->arena, "cannot connect to %s%s: %s", route->place, way,
                        cause ? g_strerror(cause) : detail);
}

static void collect_ended(Remote *remote)
{
    CURLcode result;
    for (CURL *easy; (easy = multi_next_ended(remote->multi, &result));) {
        void *trip;
        libcurl.easy_getinfo(easy, CURLINFO_PRIVATE, &trip);
        end(trip, describe(trip, result));
    }
}

static void remote_free(Transport *transport)
{
    Remote *remote = (Remote *)transport;
    remote->is_freed = true;
    if (remote->depth > 0)
        return;
    end_all(remote, "cancelled");
    free_all(&remote->ended);
    free_all(&remote->spare);
    multi_free(remote->multi);
    timer_free(remote->settler);
    arena_clear(&remote->arena);
    g_free(remote->certificate);
    g_free(remote->key);
    g_free(remote);
}

static void report_ended(Remote *remote)
{
    remote->depth++;
    while (remote->ended.head && !remote->is_freed) {
        Trip *trip = g_queue_peek_head(&remote->ended);
        leave_multi(trip);
        if (!trip->now.is_cancelled)
            trip->now.receiver.on_end(trip->now.receiver.context, trip->now.failure);
        retire(trip);
    }
    remote->depth--;
}

static void settle(void *context)
{
    Remote *remote = context;
    collect_ended(remote);
    report_ended(remote);
    if (remote->is_freed) {
        remote_free(&remote->transport);
        return;
    }
    if (remote->wants_reset) {
        multi_free(remote->multi);
        remote->multi = multi_new(remote->loop, settle, remote);
        remote->wants_reset = false;
    }
    while (remote->waiting.head) {
        Trip *trip = remote->waiting.head->data;
        move_to(&remote->running, trip);
        trip->now.is_in_multi = true;
        multi_add(remote->multi, trip->easy);
    }
    timer_stop(remote->settler);
}

static struct curl_slist *prepend_line(Arena *arena, struct curl_slist *lines, const char *line)
{
    return arena_copy(arena, &(struct curl_slist){(char *)line, lines}, sizeof *lines);
}

/* To libcurl "Name:" drops a header that it would add, and "Name;" sends an empty one. */
static struct curl_slist *prepend_header(Arena *arena, struct curl_slist *lines, const char *name, const char *value)
{
    char *line = arena_take(arena, strlen(name) + strlen(": ") + strlen(value) + 1);
    stpcpy(stpcpy(stpcpy(line, name), *value ? ": " : ";"), value);
    return prepend_line(arena, lines, g_strdelimit(line, "\r\n", ' '));
}

static void set_headers(Trip *trip, Headers headers)
{
    const Route *route = &trip->remote->route;
    struct curl_slist *lines = prepend_line(&trip->arena, NULL, "Expect:");
    if (!headers_get(headers, "Content-Type"))
        lines = prepend_line(&trip->arena, lines, "Content-Type:");
    if (route->connect_to)
        lines = prepend_header(&trip->arena, lines, "Host", route->place);
    for (size_t i = headers.n; i-- > 0;)
        lines = prepend_header(&trip->arena, lines, headers.items[i].name, headers.items[i].value);
    libcurl_set(trip->easy, CURLOPT_HTTPHEADER, lines);
    libcurl_set(trip->easy, CURLOPT_ACCEPT_ENCODING, headers_get(headers, "Accept-Encoding"));
}

static void set_request(Trip *trip, const HttpRequest *request)
{
    CURL *easy = trip->easy;
    g_autofree char *url = g_strconcat(trip->remote->route.base, request->target, NULL);
    bool is_head = g_str_equal(request->method, "HEAD");
    trip->now.is_repeatable = is_head || g_str_equal(request->method, "GET");
    trip->now.body_size = request->body.size;
    libcurl_set(easy, CURLOPT_URL, url);
    libcurl_set(easy, CURLOPT_CUSTOMREQUEST, request->method);
    libcurl_set(easy, CURLOPT_HTTPGET, 1L);
    libcurl_set(easy, CURLOPT_NOBODY, (long)is_head);
    if (!trip->now.is_repeatable) {
        libcurl_set(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        libcurl_set(easy, CURLOPT_POSTFIELDS, arena_copy(&trip->arena, request->body.data, request->body.size));
    }
    set_headers(trip, request->headers);
}

static Transfer *remote_send(Transport *transport, const HttpRequest *request, Duration timeout, Receiver receiver)
{
    Remote *remote = (Remote *)transport;
    Trip *trip = remote->spare.tail ? remote->spare.tail->data : trip_new(remote);
    trip->now.receiver = receiver;
    trip->now.timeout = timeout;
    trip->now.n_arrivals_before = remote->n_arrivals;
    set_request(trip, request);
    if (timeout)
        timer_start(trip->deadline, timeout);
    move_to(&remote->waiting, trip);
    timer_soon(remote->settler);
    return (Transfer *)trip;
}

static void remote_cancel(Transport *transport, Transfer *transfer)
{
    Trip *trip = (Trip *)transfer;
    trip->now.is_cancelled = true;
    end(trip, "cancelled");
    timer_soon(((Remote *)transport)->settler);
}

/* libcurl shares a connection only among handles with the same certificate. */
static void remote_identify(Transport *transport, const char *certificate, const char *key)
{
    Remote *remote = (Remote *)transport;
    g_free(remote->certificate);
    g_free(remote->key);
    remote->certificate = g_strdup(certificate);
    remote->key = g_strdup(key);
    remote->identity++;
    free_all(&remote->spare);
}

Transport *transport_to_server(Loop *loop, const Endpoint *endpoint, GError **error)
{
    g_auto(Arena) arena = {0};
    Route route;
    if (!route_plan(&route, &arena, endpoint, error) || !libcurl_load(error))
        return NULL;
    Remote *remote = g_new(Remote, 1);
    *remote = (Remote){
        .transport = {remote_send, remote_cancel, remote_reset, remote_identify, remote_free},
        .loop = loop,
        .arena = arena,
        .route = route,
        .multi = multi_new(loop, settle, remote),
        .settler = timer_new(loop, settle, remote),
    };
    arena = (Arena){0};
    return &remote->transport;
}
