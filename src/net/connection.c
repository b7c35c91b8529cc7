#include "net/connection.h"

#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <event2/keyvalq_struct.h>
#include <sys/socket.h>

#include "net/carrier.h"
#include "net/log.h"
#include "net/tcp.h"
#include "net/tls.h"

/* By default this outlasts the 90 seconds for which Go's clients keep a connection, so that it is they who close. */
enum { IDLE_PATIENCES = 4 };

/* A busy client's next request would cross the close, and a write is not sent twice. By default this is a second. */
enum { RESTS_IN_A_PATIENCE = 30 };

/* One of this size gets through, whatever others are sending. */
enum { SMALL_REQUEST = 16 * 1024 };

typedef enum { IDLE, RECEIVING, HANDLING, SENDING, SWITCHED } Phase;

typedef struct {
    Connections *owner; /* NULL once disowned. */
    GList link;
    struct bufferevent *stream;
    Phase phase;
    Duration since; /* When that began. */
    bool is_cut_off;
    Timer *deadline;
    size_t arriving; /* Its share of the owner's. */
    size_t unsent;   /* When SENDING was last looked at. */
    /* While HANDLING. */
    Exchange *exchange;
    struct evhttp_request *request;
    bool is_chunked;
} Connection;

static const struct {
    enum evhttp_cmd_type type;
    const char *name;
} methods[] = {
    {EVHTTP_REQ_GET, "GET"},         {EVHTTP_REQ_POST, "POST"},     {EVHTTP_REQ_PUT, "PUT"},
    {EVHTTP_REQ_PATCH, "PATCH"},     {EVHTTP_REQ_DELETE, "DELETE"}, {EVHTTP_REQ_HEAD, "HEAD"},
    {EVHTTP_REQ_OPTIONS, "OPTIONS"}, {EVHTTP_REQ_TRACE, "TRACE"},   {EVHTTP_REQ_CONNECT, "CONNECT"},
};

/* Where a TLS session keeps its Connection. Only by freeing the session does libevent 2.1 tell of every close. */
static int session_slot = -1;

static struct evbuffer *output_of(const Connection *connection)
{
    return bufferevent_get_output(connection->stream);
}

static size_t carry_backlog(const void *connection)
{
    return evbuffer_get_length(output_of(connection));
}

static void set_arriving(Connection *connection, size_t size)
{
    connection->owner->arriving -= connection->arriving;
    connection->owner->arriving += connection->arriving = size;
}

static void enter(Connection *connection, Phase phase)
{
    connection->phase = phase;
    connection->since = loop_uptime();
    connection->unsent = carry_backlog(connection);
    if (phase == HANDLING)
        timer_stop(connection->deadline);
    else
        timer_start(connection->deadline, connection->owner->patience * (phase == IDLE ? IDLE_PATIENCES : 1));
}

/* evhttp then finds the socket closed, and cleans up as it does after any peer. */
static void cut_off(Connection *connection)
{
    connection->is_cut_off = true;
    set_arriving(connection, 0);
    shutdown(bufferevent_getfd(connection->stream), SHUT_RDWR);
}

static void on_deadline(void *context)
{
    Connection *connection = context;
    if (connection->phase == SENDING && carry_backlog(connection) < connection->unsent)
        enter(connection, SENDING);
    else
        cut_off(connection);
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context)
{
    Connection *connection = context;
    const Connections *owner = connection->owner;
    if (!owner || !change->n_added || connection->is_cut_off || connection->phase == SWITCHED)
        return;
    /* The rest of a body that is too large is dropped as it comes. */
    set_arriving(connection, MIN(connection->arriving + change->n_added, owner->largest_input));
    if (evbuffer_get_length(input) > owner->largest_input) {
        cut_off(connection);
    } else if (owner->arriving > owner->most_arriving && connection->arriving > SMALL_REQUEST) {
        log_warning("closed a connection, because too many large requests are arriving at once");
        cut_off(connection);
    } else if (connection->phase == IDLE) {
        enter(connection, RECEIVING);
    }
}

static void on_output(struct evbuffer *output, const struct evbuffer_cb_info *change, void *context)
{
    Connection *connection = context;
    if (connection->exchange && change->n_deleted && evbuffer_get_length(output) == 0)
        exchange_note_drained(connection->exchange);
}

