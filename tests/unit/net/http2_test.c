/* The transport over HTTP/2, against a server whose streams the test answers. */
#include <event2/bufferevent_ssl.h>
#include <event2/listener.h>
#include <nghttp2/nghttp2.h>

#include "net/dial.h"
#include "net/middleman.h"
#include "net/site.h"
#include "net/socket.h"

enum { MOST_STREAMS = 12, MOST_GUESTS = 8 };

typedef struct Host Host;

typedef struct {
    Host *host;
    struct bufferevent *connection; /* NULL once it is closed. */
    nghttp2_session *session;
} Guest;

typedef struct {
    Guest *guest;
    int32_t id;
} Asked;

struct Host {
    Site site;
    SSL_CTX *tls;
    struct evconnlistener *socket;
    int port;
    Guest guests[MOST_GUESTS];
    Asked asked[4 * MOST_STREAMS];
    size_t n_guests, n_asked, n_taken;
    bool was_asked, was_left;
};

static void speak(const Guest *guest)
{
    const uint8_t *data = NULL;
    for (ssize_t size; (size = nghttp2_session_mem_send(guest->session, &data)) > 0;)
        bufferevent_write(guest->connection, data, size);
}

static int on_frame(G_GNUC_UNUSED nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    Guest *guest = context;
    if (frame->hd.stream_id && frame->hd.flags & NGHTTP2_FLAG_END_STREAM) {
        guest->host->asked[guest->host->n_asked++] = (Asked){guest, frame->hd.stream_id};
        guest->host->was_asked = true;
    }
    return 0;
}

static void on_readable(struct bufferevent *connection, void *context)
{
    const Guest *guest = context;
    uint8_t data[4096];
    for (size_t size; (size = bufferevent_read(connection, data, sizeof data));)
        assert_int_equal(nghttp2_session_mem_recv(guest->session, data, size), size);
    speak(guest);
}

static void on_event(G_GNUC_UNUSED struct bufferevent *connection, short events, void *context)
{
    Guest *guest = context;
    if (events & BEV_EVENT_CONNECTED)
        return;
    g_clear_pointer(&guest->connection, bufferevent_free);
    guest->host->was_left = true;
}

static void on_accept(struct evconnlistener *socket, int fd, G_GNUC_UNUSED struct sockaddr *address,
                      G_GNUC_UNUSED int size, void *context)
{
    Host *host = context;
    assert_true(host->n_guests < MOST_GUESTS);
    Guest *guest = &host->guests[host->n_guests++];
    *guest = (Guest){host, bufferevent_openssl_socket_new(evconnlistener_get_base(socket), fd, SSL_new(host->tls),
                                                          BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE)};
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_server_new(&guest->session, callbacks, guest);
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_submit_settings(guest->session, 0,
                            &(nghttp2_settings_entry){NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MOST_STREAMS}, 1);
    bufferevent_setcb(guest->connection, on_readable, NULL, on_event, guest);
    bufferevent_enable(guest->connection, EV_READ);
}

static int choose_http2(G_GNUC_UNUSED SSL *session, const unsigned char **chosen, unsigned char *size,
                        const unsigned char *offered, G_GNUC_UNUSED unsigned n, G_GNUC_UNUSED void *context)
{
    *size = offered[0];
    *chosen = offered + 1;
    return SSL_TLSEXT_ERR_OK;
}

static int host_open(void **state)
{
    Host *host = *state = g_new0(Host, 1);
    site_listen(&host->site, (ListenerOptions){0});
    host->tls = tls_context_new(&keys()->serving, NULL, &(TlsPolicy){0}, NULL);
    SSL_CTX_set_alpn_select_cb(host->tls, choose_http2, NULL);
    int fd = socket_bound(&host->port);
    evutil_make_socket_nonblocking(fd);
    host->socket = evconnlistener_new(loop_base(host->site.loop), on_accept, host, LEV_OPT_CLOSE_ON_FREE, 16, fd);
    g_autofree char *server = g_strdup_printf("https://127.0.0.1:%d", host->port);
    site_connect(&host->site, (Endpoint){server, keys()->authority.certificate});
    return 0;
}

static int host_close(void **state)
{
    Host *host = *state;
    for (size_t i = 0; i < host->n_guests; i++) {
        g_clear_pointer(&host->guests[i].connection, bufferevent_free);
        nghttp2_session_del(host->guests[i].session);
    }
    evconnlistener_free(host->socket);
    SSL_CTX_free(host->tls);
    site_clear(&host->site);
    g_free(host);
    return 0;
}

