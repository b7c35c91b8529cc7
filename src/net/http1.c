#include "net/http1.h"

#include <errno.h>

#include "net/answer_reader.h"
#include "net/tcp.h"

#define CONNECT_TIMEOUT (15 * INSTANT_SECOND)

struct Http1 {
    Loop *loop;
    Destination destination;
    Dial *dial;
    struct bufferevent *connection;
    Receiver receiver;
    AnswerReader reader;
    GString *request; /* Until it is sure that it need not be sent again. */
    bool is_unused;   /* What waits on its socket may be the end of the handshake. */
    bool is_asking, is_repeatable, was_sent, has_head;
    bool is_reading, is_freed; /* What the receiver was given must outlast its call. */
    Arena arena;
};

static void drop_request(Http1 *http)
{
    if (http->request)
        g_string_free(g_steal_pointer(&http->request), TRUE);
}

static void hang_up(Http1 *http)
{
    g_clear_pointer(&http->connection, bufferevent_free);
}

void http1_free(Http1 *http)
{
    if (!http)
        return;
    http->is_freed = true;
    if (http->is_reading)
        return;
    dial_cancel(http->dial);
    hang_up(http);
    drop_request(http);
    answer_reader_clear(&http->reader);
    SSL_CTX_free(http->destination.tls);
    arena_clear(&http->arena);
    g_free(http);
}

/* http may be gone afterwards. */
static void conclude(Http1 *http, const char *failure)
{
    g_autofree char *cause = g_strdup(failure);
    struct bufferevent *connection = http->connection;
    if (failure || http->reader.is_last || evbuffer_get_length(bufferevent_get_input(connection)) ||
        evbuffer_get_length(bufferevent_get_output(connection)))
        hang_up(http);
    http1_hold(http, false);
    drop_request(http);
    answer_reader_clear(&http->reader);
    http->is_asking = false;
    http->receiver.on_end(http->receiver.context, cause);
}

/* Passes on what has arrived, up to the first piece that is not for on_head or on_data. */
static AnswerPiece deliver(Http1 *http)
{
    AnswerReader *reader = &http->reader;
    const Receiver *receiver = &http->receiver;
    while (!http->is_freed) {
        AnswerPiece piece = answer_reader_next(reader, bufferevent_get_input(http->connection));
        if (piece == PIECE_HEAD) {
            http->has_head = true;
            receiver->on_head(receiver->context, reader->status, reader->headers);
        } else if (piece == PIECE_DATA) {
            receiver->on_data(receiver->context, reader->data);
        } else {
            return piece;
        }
    }
    return PIECE_NONE;
}

static void on_readable(G_GNUC_UNUSED struct bufferevent *connection, void *context)
{
    Http1 *http = context;
    if (!http->is_asking) {
        hang_up(http);
        return;
    }
    drop_request(http);
    http->is_reading = true;
    AnswerPiece piece = deliver(http);
    http->is_reading = false;
    if (http->is_freed)
        http1_free(http);
    else if (piece == PIECE_END)
        conclude(http, NULL);
    else if (piece == PIECE_FAULT)
        conclude(http, arena_printf(&http->reader.arena, "%s%s",
                                    http->has_head ? "" : "net/http: HTTP/1.x transport connection broken: ",
                                    http->reader.fault));
}

static const char *describe_break(Http1 *http, short events)
{
    const char *cause = connection_failure(http->connection, events);
    Arena *arena = &http->reader.arena;
    if (g_str_equal(cause, "EOF"))
        return http->reader.head_size || http->has_head ? "unexpected EOF" : cause;
    return arena_printf(arena, "read tcp %s->%s: read: %s", tcp_own_end(arena, bufferevent_getfd(http->connection)),
                        destination_authority(arena, &http->destination), cause);
}

static void connect_anew(Http1 *http);

