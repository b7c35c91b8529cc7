/* The listener's limits, and peers that misbehave. */
#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <openssl/ssl.h>
#include <sys/resource.h>

#include "net/site.h"
#include "net/socket.h"

/* Speaks TLS, and whatever the test says within it. */
typedef struct {
    struct bufferevent *stream;
    bool is_connected, has_read, is_closed;
} Peer;

static void peer_on_read(G_GNUC_UNUSED struct bufferevent *stream, void *peer)
{
    ((Peer *)peer)->has_read = true;
}

static void peer_on_event(G_GNUC_UNUSED struct bufferevent *stream, short what, void *context)
{
    Peer *peer = context;
    *(what == BEV_EVENT_CONNECTED ? &peer->is_connected : &peer->is_closed) = true;
}

static void peer_start(Peer *peer, Site *site, int fd, int tls_version)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    SSL_CTX_set_security_level(context, 0);
    SSL_CTX_set_min_proto_version(context, tls_version);
    SSL_CTX_set_max_proto_version(context, tls_version);
    evutil_make_socket_nonblocking(fd);
    *peer = (Peer){bufferevent_openssl_socket_new(loop_base(site->loop), fd, SSL_new(context),
                                                  BUFFEREVENT_SSL_CONNECTING, BEV_OPT_CLOSE_ON_FREE)};
    SSL_CTX_free(context);
    bufferevent_setcb(peer->stream, peer_on_read, NULL, peer_on_event, peer);
    bufferevent_enable(peer->stream, EV_READ | EV_WRITE);
}

static void peer_say(Peer *peer, Site *site, const char *text)
{
    if (!peer->stream)
        peer_start(peer, site, socket_to(listener_port(site->listener)), TLS1_2_VERSION);
    bufferevent_write(peer->stream, text, strlen(text));
}

static void peer_clear(Peer *peer)
{
    g_clear_pointer(&peer->stream, bufferevent_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Peer, peer_clear)

/* All that the listener says to text, until it closes. */
static char *talk(Site *site, const char *text)
{
    g_auto(Peer) peer = {0};
    peer_say(&peer, site, text);
    await(site, &peer.is_closed);
    struct evbuffer *input = bufferevent_get_input(peer.stream);
    evbuffer_add(input, "", 1);
    return g_strdup((char *)evbuffer_pullup(input, -1));
}

TEST(refuses_what_is_too_large_or_malformed)
{
    g_auto(Site) site = {0};
    g_auto(Heard) heard = {0};
    site_open(&site, (ListenerOptions){.largest_body = 1000});
    g_autofree char *large = g_strnfill(2 << 20, 'x');
    fetch(&site, &heard, (HttpRequest){"POST", "/echo", .body = {large, 1000}});
    assert_int_equal(heard.status, 201);
    fetch(&site, &heard, (HttpRequest){"POST", "/echo", .body = bytes_of_text(large)});
    assert_int_equal(heard.status, 413);
    large[70000] = '\0';
    fetch(&site, &heard, (HttpRequest){"GET", "/echo", {&(Header){"X-Note", large}, 1}});
    assert_true(heard.status == 400 || *heard.failure);
    g_autofree char *answer = talk(&site, "nonsense\r\n\r\n");
    expect_within(answer, " 400 ");
    assert_int_equal(site.n_requests, 1);
}

TEST(cuts_off_an_endless_chunk_size_and_a_flood_behind_a_stream)
{
    static const char *const heads[] = {"POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n",
                                        "GET /stream HTTP/1.1\r\n\r\n"};
    g_auto(Site) site = {0};
    site_open(&site, (ListenerOptions){.largest_body = 1000, .patience = 3600 * INSTANT_SECOND});
    g_autofree char *flood = g_strnfill(1 << 20, '0');
    for (size_t i = 0; i < G_N_ELEMENTS(heads); i++) {
        g_autofree char *text = g_strconcat(heads[i], flood, NULL);
        g_free(talk(&site, text));
    }
    expect_alive(&site);
}

TEST(answers_pipelined_requests_and_sends_no_body_for_head)
{
    g_auto(Site) site = {0};
    site_listen(&site, (ListenerOptions){0});
    g_autofree char *answer =
        talk(&site, "HEAD /echo HTTP/1.1\r\n\r\n"
                    "PUT /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n"
                    "1\r\na\r\n2\r\nbc\r\n0\r\n\r\n");
    expect_within(answer, "Content-Length: 12\r\n");
    expect_within(answer, "\r\n\r\nHTTP/1.1 201");
    assert_true(g_str_has_suffix(answer, "\r\n\r\nPUT /echo: abc"));
}

TEST(needs_tls_1_2)
{
    g_auto(Site) site = {0};
    site_open(&site, (ListenerOptions){0});
    g_auto(Peer) old = {0};
    peer_start(&old, &site, socket_to(listener_port(site.listener)), TLS1_1_VERSION);
    await(&site, &old.is_closed);
    assert_false(old.is_connected);

    const char *plain = "GET /echo HTTP/1.1\r\n\r\n";
    int fd = socket_to(listener_port(site.listener));
    assert_int_equal(write(fd, plain, strlen(plain)), strlen(plain));
    expect_alive(&site);
    close(fd);
    assert_int_equal(site.n_requests, 1);
}

typedef struct {
    Peer peer;
    Timer *timer;
} Dripper;

static void drip(void *context)
{
    Dripper *dripper = context;
    bufferevent_write(dripper->peer.stream, "a", 1);
    timer_start(dripper->timer, INSTANT_SECOND / 20);
}

TEST(closes_on_slow_and_idle_peers_but_not_on_a_quiet_stream)
{
    g_auto(Site) site = {0};
    g_auto(Heard) heard = {0};
    site_open(&site, (ListenerOptions){.patience = INSTANT_SECOND / 4});
    /* On a loaded machine the patience can run out before a request is in. */
    while (!site.held) {
        g_autoptr(Timer) turn = timer_new(site.loop, set_true, &site.is_holding);
        if (!heard.body || heard.has_ended)
            start(&site, &heard, (HttpRequest){"GET", "/stream"});
        timer_start(turn, INSTANT_SECOND);
        await(&site, &site.is_holding);
    }
    Dripper dripper = {.timer = timer_new(site.loop, drip, &dripper)};
    peer_say(&dripper.peer, &site, "GET /echo HTTP/1.1\r\nX-Note: ");
    drip(&dripper);
    await(&site, &dripper.peer.is_closed);
    timer_free(dripper.timer);
    peer_clear(&dripper.peer);
    g_free(talk(&site, "GET /echo HTTP/1.1\r\n\r\n"));
    assert_false(site.is_gone);
    assert_false(heard.has_ended);
}

TEST(more_connections_wait_until_one_closes)
{
    g_auto(Site) site = {0};
    site_listen(&site, (ListenerOptions){.most_connections = 2, .patience = 3600 * INSTANT_SECOND});
    Peer peers[3] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(peers); i++)
        peer_say(&peers[i], &site, "GET /echo HTTP/1.1\r\n\r\n");
    for (int round = 0; round < 20; round++) {
        await(&site, &peers[round % 2].has_read);
        peer_say(&peers[round % 2], &site, "GET /echo HTTP/1.1\r\n\r\n");
    }
    assert_false(peers[2].is_connected);
    peer_clear(&peers[0]);
    await(&site, &peers[2].has_read);
    peer_clear(&peers[1]);
    peer_clear(&peers[2]);
}

