#include "net/http2.h"

#include <event2/bufferevent_ssl.h>
#include <nghttp2/nghttp2.h>

enum { WINDOW = 4 << 20, MOST_READ_IN_A_TURN = 128 * 1024 };
#define DIAL_TIMEOUT (5 * INSTANT_SECOND)

/* Waking up costs more than handling an answer. So while a crowd of requests waits, the socket rests after it is read,
 * for a share of the time that the last answer took, and the next read finds many. */
enum { CROWD = 8, REST_SHARE = 6 };
#define LONGEST_REST (INSTANT_SECOND / 50)

struct Http2 {
    Loop *loop;
    const Destination *destination;
    Http2Reader reader;
    nghttp2_session *session; /* It gathers requests while the dial is under way. */
    Dial *dial;
    struct bufferevent *connection;
    Timer *flush, *doubt;
    Timer *news, *rest; /* NULL for one that dials. */
    GQueue streams;
    size_t n_unanswered;
    Duration last_wait, idle_since;
    bool is_ready, is_retired;
};

/* NULL for one that has ended or was closed. */
static Http2Stream *find_stream(const Http2 *http2, int32_t id)
{
    return nghttp2_session_get_stream_user_data(http2->session, id);
}

static void announce(const Http2 *http2)
{
    if (http2->news)
        timer_soon(http2->news);
}

static void note_answered(Http2 *http2, Http2Stream *stream)
{
    if (stream->is_answered)
        return;
    stream->is_answered = true;
    http2->n_unanswered--;
    http2->last_wait = loop_uptime() - stream->opened;
}

static void forget_stream(Http2 *http2, Http2Stream *stream)
{
    if (!http2_has_room(http2))
        announce(http2);
    nghttp2_session_set_stream_user_data(http2->session, stream->id, NULL);
    g_queue_unlink(&http2->streams, &stream->link);
    stream->is_open = false;
    http2->n_unanswered -= !stream->is_answered;
    if (http2->streams.head)
        return;
    http2->idle_since = loop_uptime();
    announce(http2);
}

static void end_stream(Http2 *http2, Http2Stream *stream, const char *failure)
{
    forget_stream(http2, stream);
    http2->reader.on_end(stream, failure);
}

void http2_reset(Http2 *http2, const char *failure)
{
    for (Http2Stream *stream; (stream = g_queue_peek_head(&http2->streams));)
        end_stream(http2, stream, failure);
    http2->is_ready = false;
    timer_stop(http2->doubt);
    announce(http2);
    g_clear_pointer(&http2->dial, dial_cancel);
    g_clear_pointer(&http2->connection, bufferevent_free);
    g_clear_pointer(&http2->session, nghttp2_session_del);
}

static int on_header(G_GNUC_UNUSED nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     G_GNUC_UNUSED size_t name_size, const uint8_t *value, G_GNUC_UNUSED size_t value_size,
                     G_GNUC_UNUSED uint8_t flags, void *context)
{
    Http2 *http2 = context;
    Http2Stream *stream = find_stream(http2, frame->hd.stream_id);
    if (stream)
        http2->reader.on_header(stream, (const char *)name, (const char *)value);
    return 0;
}

static int on_data(G_GNUC_UNUSED nghttp2_session *session, G_GNUC_UNUSED uint8_t flags, int32_t id, const uint8_t *data,
                   size_t size, void *context)
{
    Http2 *http2 = context;
    Http2Stream *stream = find_stream(http2, id);
    if (stream) {
        evbuffer_add(stream->in, data, size);
        http2->reader.on_data(stream);
    }
    return 0;
}

/* The server has the last word: once it has ended a stream, the rest of the request is of no use. */
static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    Http2 *http2 = context;
    uint8_t type = frame->hd.type;
    http2->is_ready = true;
    if (type == NGHTTP2_SETTINGS || type == NGHTTP2_GOAWAY)
        announce(http2);
    Http2Stream *stream = find_stream(http2, frame->hd.stream_id);
    if (stream && type == NGHTTP2_HEADERS) {
        note_answered(http2, stream);
        http2->reader.on_data(stream);
    }
    if (!stream || (type != NGHTTP2_HEADERS && type != NGHTTP2_DATA) || !(frame->hd.flags & NGHTTP2_FLAG_END_STREAM))
        return 0;
    if (nghttp2_session_get_stream_local_close(session, stream->id) == 0)
        nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, stream->id, NGHTTP2_CANCEL);
    end_stream(http2, stream, NULL);
    return 0;
}

static int on_frame_sent(G_GNUC_UNUSED nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    Http2Stream *stream = find_stream(context, frame->hd.stream_id);
    if (stream)
        stream->was_sent = true;
    return 0;
}

