#include "net/grpc.h"

#include "net/http2.h"

enum {
    PREFIX_SIZE = 5, /* Before each message: a flag for compression, and its size. */
    LARGEST_ANSWER = 256 << 20,
    NO_CODE = -1,
};

static const char *const code_names[] = {
    "OK",       "Canceled",        "Unknown",          "InvalidArgument",   "DeadlineExceeded",
    "NotFound", "AlreadyExists",   "PermissionDenied", "ResourceExhausted", "FailedPrecondition",
    "Aborted",  "OutOfRange",      "Unimplemented",    "Internal",          "Unavailable",
    "DataLoss", "Unauthenticated",
};

struct GrpcChannel {
    Loop *loop;
    Destination destination;
    Headers headers;
    Http2 *http2;
    GQueue calls;
    GQueue due; /* Those with something for their handlers, which never run from within nghttp2. */
    Timer *delivery;
    bool *is_freed; /* While it delivers. */
    Arena arena;
};

struct GrpcCall {
    Http2Stream stream;
    GrpcChannel *channel;
    GList link, due; /* The latter is queued while its data is set. */
    GrpcRequest request;
    Timer *deadline;
    int code;
    char *message;
    GrpcHandler *on_end;
    void *context;
};

static void make_due(GrpcCall *call)
{
    if (!call->due.data) {
        call->due.data = call;
        g_queue_push_tail_link(&call->channel->due, &call->due);
    }
    timer_soon(call->channel->delivery);
}

static void set_status(GrpcCall *call, GrpcCode code, const char *message)
{
    call->code = code;
    g_free(call->message);
    call->message = g_strdup(message);
}

static void give_up(GrpcCall *call, GrpcCode code, const char *message)
{
    http2_close(call->channel->http2, &call->stream);
    evbuffer_drain(call->stream.in, SIZE_MAX);
    set_status(call, code, message);
    make_due(call);
}

static void on_header(Http2Stream *stream, const char *name, const char *value)
{
    GrpcCall *call = (GrpcCall *)stream;
    guint64 code = GRPC_UNKNOWN;
    if (g_str_equal(name, "grpc-status")) {
        g_ascii_string_to_unsigned(value, 10, 0, G_N_ELEMENTS(code_names) - 1, &code, NULL);
        call->code = (int)code;
    } else if (g_str_equal(name, "grpc-message")) {
        g_autofree char *unescaped = g_uri_unescape_string(value, NULL);
        g_free(call->message);
        call->message = g_utf8_make_valid(unescaped ?: value, -1);
    }
}

static void on_data(Http2Stream *stream)
{
    make_due((GrpcCall *)stream);
}

static void on_stream_end(Http2Stream *stream, const char *failure)
{
    GrpcCall *call = (GrpcCall *)stream;
    if (failure)
        set_status(call, GRPC_UNAVAILABLE, failure);
    else if (call->code == NO_CODE)
        set_status(call, GRPC_UNKNOWN, "the server's answer is not one of gRPC");
    make_due(call);
}

static void on_deadline(void *context)
{
    GrpcCall *call = context;
    if (call->stream.is_open)
        give_up(call, GRPC_DEADLINE_EXCEEDED, "context deadline exceeded");
}

/* NULL until one is whole, and after giving up on one that is not sound. */
static ProtobufCMessage *take_answer(GrpcCall *call)
{
    struct evbuffer *in = call->stream.in;
    uint8_t prefix[PREFIX_SIZE];
    if (evbuffer_copyout(in, prefix, PREFIX_SIZE) < PREFIX_SIZE)
        return NULL;
    size_t size = (size_t)prefix[1] << 24 | prefix[2] << 16 | prefix[3] << 8 | prefix[4];
    if (prefix[0] || size > call->request.largest_answer) {
        give_up(call, GRPC_INTERNAL, "the server's answer is compressed, or too large");
        return NULL;
    }
    if (evbuffer_get_length(in) < PREFIX_SIZE + size)
        return NULL;
    const uint8_t *data = evbuffer_pullup(in, (ssize_t)(PREFIX_SIZE + size));
    ProtobufCMessage *answer = protobuf_c_message_unpack(call->request.answer, NULL, size, data + PREFIX_SIZE);
    evbuffer_drain(in, PREFIX_SIZE + size);
    if (!answer)
        give_up(call, GRPC_INTERNAL, "the server's answer cannot be decoded");
    return answer;
}

static void conclude(GrpcCall *call)
{
    bool needs_answer = call->code == GRPC_OK && !call->request.on_answer;
    ProtobufCMessage *answer = needs_answer ? take_answer(call) : NULL;
    if (needs_answer && !answer && call->code == GRPC_OK)
        set_status(call, GRPC_INTERNAL, "the server's answer is cut short");
    g_autofree char *message = g_steal_pointer(&call->message);
    GrpcResult result = {call->code, message ?: "", answer, call->stream.was_sent};
    GrpcHandler *on_end = call->on_end;
    void *context = call->context;
    grpc_cancel(call);
    if (on_end)
        on_end(context, &result);
    protobuf_c_message_free_unpacked(answer, NULL);
}

