/* The transport to a server on the network: takes each request through its wait for a connection, its deadline and the
 * decoding of its answer. */
#include "net/gunzip.h"
#include "net/http2_call.h"
#include "net/route.h"
#include "net/switchboard.h"

/* Of a request that the server turns away unread, as it does when it is going away. */
enum { MOST_TRIES = 5 };

#define BAD_GZIP "the answer's gzip is damaged or cut short"

typedef struct {
    Transport transport;
    Loop *loop;
    Route route;
    Switchboard *board;
    char *bad_identity;      /* Why the client certificate cannot be used, or NULL. */
    GQueue waiting, started; /* The second also has those that have failed, until that is reported. */
    uint64_t n_arrivals;
} Remote;

typedef struct {
    Remote *remote;
    GQueue *queue;
    GList link;
    HttpRequest request;
    Receiver receiver;
    Line line;
    Http2Call *call; /* On a line that is shared. */
    int n_tries;
    Gunzip *gunzip;
    Duration timeout;
    uint64_t n_arrivals_before;
    Timer *deadline;
    const char *failure;       /* For the deadline to report. */
    bool is_telling, is_freed; /* What the receiver was given must outlast its call. */
    Arena arena;
} Trip;

static void move_to(GQueue *queue, Trip *trip)
{
    if (trip->queue)
        g_queue_unlink(trip->queue, &trip->link);
    trip->queue = queue;
    if (queue)
        g_queue_push_tail_link(queue, &trip->link);
}

static void leave_line(Trip *trip, bool went_well)
{
    g_clear_pointer(&trip->call, http2_call_free);
    switchboard_give_back(trip->remote->board, &trip->line, went_well);
}

/* Afterwards nothing of the transport's leads to it, or calls it. */
static void detach(Trip *trip)
{
    leave_line(trip, false);
    move_to(NULL, trip);
    g_clear_pointer(&trip->deadline, timer_free);
}

static void release(Trip *trip)
{
    gunzip_free(trip->gunzip);
    arena_clear(&trip->arena);
    g_free(trip);
}

static void trip_free(Trip *trip)
{
    detach(trip);
    trip->is_freed = true;
    if (!trip->is_telling)
        release(trip);
}

static void report(Trip *trip)
{
    detach(trip);
    trip->receiver.on_end(trip->receiver.context, trip->failure);
    release(trip);
}

/* The first cause counts. */
static void fail_soon(Trip *trip, const char *failure)
{
    leave_line(trip, false);
    move_to(&trip->remote->started, trip);
    trip->failure = trip->failure ?: arena_strdup(&trip->arena, failure);
    timer_soon(trip->deadline);
}

static void fail_all(GQueue *trips, const char *failure)
{
    for (size_t n = trips->length; n > 0; n--)
        fail_soon(g_queue_peek_head(trips), failure);
}

static void remote_reset(Transport *transport)
{
    static const char failure[] = "the connection stopped answering";
    Remote *remote = (Remote *)transport;
    fail_all(&remote->started, failure);
    fail_all(&remote->waiting, failure);
    switchboard_retire_all(remote->board);
}

static void on_deadline(void *context)
{
    Trip *trip = context;
    Remote *remote = trip->remote;
    if (!trip->failure) {
        trip->failure = arena_printf(&trip->arena, "timed out after %gs", (double)trip->timeout / INSTANT_SECOND);
        /* TCP cannot tell: a frozen server's kernel, or a load balancer, still answers its probes. */
        if (trip->timeout >= TRANSPORT_DEAD_SILENCE && trip->n_arrivals_before == remote->n_arrivals &&
            !switchboard_is_dialing(remote->board))
            remote_reset(&remote->transport);
        else if (trip->call) /* What has come may have come on another connection, or before this one froze. */
            http2_call_doubt(trip->call);
    }
    report(trip);
}

static void on_head(void *context, int status, Headers headers)
{
    Trip *trip = context;
    trip->remote->n_arrivals++;
    const char *coding = headers_get(headers, "Content-Encoding");
    if (coding && g_ascii_strcasecmp(coding, "gzip") == 0 && headers_get(trip->request.headers, "Accept-Encoding"))
        trip->gunzip = gunzip_new();
    trip->receiver.on_head(trip->receiver.context, status, headers);
}

static void decode(Trip *trip, Bytes data)
{
    trip->is_telling = true;
    for (Bytes piece; !trip->is_freed && !trip->failure && (piece = gunzip_next(trip->gunzip, &data)).size;)
        trip->receiver.on_data(trip->receiver.context, piece);
    trip->is_telling = false;
    if (trip->is_freed)
        release(trip);
    else if (gunzip_is_damaged(trip->gunzip))
        fail_soon(trip, BAD_GZIP);
}