TEST(a_newcomer_takes_the_place_of_an_idle_connection_and_not_of_a_stream)
{
    g_auto(Site) site = {0};
    g_auto(Peer) streaming = {0}, idle = {0};
    /* Left alone, the idle one would outlast the wait for the newcomer. */
    site_open(&site, (ListenerOptions){.most_connections = 2, .patience = 40 * INSTANT_SECOND});
    peer_say(&streaming, &site, "GET /stream HTTP/1.1\r\n\r\n");
    await(&site, &streaming.has_read);
    peer_say(&idle, &site, "GET /echo HTTP/1.1\r\n\r\n");
    await(&site, &idle.has_read);
    expect_alive(&site);
    await(&site, &idle.is_closed);
    assert_false(site.is_gone);
}

TEST(bounds_the_large_requests_that_arrive_at_once)
{
    enum { BODY = 256 * 1024, TOO_MANY = 2 * 32 + 1 };
    g_auto(Site) site = {0};
    g_auto(Heard) heard = {0};
    site_open(&site, (ListenerOptions){.largest_body = BODY, .patience = 3600 * INSTANT_SECOND});
    g_autofree char *body = g_strnfill(BODY - 1, 'x');
    g_autofree char *unfinished = g_strdup_printf("PUT /echo HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s", BODY, body);
    Peer peers[TOO_MANY] = {0};
    for (size_t i = 0; i < TOO_MANY; i++)
        peer_say(&peers[i], &site, unfinished);
    for (size_t i = 0; !peers[i].is_closed; i = (i + 1) % TOO_MANY)
        expect_alive(&site);
    for (size_t i = 0; i < TOO_MANY; i++)
        peer_clear(&peers[i]);
    /* Their room is given back, and so is that of each finished request. */
    for (int n_served = 0; n_served < TOO_MANY; n_served += heard.status == 201)
        fetch(&site, &heard, (HttpRequest){"PUT", "/echo", .body = bytes_of_text(body)});
}

TEST(accepts_again_after_running_out_of_descriptors)
{
    g_auto(Site) site = {0};
    g_auto(Peer) peer = {0};
    site_listen(&site, (ListenerOptions){0});
    peer_say(&peer, &site, "GET /echo HTTP/1.1\r\n\r\n");
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max});
    event_base_loop(loop_base(site.loop), EVLOOP_ONCE);
    setrlimit(RLIMIT_NOFILE, &usual);
    await(&site, &peer.has_read);
}

