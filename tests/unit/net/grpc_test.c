/* net/dial and net/grpc, against a peer that sends the frames of HTTP/2 that a test gives it. */
#include "socket.h"

#include "net/certificate.h"
#include "net/grpc.h"

enum { DATA = 0, HEADERS = 1, RST_STREAM = 3, SETTINGS = 4, END_STREAM = 1, END_HEADERS = 4, REFUSED_STREAM = 7 };

/* A message with one text, declared as protoc-c would. */
typedef struct {
    ProtobufCMessage base;
    const char *text;
} Note;

static const ProtobufCMessageDescriptor note_type = {
    .magic = PROTOBUF_C__MESSAGE_DESCRIPTOR_MAGIC,
    .sizeof_message = sizeof(Note),
    .n_fields = 1,
    .fields = (const ProtobufCFieldDescriptor[]){{"text", 1, PROTOBUF_C_LABEL_NONE, PROTOBUF_C_TYPE_STRING,
                                                  .offset = offsetof(Note, text)}},
    .n_field_ranges = 1,
    .field_ranges = (const ProtobufCIntRange[]){{1, 0}, {0, 1}},
};

typedef struct {
    Loop *loop;
    int listening, peer;
    Destination destination;
    GrpcChannel *channel;
    GString *heard;
    bool has_heard;
    Arena arena;
} Bench;

static int set_up(void **state)
{
    Bench *bench = *state = g_new(Bench, 1);
    *bench = (Bench){loop_new(), .peer = -1, .destination = {"127.0.0.1"}, .heard = g_string_new(NULL)};
    bench->listening = socket_bound(&bench->destination.port);
    bench->channel = grpc_channel_new(bench->loop, &bench->destination, (Headers){0});
    return 0;
}

static int tear_down(void **state)
{
    g_autofree Bench *bench = *state;
    grpc_channel_free(bench->channel);
    close(bench->listening);
    if (bench->peer >= 0)
        close(bench->peer);
    loop_free(bench->loop);
    g_string_free(bench->heard, true);
    arena_clear(&bench->arena);
    return 0;
}

static void hear(Bench *bench, const char *words)
{
    g_string_append_printf(bench->heard, "%s%s", bench->heard->len ? " | " : "", words);
    bench->has_heard = true;
}

static void expect_heard(Bench *bench, const char *pattern)
{
    bench->has_heard = false;
    loop_run(bench->loop, &bench->has_heard);
    if (!g_pattern_match_simple(pattern, bench->heard->str))
        fail_msg("%s", bench->heard->str);
    g_string_truncate(bench->heard, 0);
}

static void on_end(void *context, const GrpcResult *result)
{
    Bench *bench = context;
    const char *outcome = result->answer ? ((const Note *)result->answer)->text : grpc_describe(&bench->arena, result);
    hear(bench, arena_printf(&bench->arena, "%s%s", result->was_sent ? "" : "unsent: ", outcome));
}

static void on_note(void *bench, const void *note)
{
    hear(bench, ((const Note *)note)->text);
}

static void raise_flag(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, void *flag)
{
    *(bool *)flag = true;
}

static void await_input(Bench *bench, int fd)
{
    bool is_readable = false;
    event_base_once(loop_base(bench->loop), fd, EV_READ, raise_flag, &is_readable, NULL);
    loop_run(bench->loop, &is_readable);
}

static void await_text(Bench *bench, const char *text)
{
    g_autoptr(GString) all = g_string_new(NULL);
    while (!memmem(all->str, all->len, text, strlen(text))) {
        char piece[4096];
        await_input(bench, bench->peer);
        ssize_t size = read(bench->peer, piece, sizeof piece);
        assert_true(size > 0);
        g_string_append_len(all, piece, size);
    }
}

static void send_frame(const Bench *bench, int type, int flags, int stream, const char *payload, size_t size)
{
    const char head[] = {0, 0, (char)size, (char)type, (char)flags, 0, 0, 0, (char)stream};
    assert_int_equal(write(bench->peer, head, sizeof head), sizeof head);
    assert_int_equal(write(bench->peer, payload, size), size);
}

#define SEND(bench, type, flags, stream, literal) send_frame(bench, type, flags, stream, literal, sizeof(literal) - 1)
#define STATUS_200 "\x88"
#define GRPC_STATUS(digit) "\0\013grpc-status\1" digit