static void on_data(void *context, Bytes data)
{
    Trip *trip = context;
    trip->remote->n_arrivals++;
    if (trip->gunzip)
        decode(trip, data);
    else
        trip->receiver.on_data(trip->receiver.context, data);
}

static void start_waiting(Remote *remote);

static void on_end(void *context, const char *failure)
{
    Trip *trip = context;
    Remote *remote = trip->remote;
    bool was_sent = trip->call ? http2_call_was_sent(trip->call) : http1_was_sent(trip->line.own);
    if (failure && trip->call && !was_sent && trip->n_tries < MOST_TRIES) {
        leave_line(trip, false);
        move_to(&remote->waiting, trip);
        start_waiting(remote);
        return;
    }
    if (failure && (was_sent || trip->call))
        trip->failure = arena_printf(&trip->arena, "the connection to %s broke: %s", remote->route.place, failure);
    else if (failure)
        trip->failure = arena_strdup(&trip->arena, failure);
    else if (trip->gunzip && !gunzip_is_whole(trip->gunzip))
        trip->failure = BAD_GZIP;
    leave_line(trip, !failure);
    report(trip);
}

static void start_waiting(Remote *remote)
{
    if (remote->bad_identity)
        fail_all(&remote->waiting, remote->bad_identity);
    for (Trip *trip; (trip = g_queue_peek_head(&remote->waiting)) && switchboard_take(remote->board, &trip->line);) {
        const Receiver receiver = {on_head, on_data, on_end, trip};
        move_to(&remote->started, trip);
        trip->n_tries++;
        if (trip->line.shared)
            trip->call = http2_call_new(remote->loop, trip->line.shared, &trip->request, receiver);
        else
            http1_send(trip->line.own, &trip->request, receiver);
    }
}

static void on_news(void *context, const char *failure)
{
    Remote *remote = context;
    if (failure)
        fail_all(&remote->waiting, failure);
    else
        start_waiting(remote);
}

static HttpRequest copy_for_route(Arena *arena, const HttpRequest *request, const Route *route)
{
    char *target = arena_take(arena, strlen(route->prefix) + strlen(request->target) + 1);
    stpcpy(stpcpy(target, route->prefix), request->target);
    HttpRequest copy = {arena_strdup(arena, request->method), target,
                        .body = {arena_copy(arena, request->body.data, request->body.size), request->body.size}};
    SPAN_EACH (header, route->headers)
        span_append(arena, copy.headers, *header);
    SPAN_EACH (header, request->headers)
        headers_add(arena, &copy.headers, header->name, header->value);
    return copy;
}

static Transfer *remote_send(Transport *transport, const HttpRequest *request, Duration timeout, Receiver receiver)
{
    Remote *remote = (Remote *)transport;
    Trip *trip = g_new(Trip, 1);
    *trip = (Trip){
        .remote = remote,
        .link = {trip},
        .receiver = receiver,
        .timeout = timeout,
        .n_arrivals_before = remote->n_arrivals,
        .deadline = timer_new(remote->loop, on_deadline, trip),
    };
    trip->request = copy_for_route(&trip->arena, request, &remote->route);
    if (timeout)
        timer_start(trip->deadline, timeout);
    move_to(&remote->waiting, trip);
    start_waiting(remote);
    return (Transfer *)trip;
}

static void remote_cancel(G_GNUC_UNUSED Transport *transport, Transfer *transfer)
{
    trip_free((Trip *)transfer);
}

static void remote_identify(Transport *transport, const char *certificate, const char *key)
{
    Remote *remote = (Remote *)transport;
    g_autoptr(GError) error = NULL;
    g_clear_pointer(&remote->bad_identity, g_free);
    if (!route_identify(&remote->route, (KeyPair){key ? certificate : NULL, key}, &error))
        remote->bad_identity = g_strdup_printf("cannot use the client certificate: %s", error->message);
    switchboard_retire_all(remote->board);
}

static void remote_free(Transport *transport)
{
    Remote *remote = (Remote *)transport;
    for (Trip *trip; (trip = g_queue_peek_head(&remote->started) ?: g_queue_peek_head(&remote->waiting));)
        trip_free(trip);
    g_clear_pointer(&remote->board, switchboard_free);
    route_clear(&remote->route);
    g_free(remote->bad_identity);
    g_free(remote);
}

Transport *transport_to_server(Loop *loop, const Endpoint *endpoint, GError **error)
{
    Remote *remote = g_new(Remote, 1);
    *remote = (Remote){{remote_send, remote_cancel, remote_reset, remote_identify, remote_free}, loop};
    if (!route_plan(&remote->route, endpoint, error)) {
        remote_free(&remote->transport);
        return NULL;
    }
    remote->board = switchboard_new(loop, &remote->route.to, remote->route.is_secure, on_news, remote);
    return &remote->transport;
}