/* Calls one handler at most, since that may cancel the call. */
static void advance(GrpcCall *call)
{
    ProtobufCMessage *answer = call->request.on_answer ? take_answer(call) : NULL;
    if (answer) {
        make_due(call);
        call->request.on_answer(call->context, answer);
        protobuf_c_message_free_unpacked(answer, NULL);
    } else if (!call->stream.is_open) {
        conclude(call);
    } else if (evbuffer_get_length(call->stream.in) > PREFIX_SIZE + call->request.largest_answer) {
        give_up(call, GRPC_RESOURCE_EXHAUSTED, "the server's answer is too large");
    }
}

static void deliver(void *context)
{
    GrpcChannel *channel = context;
    bool is_freed = false;
    channel->is_freed = &is_freed;
    for (GList *due; (due = g_queue_pop_head_link(&channel->due));) {
        advance(g_steal_pointer(&due->data));
        if (is_freed)
            return;
    }
    channel->is_freed = NULL;
}

void grpc_send(GrpcCall *stream, const void *request)
{
    size_t size = protobuf_c_message_get_packed_size(request);
    g_autofree uint8_t *framed = g_malloc0(PREFIX_SIZE + size);
    memcpy(framed + 1, &(uint32_t){g_htonl(size)}, sizeof(uint32_t));
    protobuf_c_message_pack(request, framed + PREFIX_SIZE);
    evbuffer_add(stream->stream.out, framed, PREFIX_SIZE + size);
    http2_resume(stream->channel->http2, &stream->stream);
}

static Headers request_headers(Arena *arena, const GrpcChannel *channel, const GrpcRequest *request)
{
    Headers headers = {0};
    headers_add(arena, &headers, ":method", "POST");
    headers_add(arena, &headers, ":scheme", channel->destination.tls ? "https" : "http");
    headers_add(arena, &headers, ":path", request->method);
    headers_add(arena, &headers, ":authority", destination_authority(arena, &channel->destination));
    headers_add(arena, &headers, "content-type", "application/grpc");
    headers_add(arena, &headers, "te", "trailers");
    if (request->timeout) {
        /* The header has room for eight digits. The server waits a little longer, so that the timer here decides. */
        int64_t seconds = MIN(request->timeout / INSTANT_SECOND + 1, 99999999);
        headers_add(arena, &headers, "grpc-timeout", arena_printf(arena, "%" G_GINT64_FORMAT "S", seconds));
    }
    SPAN_EACH (header, channel->headers)
        span_append(arena, headers, *header);
    return headers;
}

GrpcCall *grpc_call(GrpcChannel *channel, const GrpcRequest *request, GrpcHandler *on_end, void *context)
{
    GrpcCall *call = g_new(GrpcCall, 1);
    *call = (GrpcCall){
        .stream = {evbuffer_new(), evbuffer_new(), .has_sent_all = !request->on_answer},
        .channel = channel,
        .link = {call},
        .request = {.answer = request->answer,
                    .on_answer = request->on_answer,
                    .largest_answer = request->largest_answer ?: LARGEST_ANSWER},
        .code = NO_CODE,
        .on_end = on_end,
        .context = context,
    };
    g_queue_push_tail_link(&channel->calls, &call->link);
    if (request->timeout) {
        call->deadline = timer_new(channel->loop, on_deadline, call);
        timer_start(call->deadline, request->timeout);
    }
    grpc_send(call, request->request);
    g_auto(Arena) arena = {0};
    http2_open(channel->http2, &call->stream, request_headers(&arena, channel, request));
    return call;
}

void grpc_cancel(GrpcCall *call)
{
    if (!call)
        return;
    GrpcChannel *channel = call->channel;
    http2_close(channel->http2, &call->stream);
    g_queue_unlink(&channel->calls, &call->link);
    if (call->due.data)
        g_queue_unlink(&channel->due, &call->due);
    evbuffer_free(call->stream.in);
    evbuffer_free(call->stream.out);
    timer_free(call->deadline);
    g_free(call->message);
    g_free(call);
}

GrpcChannel *grpc_channel_new(Loop *loop, const Destination *destination, Headers headers)
{
    GrpcChannel *channel = g_new(GrpcChannel, 1);
    *channel = (GrpcChannel){loop};
    channel->destination = destination_copy(&channel->arena, destination);
    SPAN_EACH (header, headers)
        headers_add(&channel->arena, &channel->headers, header->name, header->value);
    channel->http2 = http2_new(loop, &channel->destination, (Http2Reader){on_header, on_data, on_stream_end});
    channel->delivery = timer_new(loop, deliver, channel);
    return channel;
}

void grpc_channel_free(GrpcChannel *channel)
{
    if (!channel)
        return;
    if (channel->is_freed)
        *channel->is_freed = true;
    for (GrpcCall *call; (call = g_queue_peek_head(&channel->calls));)
        grpc_cancel(call);
    http2_free(channel->http2);
    timer_free(channel->delivery);
    SSL_CTX_free(channel->destination.tls);
    arena_clear(&channel->arena);
    g_free(channel);
}

void grpc_channel_reset(GrpcChannel *channel, const char *why)
{
    http2_reset(channel->http2, why);
}

bool grpc_channel_is_ready(const GrpcChannel *channel)
{
    return http2_is_ready(channel->http2);
}

const char *grpc_describe(Arena *arena, const GrpcResult *result)
{
    return arena_printf(arena, "rpc error: code = %s desc = %s", code_names[result->code], result->message);
}
