/* A client asks the site, whose handler relays the request to a scripted peer. */
#include "net/relay.h"

#include "net/http1.h"
#include "net/peer.h"

#define SWITCHING \
    "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\nSet-Cookie: a\r\n\r\n"

/* More than the kernel's buffers between the two ends can hold. */
enum { FLOOD = 48 << 20, PIECE = 1 << 16 };

typedef struct {
    Meeting *meeting;
    Relays relays;
    Http1 *http;
    Heard heard;
    struct bufferevent *switched;
    size_t n_sent, n_received;
} Visit;

static void refuse(Exchange *exchange, int status, const char *text)
{
    exchange_reply(exchange, status ?: 502, "text/plain", bytes_of_text(text));
}

static void on_switched_data(struct bufferevent *connection, void *context)
{
    Visit *visit = context;
    char piece[PIECE];
    for (size_t size; (size = bufferevent_read(connection, piece, sizeof piece)); visit->n_received += size) {
        if (!visit->n_sent)
            hear_data(&visit->heard, (Bytes){piece, size});
    }
}

static void on_switched_end(G_GNUC_UNUSED struct bufferevent *connection, G_GNUC_UNUSED short events, void *visit)
{
    ((Visit *)visit)->heard.has_ended = true;
}

static void on_head(void *context, int status, Headers headers)
{
    Visit *visit = context;
    hear_head(&visit->heard, status, headers);
    assert_null(headers_get(headers, "Set-Cookie"));
    if (status != 101)
        return;
    assert_string_equal(headers_get(headers, "Upgrade"), "SPDY/3.1");
    visit->switched = http1_surrender(g_steal_pointer(&visit->http));
    bufferevent_setcb(visit->switched, on_switched_data, NULL, on_switched_end, visit);
    on_switched_data(visit->switched, visit);
}

static void on_data(void *context, Bytes data)
{
    Visit *visit = context;
    visit->n_received += data.size;
    if (!visit->n_sent)
        hear_data(&visit->heard, data);
}

static void on_end(void *visit, const char *failure)
{
    hear_end(&((Visit *)visit)->heard, failure);
}

static void visit_begin(Visit *visit, Meeting *meeting, Line answer, bool switches)
{
    Site *site = &meeting->site;
    g_autoptr(SSL_CTX) tls = tls_client_new(&(TlsClientOptions){.skips_verification = true}, NULL);
    *visit = (Visit){
        meeting, {site->loop}, http1_new(site->loop, &(Destination){"127.0.0.1", listener_port(site->listener), tls})};
    receiver_for(&visit->heard);
    peer_will(&meeting->peer, answer);
    Header headers[] = {{"Authorization", "Bearer secret"},
                        {"Connection", "Upgrade"},
                        {"Upgrade", "SPDY/3.1"},
                        {"Sec-WebSocket-Protocol", "base64url.bearer.authorization.k8s.io.secret, v4"}};
    http1_send(visit->http, &(HttpRequest){"GET", "/hold", {headers, switches ? 4 : 1}},
               (Receiver){on_head, on_data, on_end, visit});
    await(site, &site->is_holding);
    relay_start(&visit->relays, site->held, &(Destination){"127.0.0.1", meeting->peer.port}, "/far", refuse);
    await(site, &visit->heard.has_head);
    assert_null(strstr(meeting->peer.heard->str, "secret"));
}

static void visit_clear(Visit *visit)
{
    http1_free(visit->http);
    g_clear_pointer(&visit->switched, bufferevent_free);
    relays_clear(&visit->relays);
    heard_clear(&visit->heard);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Visit, visit_clear)