static void on_sent(G_GNUC_UNUSED struct evhttp_request *request, void *connection)
{
    enter(connection, IDLE);
}

/* Hands the request back to evhttp. */
static struct evhttp_request *finish(Connection *connection)
{
    connection->exchange = NULL;
    enter(connection, SENDING);
    return g_steal_pointer(&connection->request);
}

static struct evkeyvalq *set_headers(struct evhttp_request *request, Headers headers)
{
    struct evkeyvalq *output = evhttp_request_get_output_headers(request);
    SPAN_EACH (header, headers)
        evhttp_add_header(output, header->name, header->value);
    return output;
}

static bool wants_body(const struct evhttp_request *request)
{
    return evhttp_request_get_command(request) != EVHTTP_REQ_HEAD;
}

/* Bodies and chunks go straight into the output. Through evhttp each piece would cost a TLS record and a packet. */
static void carry_reply(void *carrier, int status, Headers headers, Bytes body)
{
    Connection *connection = carrier;
    struct evhttp_request *request = connection->request;
    struct evkeyvalq *output = set_headers(request, headers);
    bool has_body = status != HTTP_NOCONTENT && status != HTTP_NOTMODIFIED;
    char length[24];
    snprintf(length, sizeof length, "%zu", body.size);
    if (has_body)
        evhttp_add_header(output, "Content-Length", length);
    evhttp_send_reply(request, status, NULL, NULL);
    if (has_body && body.size && wants_body(request))
        evbuffer_add(output_of(connection), body.data, body.size);
    finish(connection);
}

static void carry_begin(void *carrier, Headers headers)
{
    Connection *connection = carrier;
    struct evkeyvalq *output = set_headers(connection->request, headers);
    evhttp_send_reply_start(connection->request, HTTP_OK, NULL);
    connection->is_chunked = evhttp_find_header(output, "Transfer-Encoding");
    /* Only by reading does it learn that the peer of a quiet stream has left. */
    bufferevent_enable(connection->stream, EV_READ);
}

static void carry_write(void *carrier, Bytes data)
{
    Connection *connection = carrier;
    struct evbuffer *output = output_of(connection);
    if (!wants_body(connection->request))
        return;
    if (connection->is_chunked)
        evbuffer_add_printf(output, "%zx\r\n", data.size);
    evbuffer_add(output, data.data, data.size);
    if (connection->is_chunked)
        evbuffer_add(output, "\r\n", 2);
}

static void carry_end(void *connection)
{
    evhttp_send_reply_end(finish(connection));
}

static void carry_abort(void *connection)
{
    evhttp_connection_free(evhttp_request_get_connection(finish(connection)));
}

static void carry_allow_stalls(void *carrier)
{
    tcp_allow_stalls(bufferevent_getfd(((Connection *)carrier)->stream));
}

/* evhttp 2.1 knows no such thing. Without its callbacks it just goes on waiting for the answer, until it is freed. */
static struct bufferevent *carry_switch(void *carrier, Headers headers)
{
    Connection *connection = carrier;
    struct evbuffer *output = output_of(connection);
    connection->phase = SWITCHED;
    bufferevent_setcb(connection->stream, NULL, NULL, NULL, NULL);
    evbuffer_add_printf(output, "HTTP/1.1 101 Switching Protocols\r\n");
    SPAN_EACH (header, headers)
        evbuffer_add_printf(output, "%s: %s\r\n", header->name, header->value);
    evbuffer_add_printf(output, "\r\n");
    return connection->stream;
}

static const CarrierOps carrier_ops = {
    carry_reply, carry_begin, carry_write, carry_backlog, carry_end, carry_abort, carry_allow_stalls, carry_switch,
};

static void on_close(G_GNUC_UNUSED struct evhttp_connection *closing, void *context)
{
    Connection *connection = context;
    Exchange *exchange = connection->exchange;
    if (!exchange)
        return;
    struct evhttp_request *request = finish(connection);
    /* When the peer leaves, evhttp lets go of a request that is not answered yet. */
    if (!evhttp_request_get_connection(request))
        evhttp_request_free(request);
    exchange_orphan(exchange);
}

static const char *method_of(const struct evhttp_request *request)
{
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++) {
        if (methods[i].type == evhttp_request_get_command(request))
            return methods[i].name;
    }
    return "UNKNOWN";
}