static int on_close(G_GNUC_UNUSED nghttp2_session *session, int32_t id, uint32_t code, void *context)
{
    Http2Stream *stream = find_stream(context, id);
    if (!stream)
        return 0;
    stream->was_sent = stream->was_sent && (code != NGHTTP2_REFUSED_STREAM || stream->is_answered);
    g_autofree char *failure = g_strdup_printf("the stream was reset: %s", nghttp2_http2_strerror(code));
    end_stream(context, stream, failure);
    return 0;
}

static ssize_t read_body(G_GNUC_UNUSED nghttp2_session *session, int32_t id, uint8_t *buffer, size_t room,
                         uint32_t *flags, G_GNUC_UNUSED nghttp2_data_source *source, void *context)
{
    Http2Stream *stream = find_stream(context, id);
    if (!stream)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    int size = evbuffer_remove(stream->out, buffer, room);
    if (stream->has_sent_all && evbuffer_get_length(stream->out) == 0)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    else if (size == 0)
        return NGHTTP2_ERR_DEFERRED;
    return size;
}

static void flush(void *context)
{
    Http2 *http2 = context;
    if (!http2->connection)
        return;
    const uint8_t *data = NULL;
    ssize_t size;
    /* Each piece of the buffer would be a record of TLS, and a packet. */
    if (nghttp2_session_want_write(http2->session))
        evbuffer_expand(bufferevent_get_output(http2->connection), TLS_LARGEST_RECORD / 2);
    while ((size = nghttp2_session_mem_send(http2->session, &data)) > 0)
        bufferevent_write(http2->connection, data, size);
    if (size < 0)
        http2_reset(http2, nghttp2_strerror((int)size));
    else if (!nghttp2_session_want_read(http2->session))
        http2_reset(http2, "the server has closed the connection, or does not speak HTTP/2");
}

/* False if that broke the connection. */
static bool take_in(Http2 *http2, const void *data, size_t size)
{
    ssize_t used = nghttp2_session_mem_recv(http2->session, data, size);
    if (used < 0)
        http2_reset(http2, nghttp2_strerror((int)used));
    return used >= 0;
}

static void on_rested(void *context)
{
    const Http2 *http2 = context;
    if (http2->connection)
        bufferevent_enable(http2->connection, EV_READ);
}

static void rest_if_crowded(Http2 *http2)
{
    if (!http2->rest || http2->n_unanswered < CROWD)
        return;
    bufferevent_disable(http2->connection, EV_READ);
    timer_start(http2->rest, MIN(http2->last_wait / REST_SHARE, LONGEST_REST));
}

/* libevent reads one record in a turn of the loop, and a server writes one for each frame. */
static void take_in_further_records(Http2 *http2, SSL *session)
{
    char record[TLS_LARGEST_RECORD];
    for (int total = 0, size; total < MOST_READ_IN_A_TURN; total += size) {
        size = tls_read_record(session, record);
        if (size < 0)
            http2_reset(http2, "error reading from server: EOF");
        else if (size == 0)
            rest_if_crowded(http2);
        if (size <= 0 || !take_in(http2, record, size))
            return;
    }
}

static void on_readable(struct bufferevent *connection, void *context)
{
    Http2 *http2 = context;
    struct evbuffer *input = bufferevent_get_input(connection);
    timer_stop(http2->doubt);
    for (struct evbuffer_iovec piece; evbuffer_get_length(input) && evbuffer_peek(input, -1, NULL, &piece, 1) > 0;) {
        if (!take_in(http2, piece.iov_base, piece.iov_len))
            return;
        evbuffer_drain(input, piece.iov_len);
    }
    SSL *session = bufferevent_openssl_get_ssl(connection);
    if (session)
        take_in_further_records(http2, session);
    flush(http2);
}

static void on_broken(struct bufferevent *connection, short events, void *context)
{
    g_autofree char *failure = g_strdup_printf("error reading from server: %s", connection_failure(connection, events));
    http2_reset(context, failure);
}

static void adopt(Http2 *http2, struct bufferevent *connection)
{
    http2->connection = connection;
    bufferevent_setcb(connection, on_readable, NULL, on_broken, http2);
    bufferevent_enable(connection, EV_READ | EV_WRITE);
    timer_soon(http2->flush);
}

static void on_dialed(void *context, struct bufferevent *connection, const char *failure)
{
    Http2 *http2 = context;
    http2->dial = NULL;
    if (!connection) {
        http2_reset(http2, failure);
        return;
    }
    adopt(http2, connection);
}