/* Returns once the peer has the request. */
static GrpcCall *call(Bench *bench, GrpcRequest request)
{
    listen(bench->listening, 1);
    request.method = "/notes.Notes/Take";
    request.request = &(Note){{&note_type}, "question"};
    request.answer = &note_type;
    GrpcCall *made = grpc_call(bench->channel, &request, on_end, bench);
    if (bench->peer < 0) {
        await_input(bench, bench->listening);
        bench->peer = accept(bench->listening, NULL, NULL);
        SEND(bench, SETTINGS, 0, 0, "");
    }
    await_text(bench, "question");
    return made;
}

static void answer(Bench *bench, int stream, const char *message, size_t size)
{
    call(bench, (GrpcRequest){0});
    SEND(bench, HEADERS, END_HEADERS, stream, STATUS_200);
    send_frame(bench, DATA, 0, stream, message, size);
    SEND(bench, HEADERS, END_HEADERS | END_STREAM, stream, GRPC_STATUS("0"));
}

TEST(calls_share_a_connection_whatever_their_answers)
{
    Bench *bench = *state;
    answer(bench, 1, "\0\0\0\0\4\n\2ok", 9);
    expect_heard(bench, "ok");
    answer(bench, 3, "\0\0\0\0\4\n\2o", 8);
    expect_heard(bench, "*Internal*cut short");
    answer(bench, 5, "\0\0\0\0\2\n\7", 7);
    expect_heard(bench, "*Internal*cannot be decoded");
    answer(bench, 7, "\0\x7f\0\0\0", 5);
    expect_heard(bench, "*Internal*too large");
    call(bench, (GrpcRequest){0});
    SEND(bench, HEADERS, END_HEADERS | END_STREAM, 9, STATUS_200 GRPC_STATUS("5") "\0\014grpc-message\011no%20note");
    expect_heard(bench, "rpc error: code = NotFound desc = no note");
    call(bench, (GrpcRequest){0});
    SEND(bench, HEADERS, END_HEADERS | END_STREAM, 11, STATUS_200);
    expect_heard(bench, "*Unknown*not one of gRPC");
}

TEST(a_stream_joins_pieces_and_sends_more)
{
    Bench *bench = *state;
    GrpcCall *stream = call(bench, (GrpcRequest){.on_answer = on_note});
    SEND(bench, HEADERS, END_HEADERS, 1, STATUS_200);
    SEND(bench, DATA, 0, 1, "\0\0\0\0\3\n\1x\0\0\0");
    expect_heard(bench, "x");
    grpc_send(stream, &(Note){{&note_type}, "another"});
    await_text(bench, "another");
    SEND(bench, DATA, 0, 1, "\0\3\n\1y\0\0\0\0\3\n\1z");
    expect_heard(bench, "y | z");
    grpc_channel_reset(bench->channel, "found dead");
    expect_heard(bench, "*Unavailable desc = found dead");
}

TEST(says_whether_a_failed_call_was_sent)
{
    Bench *bench = *state;
    GrpcRequest request = {"/notes.Notes/Take", &(Note){{&note_type}, "question"}, &note_type};
    grpc_call(bench->channel, &request, on_end, bench);
    expect_heard(bench, "unsent: *Unavailable desc = dial tcp 127.0.0.1:*: connect: connection refused");
    call(bench, (GrpcRequest){0});
    send_frame(bench, RST_STREAM, 0, 1, (const char[]){0, 0, 0, REFUSED_STREAM}, 4);
    expect_heard(bench, "unsent: *Unavailable*");
    call(bench, (GrpcRequest){0});
    close(bench->peer);
    bench->peer = -1;
    expect_heard(bench, "rpc error: code = Unavailable desc = error reading from server: *");
    answer(bench, 1, "\0\0\0\0\4\n\2ok", 9);
    expect_heard(bench, "ok");
}

TEST(a_cancelled_call_hears_no_more_and_a_silent_one_ends)
{
    Bench *bench = *state;
    grpc_cancel(call(bench, (GrpcRequest){0}));
    SEND(bench, HEADERS, END_HEADERS | END_STREAM, 1, STATUS_200 GRPC_STATUS("5"));
    GrpcRequest request = {"/notes.Notes/Take", &(Note){{&note_type}, ""}, &note_type, INSTANT_SECOND / 50};
    grpc_call(bench->channel, &request, on_end, bench);
    expect_heard(bench, "*rpc error: code = DeadlineExceeded desc = context deadline exceeded");
}