TEST(survives_a_peer_that_leaves_after_any_byte)
{
    const char *request = "PUT /echo HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}GET /stream HTTP/1.1\r\n\r\n";
    g_auto(Site) site = {0};
    site_open(&site, (ListenerOptions){.most_connections = 2});
    for (size_t length = 0; length <= strlen(request); length++) {
        g_auto(Peer) peer = {0};
        g_autofree char *part = g_strndup(request, length);
        peer_say(&peer, &site, part);
        await(&site, &peer.is_connected);
        expect_alive(&site);
    }
}

TEST(stopping_ends_streams_and_leaves_other_exchanges_valid)
{
    g_auto(Site) site = {0};
    g_auto(Heard) held = {0}, streamed = {0};
    site_open(&site, (ListenerOptions){0});
    start(&site, &held, (HttpRequest){"POST", "/hold"});
    await(&site, &site.is_holding);
    Exchange *unanswered = site.held;
    assert_string_equal(unanswered->peer, "127.0.0.1");
    start(&site, &streamed, (HttpRequest){"GET", "/stream"});
    await(&site, &streamed.has_head);
    g_clear_pointer(&site.listener, listener_free);
    assert_true(site.is_gone);
    await(&site, &held.has_ended);
    await(&site, &streamed.has_ended);
    assert_true(*held.failure && *streamed.failure);
    exchange_reply(unanswered, 200, "text/plain", bytes_of_text("too late"));
}

TEST(believes_only_client_certificates_of_its_authority)
{
    g_auto(Arena) arena = {0};
    const KeyPair *authority = &keys()->authority;
    KeyPair expired = issue(&arena, (CertificateRequest){USE_CLIENT, "late", .expires = loop_now() - 1}, authority);
    const KeyPair *unbelieved[] = {&keys()->stranger, &keys()->serving, &expired, &(KeyPair){0}};
    g_auto(Site) site = {0};
    site_open(&site, (ListenerOptions){0});
    for (size_t i = 0; i < G_N_ELEMENTS(unbelieved); i++) {
        site.transport->identify(site.transport, keys()->client.certificate, keys()->client.key);
        expect_echo(&site, (HttpRequest){"GET", "/echo"}, "GET /echo by admin in one in two: ");
        site.transport->identify(site.transport, unbelieved[i]->certificate, unbelieved[i]->key);
        expect_echo(&site, (HttpRequest){"GET", "/echo"}, "GET /echo: ");
    }
    assert_false(listener_rekey(site.listener, &keys()->serving, "nonsense", NULL));
    assert_true(listener_rekey(site.listener, &keys()->serving, keys()->other_authority.certificate, NULL));
    site.transport->reset(site.transport);
    site.transport->identify(site.transport, keys()->stranger.certificate, keys()->stranger.key);
    expect_echo(&site, (HttpRequest){"GET", "/echo"}, "GET /echo by admin in one in two: ");
}

TEST(says_why_it_cannot_listen)
{
    g_auto(Site) site = {0};
    site_listen(&site, (ListenerOptions){0});
    const KeyPair good = keys()->serving;
    const struct {
        ListenerOptions options;
        const char *error;
    } cases[] = {
        {{"127.0.0.1", listener_port(site.listener), good}, "Address already in use"},
        {{"here", 0, good}, "it is not an IP address"},
        {{"127.0.0.1", 0, {"", good.key}}, "the serving certificate holds no PEM certificate"},
        {{"127.0.0.1", 0, {good.certificate, "x"}}, "the serving key is not"},
        {{"127.0.0.1", 0, {good.certificate, keys()->client.key}}, "cannot serve with this certificate and key"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(listener_new(site.loop, &cases[i].options, &error));
        expect_within(error->message, cases[i].error);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refuses_what_is_too_large_or_malformed),
        cmocka_unit_test(cuts_off_an_endless_chunk_size_and_a_flood_behind_a_stream),
        cmocka_unit_test(answers_pipelined_requests_and_sends_no_body_for_head),
        cmocka_unit_test(needs_tls_1_2),
        cmocka_unit_test(closes_on_slow_and_idle_peers_but_not_on_a_quiet_stream),
        cmocka_unit_test(more_connections_wait_until_one_closes),
        cmocka_unit_test(a_newcomer_takes_the_place_of_an_idle_connection_and_not_of_a_stream),
        cmocka_unit_test(bounds_the_large_requests_that_arrive_at_once),
        cmocka_unit_test(accepts_again_after_running_out_of_descriptors),
        cmocka_unit_test(survives_a_peer_that_leaves_after_any_byte),
        cmocka_unit_test(stopping_ends_streams_and_leaves_other_exchanges_valid),
        cmocka_unit_test(believes_only_client_certificates_of_its_authority),
        cmocka_unit_test(says_why_it_cannot_listen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
