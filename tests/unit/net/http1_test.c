/* The transport over HTTP/1.1, against peers that misbehave. transport_test.c has what it shares with the others. */
#include "net/answer_reader.h"
#include "net/peer.h"

#define OK "HTTP/1.1 200 OK\r\n"

static void connect_to_peer(Meeting *meeting, const char *prefix)
{
    site_connect(&meeting->site,
                 (Endpoint){arena_printf(&meeting->arena, "http://127.0.0.1:%d%s", meeting->peer.port, prefix)});
}

/* "STATUS BODY", then "|" if it ended, or "!" and the fault. */
static char *read_in_pieces(const char *text, size_t piece_size)
{
    AnswerReader reader = {0};
    struct evbuffer *input = evbuffer_new();
    GString *seen = g_string_new(NULL);
    AnswerPiece piece = PIECE_NONE;
    for (size_t size; *text && piece == PIECE_NONE; text += size) {
        evbuffer_add(input, text, size = strnlen(text, piece_size));
        while ((piece = answer_reader_next(&reader, input)) == PIECE_HEAD || piece == PIECE_DATA) {
            if (piece == PIECE_HEAD)
                g_string_append_printf(seen, "%d ", reader.status);
            else
                g_string_append_len(seen, reader.data.data, reader.data.size);
        }
    }
    if (piece != PIECE_NONE)
        g_string_append_printf(seen, "%c%s", reader.fault ? '!' : '|', reader.fault ?: "");
    evbuffer_free(input);
    answer_reader_clear(&reader);
    return g_string_free(seen, FALSE);
}