static void on_event(G_GNUC_UNUSED struct bufferevent *connection, short events, void *context)
{
    Http1 *http = context;
    if (!http->is_asking)
        hang_up(http);
    else if (http->request)
        connect_anew(http);
    else
        conclude(http, http->reader.place == AT_REST && events & BEV_EVENT_EOF ? NULL : describe_break(http, events));
}

static void transmit(Http1 *http)
{
    bufferevent_write(http->connection, http->request->str, http->request->len);
    http->was_sent = true;
}

static void adopt(Http1 *http, struct bufferevent *connection)
{
    http->connection = connection;
    bufferevent_setcb(connection, on_readable, NULL, on_event, http);
    bufferevent_enable(connection, EV_READ);
}

static void on_connected(void *context, struct bufferevent *connection, const char *failure)
{
    Http1 *http = context;
    http->dial = NULL;
    if (failure) {
        conclude(http, failure);
        return;
    }
    adopt(http, connection);
    transmit(http);
    drop_request(http);
}

static void connect_anew(Http1 *http)
{
    hang_up(http);
    http->was_sent = false;
    http->dial = dial_start(http->loop, &http->destination, CONNECT_TIMEOUT, on_connected, http);
}

/* The loop may not have heard yet that the server has closed it. */
static bool is_quiet(struct bufferevent *connection)
{
    return recv(bufferevent_getfd(connection), &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN;
}

static void append_header(GString *text, const char *name, const char *value)
{
    size_t start = text->len;
    g_string_append_printf(text, "%s: %s", name, value);
    g_strdelimit(text->str + start, "\r\n", ' ');
    g_string_append(text, "\r\n");
}

static GString *spell_request(const Http1 *http, const HttpRequest *request)
{
    g_auto(Arena) arena = {0};
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s %s HTTP/1.1\r\n", request->method, request->target);
    if (!headers_get(request->headers, "Host"))
        append_header(text, "Host", destination_authority(&arena, &http->destination));
    SPAN_EACH (header, request->headers)
        append_header(text, header->name, header->value);
    if (request->body.size || !http->is_repeatable)
        g_string_append_printf(text, "Content-Length: %zu\r\n", request->body.size);
    g_string_append(text, "\r\n");
    return g_string_append_len(text, request->body.data, (ssize_t)request->body.size);
}

void http1_send(Http1 *http, const HttpRequest *request, Receiver receiver)
{
    g_assert(!http->is_asking);
    http->is_asking = true;
    http->has_head = false;
    http->receiver = receiver;
    http->reader.has_no_body = g_str_equal(request->method, "HEAD");
    http->is_repeatable = http->reader.has_no_body || g_str_equal(request->method, "GET");
    http->request = spell_request(http, request);
    bool was_unused = http->is_unused;
    http->is_unused = false;
    if (!http->connection || (!was_unused && !is_quiet(http->connection))) {
        connect_anew(http);
        return;
    }
    transmit(http);
    if (!http->is_repeatable || was_unused)
        drop_request(http);
}

bool http1_was_sent(const Http1 *http)
{
    return http->was_sent;
}

void http1_hold(Http1 *http, bool is_held)
{
    if (http->connection)
        (is_held ? bufferevent_disable : bufferevent_enable)(http->connection, EV_READ);
}

struct bufferevent *http1_surrender(Http1 *http)
{
    struct bufferevent *connection = g_steal_pointer(&http->connection);
    bufferevent_setcb(connection, NULL, NULL, NULL, NULL);
    http1_free(http);
    return connection;
}

Http1 *http1_new(Loop *loop, const Destination *destination)
{
    Http1 *http = g_new(Http1, 1);
    *http = (Http1){loop};
    http->destination = destination_copy(&http->arena, destination);
    return http;
}

Http1 *http1_over(Loop *loop, const Destination *destination, struct bufferevent *connection)
{
    Http1 *http = http1_new(loop, destination);
    http->is_unused = true;
    adopt(http, connection);
    return http;
}
