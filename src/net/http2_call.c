#include "net/http2_call.h"

#include <stdlib.h>

enum { LARGEST_HEAD = 256 * 1024 };

struct Http2Call {
    Http2Stream stream;
    Http2 *http2; /* It may be gone once the stream is not open. */
    Receiver receiver;
    Timer *delivery;
    int status;
    Headers headers;
    size_t head_size;
    const char *failure;
    bool has_head, told_head;
    bool is_telling, is_freed; /* What the receiver was given must outlast its call. */
    Arena arena;
};

static void on_header(Http2Stream *stream, const char *name, const char *value)
{
    Http2Call *call = (Http2Call *)stream;
    if (call->has_head)
        return;
    call->head_size += sizeof(Header) + strlen(name) + strlen(value);
    if (call->head_size > LARGEST_HEAD) {
        call->failure = "the server's response headers are too large";
    } else if (g_str_equal(name, ":status")) {
        call->status = (int)strtol(value, NULL, 10);
        call->headers = (Headers){0}; /* Of an interim answer. */
    } else {
        headers_add(&call->arena, &call->headers, name, value);
    }
}

static void on_data(Http2Stream *stream)
{
    Http2Call *call = (Http2Call *)stream;
    call->has_head = call->status >= 200 && !call->failure;
    timer_soon(call->delivery);
}

static void on_end(Http2Stream *stream, const char *failure)
{
    Http2Call *call = (Http2Call *)stream;
    if (failure)
        call->failure = arena_strdup(&call->arena, failure);
    timer_soon(call->delivery);
}

const Http2Reader http2_call_reader = {on_header, on_data, on_end};

static void tell_what_came(Http2Call *call)
{
    const Receiver *receiver = &call->receiver;
    struct evbuffer *in = call->stream.in;
    if (!call->told_head) {
        call->told_head = true;
        receiver->on_head(receiver->context, call->status, call->headers);
    }
    for (struct evbuffer_iovec piece; !call->is_freed && evbuffer_get_length(in); evbuffer_drain(in, piece.iov_len)) {
        evbuffer_peek(in, -1, NULL, &piece, 1);
        receiver->on_data(receiver->context, (Bytes){piece.iov_base, piece.iov_len});
    }
}

static void deliver(void *context)
{
    Http2Call *call = context;
    call->is_telling = true;
    if (call->has_head)
        tell_what_came(call);
    if (!call->is_freed && (call->failure || !call->stream.is_open)) {
        http2_close(call->http2, &call->stream);
        timer_stop(call->delivery);
        call->receiver.on_end(call->receiver.context, call->failure);
    }
    call->is_telling = false;
    if (call->is_freed)
        http2_call_free(call);
}

static Headers spell_head(Arena *arena, const HttpRequest *request)
{
    Headers head = {0};
    span_append(arena, head, (Header){":method", request->method});
    span_append(arena, head, (Header){":scheme", "https"});
    span_append(arena, head, (Header){":authority", headers_get(request->headers, "Host")});
    span_append(arena, head, (Header){":path", request->target});
    SPAN_EACH (header, request->headers) {
        if (g_ascii_strcasecmp(header->name, "Host") != 0)
            span_append(arena, head, *header);
    }
    if (request->body.size)
        span_append(arena, head, (Header){"content-length", arena_printf(arena, "%zu", request->body.size)});
    return head;
}

Http2Call *http2_call_new(Loop *loop, Http2 *http2, const HttpRequest *request, Receiver receiver)
{
    Http2Call *call = g_new(Http2Call, 1);
    *call = (Http2Call){
        {evbuffer_new(), evbuffer_new(), .has_sent_all = true}, http2, receiver, timer_new(loop, deliver, call)};
    if (request->body.size)
        evbuffer_add(call->stream.out, request->body.data, request->body.size);
    http2_open(http2, &call->stream, spell_head(&call->arena, request));
    return call;
}

void http2_call_free(Http2Call *call)
{
    if (!call)
        return;
    http2_close(call->http2, &call->stream);
    call->is_freed = true;
    if (call->is_telling)
        return;
    evbuffer_free(call->stream.in);
    evbuffer_free(call->stream.out);
    timer_free(call->delivery);
    arena_clear(&call->arena);
    g_free(call);
}

bool http2_call_was_sent(const Http2Call *call)
{
    return call->stream.was_sent;
}

void http2_call_doubt(const Http2Call *call)
{
    if (call->stream.is_open)
        http2_doubt(call->http2, TRANSPORT_DEAD_SILENCE);
}