static Asked next_asked(Host *host)
{
    while (host->n_taken == host->n_asked)
        await(&host->site, &host->was_asked);
    return host->asked[host->n_taken++];
}

static Asked post(Host *host, Heard *heard)
{
    start(&host->site, heard, (HttpRequest){"POST", "/", .body = bytes_of_text("{}")});
    return next_asked(host);
}

static void answer(Host *host, Asked asked, Heard *heard)
{
    nghttp2_nv status = {(uint8_t *)":status", (uint8_t *)"201", strlen(":status"), strlen("201")};
    nghttp2_submit_response(asked.guest->session, asked.id, &status, 1, NULL);
    speak(asked.guest);
    await(&host->site, &heard->has_ended);
    assert_string_equal(heard->failure, "");
    assert_int_equal(heard->status, 201);
    heard_clear(heard);
}

static void reset(Asked asked, uint32_t code)
{
    nghttp2_submit_rst_stream(asked.guest->session, 0, asked.id, code);
    speak(asked.guest);
}

TEST(requests_share_a_connection_until_it_is_full)
{
    Host *host = *state;
    Heard heard[MOST_STREAMS + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(heard); i++)
        start(&host->site, &heard[i], (HttpRequest){"GET", "/"});
    for (size_t i = 0; i < G_N_ELEMENTS(heard); i++)
        next_asked(host);
    assert_int_equal(host->n_guests, 2);
    for (size_t i = 0; i < G_N_ELEMENTS(heard); i++) {
        Asked asked = host->asked[i];
        answer(host, asked, &heard[asked.guest == host->guests ? asked.id / 2 : MOST_STREAMS]);
    }
}

TEST(a_server_that_goes_away_ends_what_it_took_and_the_rest_goes_elsewhere)
{
    Host *host = *state;
    Heard taken = {0}, unread = {0};
    Asked first = post(host, &taken);
    post(host, &unread);
    nghttp2_submit_goaway(first.guest->session, 0, first.id, NGHTTP2_NO_ERROR, NULL, 0);
    speak(first.guest);
    Asked again = next_asked(host);
    assert_ptr_not_equal(again.guest, first.guest);
    answer(host, again, &unread);
    answer(host, first, &taken);
    await(&host->site, &host->was_left);
    assert_null(first.guest->connection);
}

TEST(a_write_is_repeated_only_if_it_was_refused_and_not_for_ever)
{
    Host *host = *state;
    g_auto(Heard) heard = {0};
    reset(post(host, &heard), NGHTTP2_REFUSED_STREAM);
    for (int i = 0; i < 4; i++)
        reset(next_asked(host), NGHTTP2_REFUSED_STREAM);
    await(&host->site, &heard.has_ended);
    expect_within(heard.failure, "REFUSED_STREAM");
    reset(post(host, &heard), NGHTTP2_INTERNAL_ERROR);
    await(&host->site, &heard.has_ended);
    expect_within(heard.failure, "INTERNAL_ERROR");
    Guest *guest = post(host, &heard).guest;
    g_clear_pointer(&guest->connection, bufferevent_free);
    await(&host->site, &heard.has_ended);
    expect_within(heard.failure, "broke");
    answer(host, post(host, &heard), &heard);
    assert_int_equal(host->n_asked, 8);
}

TEST(a_new_identity_lets_streams_end_and_a_reset_does_not)
{
    Host *host = *state;
    Transport *transport = host->site.transport;
    g_auto(Heard) old = {0}, new = {0};
    Asked before = post(host, &old);
    transport->identify(transport, keys()->client.certificate, keys()->client.key);
    assert_ptr_not_equal(post(host, &new).guest, before.guest);
    answer(host, before, &old);
    await(&host->site, &host->was_left);
    transport->reset(transport);
    await(&host->site, &new.has_ended);
    assert_string_equal(new.failure, "the connection stopped answering");
    await(&host->site, &host->was_left);
    answer(host, post(host, &new), &new);
    assert_int_equal(host->n_guests, 3);
}

TEST(a_request_takes_the_room_that_another_leaves_while_a_dial_hangs)
{
    Host *host = *state;
    Heard heard[MOST_STREAMS] = {0};
    g_auto(Heard) late = {0};
    for (size_t i = 0; i < MOST_STREAMS; i++)
        post(host, &heard[i]);
    evconnlistener_disable(host->socket);
    start(&host->site, &late, (HttpRequest){"GET", "/"});
    answer(host, host->asked[0], &heard[0]);
    answer(host, next_asked(host), &late);
    for (size_t i = 1; i < MOST_STREAMS; i++)
        answer(host, host->asked[i], &heard[i]);
}