static void free_channel(void *context, G_GNUC_UNUSED const GrpcResult *result)
{
    Bench *bench = context;
    g_clear_pointer(&bench->channel, grpc_channel_free);
    hear(bench, "freed");
}

TEST(a_handler_may_free_the_channel)
{
    Bench *bench = *state;
    GrpcRequest request = {"/notes.Notes/Take", &(Note){{&note_type}, ""}, &note_type};
    grpc_call(bench->channel, &request, free_channel, bench);
    grpc_call(bench->channel, &request, on_end, bench);
    expect_heard(bench, "freed");
}

TEST(reads_destinations)
{
    static const char *const cases[][2] = {
        {"https://etcd.test", "etcd.test:443"},
        {"http://[::1]:2379", "[::1]:2379"},
        {"unix:///run/a", "localhost"},
        {"etcd.test:2379", NULL},
        {"http://:1", NULL},
        {"http://a:0", NULL},
        {"http://a:65536", NULL},
        {"unix://relative", NULL},
    };
    g_auto(Arena) arena = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Destination destination;
        bool needs_tls;
        assert_int_equal(destination_parse(&arena, cases[i][0], &destination, &needs_tls, NULL), cases[i][1] != NULL);
        assert_int_equal(needs_tls, i == 0);
        if (cases[i][1])
            assert_string_equal(destination_authority(&arena, &destination), cases[i][1]);
    }
}

static void on_dialed(void *bench, struct bufferevent *connection, const char *failure)
{
    hear(bench, failure ?: "connected");
    if (connection)
        bufferevent_free(connection);
}

static void expect_dial(Bench *bench, Destination destination, Duration timeout, const char *pattern)
{
    dial_start(bench->loop, &destination, timeout, on_dialed, bench);
    assert_string_equal(bench->heard->str, "");
    expect_heard(bench, pattern);
}

TEST(a_dial_names_what_went_wrong)
{
    const Duration ample = 180 * INSTANT_SECOND;
    Bench *bench = *state;
    expect_dial(bench, (Destination){"/no/such/socket"}, ample, "dial unix /no/such/socket: connect: no such file*");

    KeyPair authority, serving;
    CertificateRequest request = {USE_AUTHORITY, "ca", .expires = loop_now() + 2 * ample};
    assert_true(certificate_issue(&bench->arena, &request, NULL, &authority, NULL));
    request = (CertificateRequest){USE_SERVER, "peer", NULL, (const char *const[]){"127.0.0.1", NULL}, request.expires};
    assert_true(certificate_issue(&bench->arena, &request, &authority, &serving, NULL));
    g_autoptr(SSL_CTX) trusting = tls_client_new(&(TlsClientOptions){authority.certificate}, NULL);
    g_autoptr(SSL_CTX) doubting = tls_client_new(&(TlsClientOptions){0}, NULL);
    Listener *listener = listener_new(bench->loop, &(ListenerOptions){"127.0.0.1", .serving = serving}, NULL);
    int port = listener_port(listener);
    expect_dial(bench, (Destination){"127.0.0.1", port, trusting}, ample, "connected");
    expect_dial(bench, (Destination){"127.0.0.1", port, trusting, "other.test"}, ample, "*: tls: *: hostname mismatch");
    expect_dial(bench, (Destination){"127.0.0.1", port, doubting}, ample, "*: tls: *certificate*");
    listener_free(listener);

    listen(bench->listening, 4);
    Destination silent = {"127.0.0.1", bench->destination.port, trusting};
    dial_cancel(dial_start(bench->loop, &silent, 0, on_dialed, bench));
    expect_dial(bench, silent, INSTANT_SECOND / 50, "dial tcp 127.0.0.1:*: i/o timeout");
}

int main(void)
{
#define ON_BENCH(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        ON_BENCH(calls_share_a_connection_whatever_their_answers),
        ON_BENCH(a_stream_joins_pieces_and_sends_more),
        ON_BENCH(says_whether_a_failed_call_was_sent),
        ON_BENCH(a_cancelled_call_hears_no_more_and_a_silent_one_ends),
        ON_BENCH(a_handler_may_free_the_channel),
        cmocka_unit_test(reads_destinations),
        ON_BENCH(a_dial_names_what_went_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