static HttpRequest copy_request(Arena *arena, struct evhttp_request *request)
{
    HttpRequest copy = {method_of(request), arena_strdup(arena, evhttp_request_get_uri(request))};
    for (struct evkeyval *h = evhttp_request_get_input_headers(request)->tqh_first; h; h = h->next.tqe_next)
        headers_add(arena, &copy.headers, h->key, h->value);
    struct evbuffer *input = evhttp_request_get_input_buffer(request);
    size_t size = evbuffer_get_length(input);
    char *body = arena_take(arena, size + 1);
    evbuffer_remove(input, body, size);
    body[size] = '\0';
    copy.body = (Bytes){body, size};
    return copy;
}

void connections_handle(struct evhttp_request *request)
{
    struct evhttp_connection *http = evhttp_request_get_connection(request);
    const SSL *session = bufferevent_openssl_get_ssl(evhttp_connection_get_bufferevent(http));
    Connection *connection = SSL_get_ex_data(session, session_slot);
    Exchange *exchange = exchange_new(connection->owner->loop, &carrier_ops, connection);
    exchange->request = copy_request(&exchange->arena, request);
    exchange->identity = tls_identity(session, &exchange->arena);
    char *address;
    uint16_t port;
    evhttp_connection_get_peer(http, &address, &port);
    exchange->peer = arena_strdup(&exchange->arena, address);

    connection->exchange = exchange;
    connection->request = request;
    set_arriving(connection, 0);
    enter(connection, HANDLING);
    evhttp_connection_set_closecb(http, on_close, connection);
    evhttp_request_set_on_complete_cb(request, on_sent, connection);
    connection->owner->handler.handle(connection->owner->handler.context, exchange);
}

static Connection *find_spare(const Connections *connections)
{
    Connection *spare = NULL;
    Duration latest = loop_uptime() - connections->patience / RESTS_IN_A_PATIENCE;
    for (const GList *link = connections->open.head; link; link = link->next) {
        Connection *connection = link->data;
        if (connection->phase == IDLE && !connection->is_cut_off && connection->since < (spare ? spare->since : latest))
            spare = connection;
    }
    return spare;
}

bool connections_can_spare_one(const Connections *connections)
{
    return find_spare(connections) != NULL;
}

void connections_spare_one(Connections *connections)
{
    Connection *spare = find_spare(connections);
    if (spare)
        cut_off(spare);
}

static void disown(Connection *connection)
{
    set_arriving(connection, 0);
    g_queue_unlink(&connection->owner->open, &connection->link);
    g_clear_pointer(&connection->deadline, timer_free);
    connection->owner = NULL;
}

void connections_disown(Connections *connections)
{
    while (!g_queue_is_empty(&connections->open))
        disown(g_queue_peek_head(&connections->open));
}

static void on_session_freed(G_GNUC_UNUSED void *session, void *data, G_GNUC_UNUSED CRYPTO_EX_DATA *all,
                             G_GNUC_UNUSED int slot, G_GNUC_UNUSED long number, G_GNUC_UNUSED void *pointer)
{
    g_autofree Connection *connection = data;
    Connections *owner = connection ? connection->owner : NULL;
    if (!owner)
        return;
    disown(connection);
    owner->on_closed(owner->context);
}

struct bufferevent *connections_add(Connections *connections, SSL_CTX *tls)
{
    if (session_slot < 0)
        session_slot = SSL_get_ex_new_index(0, NULL, NULL, NULL, on_session_freed);
    SSL *session = SSL_new(tls);
    struct bufferevent *stream = session
                                     ? bufferevent_openssl_socket_new(loop_base(connections->loop), -1, session,
                                                                      BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE)
                                     : NULL;
    /* Given NULL, evhttp would serve the socket without TLS. */
    if (!stream)
        g_error("out of memory for a connection");
    Connection *connection = g_new(Connection, 1);
    *connection = (Connection){
        .owner = connections,
        .link = {.data = connection},
        .stream = stream,
        .deadline = timer_new(connections->loop, on_deadline, connection),
    };
    SSL_set_ex_data(session, session_slot, connection);
    g_queue_push_tail_link(&connections->open, &connection->link);
    evbuffer_add_cb(bufferevent_get_input(stream), on_input, connection);
    evbuffer_add_cb(bufferevent_get_output(stream), on_output, connection);
    enter(connection, RECEIVING);
    return stream;
}