static void time_out(Host *host)
{
    g_auto(Heard) heard = {0};
    Transport *transport = host->site.transport;
    transport->send(transport, &(HttpRequest){"GET", "/"}, INSTANT_SECOND / 100, receiver_for(&heard));
    await(&host->site, &heard.has_ended);
    expect_within(heard.failure, "timed out");
}

TEST(a_timeout_ends_a_frozen_connection_and_spares_a_slow_one)
{
    Host *host = *state;
    Transport *transport = host->site.transport;
    g_auto(Heard) slow = {0}, frozen = {0};
    Asked first = post(host, &slow);
    time_out(host);
    transport->identify(transport, keys()->client.certificate, keys()->client.key);
    start(&host->site, &frozen, (HttpRequest){"GET", "/"});
    while (next_asked(host).guest == first.guest)
        continue;
    bufferevent_disable(host->guests[1].connection, EV_READ);
    time_out(host);
    await(&host->site, &frozen.has_ended);
    expect_within(frozen.failure, "the server does not answer a ping");
    answer(host, first, &slow);
    answer(host, post(host, &frozen), &frozen);
}

static ssize_t read_filler(G_GNUC_UNUSED nghttp2_session *session, G_GNUC_UNUSED int32_t id, uint8_t *buffer,
                           size_t room, uint32_t *flags, nghttp2_data_source *source, G_GNUC_UNUSED void *context)
{
    size_t *left = source->ptr, size = MIN(room, *left);
    memset(buffer, 'x', size);
    *left -= size;
    *flags |= *left ? 0 : NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)size;
}

/* The request is larger than the server's window. */
static void trade_large_bodies(Host *host, size_t size)
{
    g_auto(Heard) heard = {0};
    g_autofree char *body = g_strnfill(100000, 'x');
    start(&host->site, &heard, (HttpRequest){"PUT", "/", .body = bytes_of_text(body)});
    Asked asked = next_asked(host);
    size_t left = size;
    nghttp2_nv status = {(uint8_t *)":status", (uint8_t *)"200", strlen(":status"), strlen("200")};
    nghttp2_submit_response(asked.guest->session, asked.id, &status, 1,
                            &(nghttp2_data_provider){{.ptr = &left}, read_filler});
    speak(asked.guest);
    await(&host->site, &heard.has_ended);
    assert_string_equal(heard.failure, "");
    assert_int_equal(strspn(heard.body->str, "x"), size);
}

TEST(an_answer_may_be_larger_than_the_window)
{
    trade_large_bodies(*state, 5 << 20);
}

TEST(shares_one_passage_through_a_proxy)
{
    Host *host = *state;
    for (size_t kind = 0; kind < G_N_ELEMENTS(proxy_kinds); kind++) {
        g_auto(Middleman) proxy = {0};
        middleman_open(&proxy, &proxy_kinds[kind], &host->site, host->port);
        host->n_asked = host->n_taken = 0;
        Heard crowd[MOST_STREAMS - 1] = {0}; /* Enough to make the socket rest. */
        for (size_t i = 0; i < G_N_ELEMENTS(crowd); i++)
            post(host, &crowd[i]);
        trade_large_bodies(host, 300000);
        for (size_t i = 1; i < G_N_ELEMENTS(crowd); i++)
            answer(host, host->asked[i], &crowd[i]);
        middleman_hang_up(&proxy);
        await(&host->site, &crowd->has_ended);
        expect_within(crowd->failure, "broke");
        heard_clear(crowd);
    }
}

#define HOSTED(test) cmocka_unit_test_setup_teardown(test, host_open, host_close)

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOSTED(requests_share_a_connection_until_it_is_full),
        HOSTED(a_server_that_goes_away_ends_what_it_took_and_the_rest_goes_elsewhere),
        HOSTED(a_write_is_repeated_only_if_it_was_refused_and_not_for_ever),
        HOSTED(a_new_identity_lets_streams_end_and_a_reset_does_not),
        HOSTED(a_request_takes_the_room_that_another_leaves_while_a_dial_hangs),
        HOSTED(a_timeout_ends_a_frozen_connection_and_spares_a_slow_one),
        HOSTED(an_answer_may_be_larger_than_the_window),
        HOSTED(shares_one_passage_through_a_proxy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