TEST(passes_on_a_stream_a_break_and_a_refusal)
{
    const struct {
        Line answer;
        bool switches;
        int status;
        const char *body, *failure;
    } cases[] = {
        {SAY_LAST("HTTP/1.1 200 OK\r\nSet-Cookie: a\r\n\r\nall"), false, 200, "all", ""},
        {SAY_LAST("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nsome"), false, 200, "some", "unexpected EOF"},
        {SAY_LAST("HTTP/1.1 403 No\r\n\r\nnot so\n"), true, 403, "not so", ""},
        {SAY_LAST(""), true, 502, "EOF", ""},
        {SAY_LAST(SWITCHING "last words"), true, 101, "last words", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Visit) visit = {0};
        visit_begin(&visit, *state, cases[i].answer, cases[i].switches);
        await(*state, &visit.heard.has_ended);
        assert_int_equal(visit.heard.status, cases[i].status);
        assert_string_equal(visit.heard.body->str, cases[i].body);
        assert_string_equal(visit.heard.failure, cases[i].failure);
        assert_int_equal(visit.relays.open.length, 0);
    }
}

TEST(a_tunnel_goes_both_ways_until_the_client_leaves)
{
    Meeting *meeting = *state;
    g_auto(Visit) visit = {0};
    visit_begin(&visit, meeting, SAY(SWITCHING), true);
    expect_within(meeting->peer.heard->str, "Sec-WebSocket-Protocol: v4\r\n");
    peer_will(&meeting->peer, SAY("pong"));
    bufferevent_write(visit.switched, "ping\r\n\r\n", 8);
    await(&meeting->site, &visit.heard.has_data);
    assert_string_equal(visit.heard.body->str, "pong");
    g_clear_pointer(&visit.switched, bufferevent_free);
    await(&meeting->site, &meeting->peer.was_left);
}

TEST(a_listener_that_stops_ends_a_tunnel)
{
    Meeting *meeting = *state;
    g_auto(Visit) visit = {0};
    visit_begin(&visit, meeting, SAY(SWITCHING), true);
    g_clear_pointer(&meeting->site.listener, listener_free);
    assert_int_equal(visit.relays.open.length, 0);
    await(&meeting->site, &visit.heard.has_ended);
    await(&meeting->site, &meeting->peer.was_left);
}

static void flood(struct bufferevent *connection, void *context)
{
    static const char zeros[PIECE];
    Visit *visit = context;
    if (visit->n_sent == FLOOD) {
        peer_hang_up(connection, &visit->meeting->peer);
        return;
    }
    evbuffer_add_reference(bufferevent_get_output(connection), zeros, PIECE, NULL, NULL);
    visit->n_sent += PIECE;
}

static void set_reading(Visit *visit, bool is_on)
{
    if (visit->switched)
        (is_on ? bufferevent_enable : bufferevent_disable)(visit->switched, EV_READ);
    else
        http1_hold(visit->http, !is_on);
}

/* Turns the loop until a hundred turns have moved nothing. */
static void run_until_stuck(Visit *visit)
{
    Site *site = &visit->meeting->site;
    bool has_turned = false;
    g_autoptr(Timer) turn = timer_new(site->loop, set_true, &has_turned);
    for (int n_still = 0; n_still < 100; has_turned = false) {
        size_t before = visit->n_sent;
        timer_soon(turn);
        loop_run(site->loop, &has_turned);
        n_still = visit->n_sent == before ? n_still + 1 : 0;
    }
}

TEST(a_client_that_does_not_read_holds_the_sender_back_and_loses_nothing)
{
    Meeting *meeting = *state;
    for (int switches = 0; switches < 2; switches++) {
        g_auto(Visit) visit = {0};
        visit_begin(&visit, meeting, switches ? SAY(SWITCHING) : SAY("HTTP/1.1 200 OK\r\n\r\n"), switches);
        set_reading(&visit, false);
        bufferevent_setcb(meeting->peer.latest, NULL, flood, NULL, &visit);
        flood(meeting->peer.latest, &visit);
        run_until_stuck(&visit);
        assert_true(visit.n_sent < FLOOD);
        assert_true(exchange_backlog(meeting->site.held) < 4 * PIECE);
        set_reading(&visit, true);
        await(&meeting->site, &visit.heard.has_ended);
        assert_int_equal(visit.n_received, FLOOD);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_MEETING(passes_on_a_stream_a_break_and_a_refusal),
        IN_MEETING(a_tunnel_goes_both_ways_until_the_client_leaves),
        IN_MEETING(a_listener_that_stops_ends_a_tunnel),
        IN_MEETING(a_client_that_does_not_read_holds_the_sender_back_and_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