static void begin_session(Http2 *http2)
{
    nghttp2_session_callbacks *callbacks = NULL;
    if (nghttp2_session_callbacks_new(&callbacks) != 0)
        g_error("out of memory");
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    if (nghttp2_session_client_new(&http2->session, callbacks, http2) != 0)
        g_error("out of memory");
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_settings_entry settings[] = {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
                                         {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW}};
    nghttp2_submit_settings(http2->session, NGHTTP2_FLAG_NONE, settings, G_N_ELEMENTS(settings));
    nghttp2_session_set_local_window_size(http2->session, NGHTTP2_FLAG_NONE, 0, WINDOW);
}

bool http2_is_ready(const Http2 *http2)
{
    return http2->is_ready;
}

bool http2_has_room(const Http2 *http2)
{
    if (!http2->session || http2->is_retired || !nghttp2_session_check_request_allowed(http2->session))
        return false;
    /* A stream over the limit would wait within nghttp2, perhaps behind watches that never end. */
    uint32_t most = nghttp2_session_get_remote_settings(http2->session, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
    return http2->streams.length < (http2->is_ready ? most : 1);
}

bool http2_is_greeting(const Http2 *http2)
{
    return http2->session && !http2->is_ready && !http2->is_retired;
}

Duration http2_idle_since(const Http2 *http2)
{
    return http2->streams.head ? INSTANT_NEVER : http2->idle_since;
}

void http2_retire(Http2 *http2)
{
    http2->is_retired = true;
}

static void on_silence(void *http2)
{
    http2_reset(http2, "the server does not answer a ping");
}

void http2_doubt(Http2 *http2, Duration patience)
{
    if (timer_is_started(http2->doubt))
        return;
    nghttp2_submit_ping(http2->session, NGHTTP2_FLAG_NONE, NULL);
    timer_soon(http2->flush);
    timer_start(http2->doubt, patience);
}

void http2_open(Http2 *http2, Http2Stream *stream, Headers headers)
{
    if (http2->session && !nghttp2_session_check_request_allowed(http2->session))
        http2_reset(http2, "the server is going away");
    if (!http2->session) {
        begin_session(http2);
        http2->dial = dial_start(http2->loop, http2->destination, DIAL_TIMEOUT, on_dialed, http2);
    }
    g_autofree nghttp2_nv *pairs = g_new(nghttp2_nv, headers.n);
    for (size_t i = 0; i < headers.n; i++) {
        Header header = headers.items[i];
        pairs[i] =
            (nghttp2_nv){(uint8_t *)header.name, (uint8_t *)header.value, strlen(header.name), strlen(header.value)};
    }
    nghttp2_data_provider body = {.read_callback = read_body};
    bool has_body = !stream->has_sent_all || evbuffer_get_length(stream->out) > 0;
    stream->id = nghttp2_submit_request(http2->session, NULL, pairs, headers.n, has_body ? &body : NULL, stream);
    stream->opened = loop_uptime();
    http2->n_unanswered++;
    stream->link.data = stream;
    stream->is_open = true;
    g_queue_push_tail_link(&http2->streams, &stream->link);
    if (stream->id < 0)
        end_stream(http2, stream, nghttp2_strerror(stream->id));
    timer_soon(http2->flush);
}

void http2_resume(Http2 *http2, Http2Stream *stream)
{
    if (!stream->is_open)
        return;
    nghttp2_session_resume_data(http2->session, stream->id);
    timer_soon(http2->flush);
}

void http2_close(Http2 *http2, Http2Stream *stream)
{
    if (!stream->is_open)
        return;
    forget_stream(http2, stream);
    nghttp2_submit_rst_stream(http2->session, NGHTTP2_FLAG_NONE, stream->id, NGHTTP2_CANCEL);
    timer_soon(http2->flush);
}

Http2 *http2_new(Loop *loop, const Destination *destination, Http2Reader reader)
{
    Http2 *http2 = g_new(Http2, 1);
    *http2 = (Http2){loop, destination, reader, .flush = timer_new(loop, flush, http2),
                     .doubt = timer_new(loop, on_silence, http2)};
    return http2;
}

Http2 *http2_over(Loop *loop, struct bufferevent *connection, Http2Reader reader, Timer *news)
{
    Http2 *http2 = http2_new(loop, NULL, reader);
    http2->news = news;
    http2->rest = timer_new(loop, on_rested, http2);
    http2->idle_since = loop_uptime();
    begin_session(http2);
    adopt(http2, connection);
    return http2;
}

void http2_free(Http2 *http2)
{
    http2_reset(http2, NULL);
    timer_free(http2->flush);
    timer_free(http2->doubt);
    timer_free(http2->rest);
    g_free(http2);
}
