/* The transport without libcurl: a connection for each transfer under way, of which a few are kept for the next. */
#include "net/http1.h"
#include "net/route.h"

enum { MOST_SPARES = 4 };

/* Servers close a connection after 90 idle seconds or more. A write that crossed that could not be sent again. */
#define LONGEST_REST (60 * INSTANT_SECOND)

typedef struct {
    Http1 *http;
    Duration since;
} Spare;

typedef struct {
    Transport transport;
    Loop *loop;
    Route route;
    SSL_CTX *tls;
    char *bad_identity; /* Why the client certificate cannot be used, or NULL. */
    unsigned identity;  /* Counts its changes. */
    GQueue trips;
    Spare spares[MOST_SPARES]; /* The latest last. */
    size_t n_spares;
    uint64_t n_arrivals;
    Arena arena;
} Direct;

typedef struct {
    Direct *direct;
    GList link;
    Http1 *http; /* NULL once it has failed. */
    unsigned identity;
    Receiver receiver;
    Duration timeout;
    uint64_t n_arrivals_before;
    Timer *deadline;
    char *failure; /* For the deadline to report. */
} Trip;

static void trip_free(Trip *trip)
{
    g_queue_unlink(&trip->direct->trips, &trip->link);
    http1_free(trip->http);
    timer_free(trip->deadline);
    g_free(trip->failure);
    g_free(trip);
}

static void report(Trip *trip)
{
    Receiver receiver = trip->receiver;
    g_autofree char *failure = g_steal_pointer(&trip->failure);
    trip_free(trip);
    receiver.on_end(receiver.context, failure);
}

static void fail_soon(Trip *trip, const char *failure)
{
    g_clear_pointer(&trip->http, http1_free);
    trip->failure = trip->failure ?: g_strdup(failure);
    timer_soon(trip->deadline);
}

static void close_spares(Direct *direct)
{
    while (direct->n_spares)
        http1_free(direct->spares[--direct->n_spares].http);
}

static void direct_reset(Transport *transport)
{
    Direct *direct = (Direct *)transport;
    close_spares(direct);
    for (GList *link = direct->trips.head; link; link = link->next)
        fail_soon(link->data, "the connection stopped answering");
}

static void on_deadline(void *context)
{
    Trip *trip = context;
    Direct *direct = trip->direct;
    if (!trip->failure) {
        trip->failure = g_strdup_printf("timed out after %gs", (double)trip->timeout / INSTANT_SECOND);
        if (trip->timeout >= TRANSPORT_DEAD_SILENCE && trip->n_arrivals_before == direct->n_arrivals)
            direct_reset(&direct->transport);
    }
    report(trip);
}

static void on_head(void *context, int status, Headers headers)
{
    Trip *trip = context;
    trip->direct->n_arrivals++;
    trip->receiver.on_head(trip->receiver.context, status, headers);
}

static void on_data(void *context, Bytes data)
{
    Trip *trip = context;
    trip->direct->n_arrivals++;
    trip->receiver.on_data(trip->receiver.context, data);
}

static void on_end(void *context, const char *failure)
{
    Trip *trip = context;
    Direct *direct = trip->direct;
    if (failure && http1_was_sent(trip->http))
        trip->failure = g_strdup_printf("the connection to %s broke: %s", direct->route.place, failure);
    else if (failure)
        trip->failure = g_strdup(failure);
    else if (trip->identity == direct->identity && direct->n_spares < MOST_SPARES)
        direct->spares[direct->n_spares++] = (Spare){g_steal_pointer(&trip->http), loop_uptime()};
    report(trip);
}

static Http1 *take_connection(Direct *direct)
{
    if (direct->n_spares && loop_uptime() - direct->spares[direct->n_spares - 1].since > LONGEST_REST)
        close_spares(direct);
    if (direct->n_spares)
        return direct->spares[--direct->n_spares].http;
    const Route *route = &direct->route;
    return http1_new(direct->loop, &(Destination){route->host, route->port, direct->tls, route->server_name});
}

static Transfer *direct_send(Transport *transport, const HttpRequest *request, Duration timeout, Receiver receiver)
{
    Direct *direct = (Direct *)transport;
    Trip *trip = g_new(Trip, 1);
    *trip = (Trip){
        .direct = direct,
        .link = {trip},
        .identity = direct->identity,
        .receiver = receiver,
        .timeout = timeout,
        .n_arrivals_before = direct->n_arrivals,
        .deadline = timer_new(direct->loop, on_deadline, trip),
    };
    g_queue_push_tail_link(&direct->trips, &trip->link);
    if (direct->bad_identity) {
        fail_soon(trip, direct->bad_identity);
        return (Transfer *)trip;
    }
    if (timeout)
        timer_start(trip->deadline, timeout);

    g_auto(Arena) arena = {0};
    HttpRequest whole = {request->method, arena_printf(&arena, "%s%s", direct->route.prefix, request->target),
                         .body = request->body};
    SPAN_EACH (header, request->headers) {
        if (g_ascii_strcasecmp(header->name, "Accept-Encoding") != 0)
            span_append(&arena, whole.headers, *header);
    }
    trip->http = take_connection(direct);
    http1_send(trip->http, &whole, (Receiver){on_head, on_data, on_end, trip});
    return (Transfer *)trip;
}

static void direct_cancel(G_GNUC_UNUSED Transport *transport, Transfer *transfer)
{
    trip_free((Trip *)transfer);
}

static bool set_up_tls(Direct *direct, KeyPair identity, GError **error)
{
    const Route *route = &direct->route;
    if (!route->is_secure)
        return true;
    SSL_CTX_free(direct->tls);
    direct->tls = tls_client_new(&(TlsClientOptions){route->authority, route->skips_verification, identity}, error);
    return direct->tls;
}

static void direct_identify(Transport *transport, const char *certificate, const char *key)
{
    Direct *direct = (Direct *)transport;
    g_autoptr(GError) error = NULL;
    g_clear_pointer(&direct->bad_identity, g_free);
    if (!set_up_tls(direct, (KeyPair){key ? certificate : NULL, key}, &error))
        direct->bad_identity = g_strdup_printf("cannot use the client certificate: %s", error->message);
    direct->identity++;
    close_spares(direct);
}

static void direct_free(Transport *transport)
{
    Direct *direct = (Direct *)transport;
    while (direct->trips.head)
        trip_free(g_queue_peek_head(&direct->trips));
    close_spares(direct);
    SSL_CTX_free(direct->tls);
    g_free(direct->bad_identity);
    arena_clear(&direct->arena);
    g_free(direct);
}

Transport *transport_direct(Loop *loop, const Endpoint *endpoint, GError **error)
{
    Direct *direct = g_new(Direct, 1);
    *direct = (Direct){{direct_send, direct_cancel, direct_reset, direct_identify, direct_free}, loop};
    bool is_sound = route_plan(&direct->route, &direct->arena, endpoint, error);
    bool needs_proxy = is_sound && *direct->route.proxy;
    if (is_sound && !needs_proxy && set_up_tls(direct, (KeyPair){0}, error))
        return &direct->transport;
    direct_free(&direct->transport);
    return needs_proxy ? transport_to_server(loop, endpoint, error) : NULL;
}