TEST(reads_an_answer_however_it_is_cut)
{
    static const char *const cases[][2] = {
        {OK "content-length: 5\r\n\r\nhello, more", "200 hello|"},
        {OK "Content-Length: 0\r\n\r\n", "200 |"},
        {OK "Transfer-Encoding: chunked\r\n\r\n2;x=y\r\nhe\r\nA\r\nllo, world\r\n0\r\nA: b\r\n\r\n",
         "200 hello, world|"},
        {"HTTP/1.0 200\nA: b\n c\n\nto the end", "200 to the end"},
        {"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n", "204 |"},
        {"HTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n", "304 |"},
        {"hello\r\n", "!malformed HTTP response \"hello\""},
        {"HTTP/1.1 2000 OK\r\n", "!malformed HTTP status code \"2000\""},
        {"SMTP 220 ready\r\n", "!malformed HTTP version \"SMTP\""},
        {OK "no colon\r\n", "!malformed MIME header: missing colon: \"no colon\""},
        {OK "Content-Length: -1\r\n\r\n", "!bad Content-Length \"-1\""},
        {OK "Transfer-Encoding: gzip\r\n\r\n", "!unsupported transfer encoding: \"gzip\""},
        {OK "Transfer-Encoding: chunked\r\n\r\nfffffffffffffffff\r\n",
         "200 !invalid chunk length \"fffffffffffffffff\""},
        {OK "Transfer-Encoding: chunked\r\n\r\n1\r\nab\r\n", "200 a!malformed chunked encoding \"b\""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (size_t size = 1; size <= 256; size *= 4) {
            g_autofree char *seen = read_in_pieces(cases[i][0], size);
            assert_string_equal(seen, cases[i][1]);
        }
    }
}

TEST(a_head_is_bounded)
{
    g_autoptr(GString) many = g_string_new(OK);
    while (many->len < 1 << 20)
        g_string_append(many, "Name: value\r\n");
    g_autofree char *endless = g_strnfill(1 << 20, 'x');
    g_autofree char *of_many = read_in_pieces(many->str, 4096), *of_endless = read_in_pieces(endless, 4096);
    expect_within(of_many, "too large");
    expect_within(of_endless, "too large");
}

TEST(keeps_a_connection_until_the_server_says_close)
{
    Meeting *meeting = *state;
    peer_will(&meeting->peer, SAY(OK "Content-Length: 1\r\n\r\na"));
    peer_will(&meeting->peer, SAY(OK "Content-Length: 9\r\n\r\n"));
    peer_will(&meeting->peer, SAY(OK "Connection: close\r\nContent-Length: 1\r\n\r\nb"));
    peer_will(&meeting->peer, SAY_LAST(OK "\r\nc"));
    connect_to_peer(meeting, "/under/");
    expect_echo(&meeting->site, (HttpRequest){"GET", "/a", {&(Header){"Accept-Encoding", "gzip"}, 1}}, "a");
    assert_string_equal(meeting->peer.heard->str,
                        arena_printf(&meeting->arena,
                                     "GET /under/a HTTP/1.1\r\nHost: 127.0.0.1:%d\r\nAccept-Encoding: gzip\r\n\r\n",
                                     meeting->peer.port));
    expect_echo(&meeting->site, (HttpRequest){"HEAD", "/"}, "");
    expect_echo(&meeting->site, (HttpRequest){"POST", "/"}, "b");
    assert_int_equal(meeting->peer.n_connections, 1);
    expect_echo(&meeting->site, (HttpRequest){"GET", "/"}, "c");
    assert_int_equal(meeting->peer.n_connections, 2);
}

TEST(repeats_only_a_get_that_a_kept_connection_left_unanswered)
{
    Meeting *meeting = *state;
    for (int i = 0; i < 2; i++) {
        peer_will(&meeting->peer, SAY(OK "Content-Length: 1\r\n\r\na"));
        peer_will(&meeting->peer, SAY_LAST(""));
    }
    peer_will(&meeting->peer, SAY_LAST(""));
    peer_will(&meeting->peer, SAY_LAST(OK "Content-Length: 2\r\n\r\na"));
    connect_to_peer(meeting, "");
    expect_echo(&meeting->site, (HttpRequest){"GET", "/"}, "a");
    expect_echo(&meeting->site, (HttpRequest){"GET", "/"}, "a");
    static const char *const failures[][2] = {{"POST", "broke: EOF"}, {"GET", "broke: EOF"}, {"GET", "unexpected EOF"}};
    for (int i = 0; i < 3; i++) {
        g_auto(Heard) heard = {0};
        fetch(&meeting->site, &heard, (HttpRequest){failures[i][0], "/"});
        expect_within(heard.failure, failures[i][1]);
        assert_int_equal(meeting->peer.n_requests, 4 + i);
    }
}

TEST(a_write_does_not_use_a_connection_that_the_server_has_closed)
{
    Meeting *meeting = *state;
    peer_will(&meeting->peer, SAY(OK "Content-Length: 1\r\n\r\na"));
    peer_will(&meeting->peer, SAY(OK "Content-Length: 1\r\n\r\nb"));
    connect_to_peer(meeting, "");
    expect_echo(&meeting->site, (HttpRequest){"GET", "/"}, "a");
    shutdown(bufferevent_getfd(meeting->peer.latest), SHUT_WR);
    await(&meeting->site, &meeting->peer.was_left);
    expect_echo(&meeting->site, (HttpRequest){"POST", "/"}, "b");
}

#define GZIP_START "\x1f\x8b\x08\0\0\0\0\0\0\x03\x4b\x04\0"
#define GZIP_OF_A GZIP_START "\x43\xbe\xb7\xe8\x01\0\0\0"
#define ZIPPED(length) OK "Content-Encoding: gzip\r\nContent-Length: " length "\r\n\r\n"

TEST(decodes_gzip_and_notices_its_damage)
{
    Meeting *meeting = *state;
    const HttpRequest request = {"GET", "/", {&(Header){"Accept-Encoding", "gzip"}, 1}};
    peer_will(&meeting->peer, SAY(ZIPPED("42") GZIP_OF_A GZIP_OF_A));
    peer_will(&meeting->peer, SAY(ZIPPED("13") GZIP_START));
    peer_will(&meeting->peer, SAY(ZIPPED("21") GZIP_START "12345678"));
    connect_to_peer(meeting, "");
    expect_echo(&meeting->site, request, "aa");
    for (int i = 0; i < 2; i++) {
        g_auto(Heard) heard = {0};
        fetch(&meeting->site, &heard, request);
        expect_within(heard.failure, "gzip is damaged or cut short");
    }
}

TEST(hands_plain_http_to_a_proxy_and_names_a_refused_passage)
{
    Meeting *meeting = *state;
    g_auto(Heard) heard = {0};
    const char *proxy = arena_printf(&meeting->arena, "me:p%%40ss@127.0.0.1:%d", meeting->peer.port);
    peer_will(&meeting->peer, SAY(OK "Content-Length: 1\r\n\r\na"));
    peer_will(&meeting->peer, SAY("HTTP/1.1 407 Who\r\n\r\n"));
    site_connect(&meeting->site, (Endpoint){"http://localhost/under", .proxy = proxy});
    expect_echo(&meeting->site, (HttpRequest){"GET", "/a"}, "a");
    assert_string_equal(meeting->peer.heard->str, "GET http://localhost/under/a HTTP/1.1\r\nHost: localhost\r\n"
                                                  "Proxy-Authorization: Basic bWU6cEBzcw==\r\n\r\n");
    site_connect(&meeting->site, (Endpoint){"https://localhost", .proxy = proxy, .skips_verification = true});
    fetch(&meeting->site, &heard, (HttpRequest){"GET", "/"});
    assert_string_equal(heard.failure, "dial tcp localhost:443: through the proxy: it answered with status 407");
}

static void expect_failure(Site *site, Endpoint endpoint, const char *failure)
{
    g_auto(Heard) heard = {0};
    site_connect(site, endpoint);
    fetch(site, &heard, (HttpRequest){"GET", "/echo"});
    expect_within(heard.failure, failure);
}

TEST(checks_the_certificate_and_its_name)
{
    Site *site = *state;
    const char *authority = keys()->authority.certificate;
    expect_failure(site, (Endpoint){.authority = keys()->other_authority.certificate}, "tls: ");
    expect_failure(site, (Endpoint){.authority = authority, .server_name = "other.test"}, "hostname mismatch");
    assert_int_equal(site->n_requests, 0);
    site_connect(site, (Endpoint){.authority = authority, .server_name = "site.test"});
    expect_alive(site);
    site_connect(site, (Endpoint){.skips_verification = true});
    expect_alive(site);
}

TEST(a_new_identity_counts_from_the_next_request)
{
    Site *site = *state;
    site_connect(site, (Endpoint){.authority = keys()->authority.certificate});
    const HttpRequest request = {"GET", "/echo"};
    expect_echo(site, request, "GET /echo: ");
    g_auto(Heard) heard = {0};
    site->transport->identify(site->transport, keys()->client.certificate, keys()->stranger.key);
    fetch(site, &heard, request);
    expect_within(heard.failure, "cannot use the client certificate");
    site->transport->identify(site->transport, keys()->client.certificate, keys()->client.key);
    expect_echo(site, request, "GET /echo by admin in one in two: ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_an_answer_however_it_is_cut),
        cmocka_unit_test(a_head_is_bounded),
        IN_MEETING(keeps_a_connection_until_the_server_says_close),
        IN_MEETING(repeats_only_a_get_that_a_kept_connection_left_unanswered),
        IN_MEETING(a_write_does_not_use_a_connection_that_the_server_has_closed),
        IN_MEETING(decodes_gzip_and_notices_its_damage),
        IN_MEETING(hands_plain_http_to_a_proxy_and_names_a_refused_passage),
        IN_MEETING(checks_the_certificate_and_its_name),
        IN_MEETING(a_new_identity_counts_from_the_next_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
