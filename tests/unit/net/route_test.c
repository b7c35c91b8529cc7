/* How the transport to a server gets there, and what it says when it cannot. */
#include "net/middleman.h"
#include "net/proxy.h"
#include "net/site.h"
#include "net/socket.h"

static void expect_failure(Site *site, const char *failure)
{
    g_auto(Heard) heard = {0};
    fetch(site, &heard, (HttpRequest){"GET", "/echo"});
    assert_int_equal(heard.status, 0);
    expect_within(heard.failure, failure);
}

TEST(verifies_the_authority_and_the_name)
{
    const char *authority = keys()->authority.certificate;
    const Endpoint doubted[] = {
        {.authority = keys()->other_authority.certificate},
        {.authority = NULL},
        {.authority = authority, .server_name = "other.test"},
    };
    g_auto(Site) site = {0};
    site_listen(&site, (ListenerOptions){0});
    for (size_t i = 0; i < G_N_ELEMENTS(doubted); i++) {
        site_connect(&site, doubted[i]);
        expect_failure(&site, "tls: cannot verify the certificate: ");
    }
    assert_int_equal(site.n_requests, 0);
    site_connect(&site, (Endpoint){.authority = authority, .server_name = "site.test"});
    expect_alive(&site);
    site_connect(&site, (Endpoint){.server_name = "other.test", .skips_verification = true});
    expect_alive(&site);
    site_connect(&site, (Endpoint){.authority = authority});
    site.transport->identify(site.transport, keys()->client.certificate, "nonsense");
    expect_failure(&site, "cannot use the client certificate");
}

TEST(reads_the_names_of_a_certificate_as_kubectl_does)
{
    static const struct {
        const char *named, *wanted;
        bool is_believed;
    } cases[] = {
        {"a.site.test", "A.site.test.", true},
        {"*.site.test", "a.site.test", true},
        {"*.site.test", "b.a.site.test", false},
        {"a*.site.test", "ab.site.test", false},
        {"127.0.0.1", "common.test", false},
        {"127.0.0.2", NULL, false},
        {"::1", "::1%lo", true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Arena) arena = {0};
        g_auto(Site) site = {0};
        CertificateRequest request = {USE_SERVER, "common.test", .hosts = (const char *[]){cases[i].named, NULL}};
        site_listen(&site, (ListenerOptions){.serving = issue(&arena, request, &keys()->authority)});
        site_connect(&site, (Endpoint){.authority = keys()->authority.certificate, .server_name = cases[i].wanted});
        if (cases[i].is_believed)
            expect_alive(&site);
        else
            expect_failure(&site, " mismatch");
    }
}

TEST(keeps_the_prefix_of_the_server)
{
    g_auto(Site) site = {0};
    site_listen(&site, (ListenerOptions){0});
    g_autofree char *server = g_strdup_printf("https://127.0.0.1:%d/k8s/a%%20b c\r\n/", listener_port(site.listener));
    site_connect(&site, (Endpoint){server, keys()->authority.certificate});
    expect_echo(&site, (HttpRequest){"GET", "/echo"}, "GET /k8s/a%20b%20c%0D%0A/echo: ");
}

TEST(names_a_refusal)
{
    g_auto(Site) site = {0};
    site_listen(&site, (ListenerOptions){0});
    int port, fd = socket_bound(&port);
    g_autofree char *deaf = g_strdup_printf("https://127.0.0.1:%d", port);
    g_autofree char *failure = g_strdup_printf("dial tcp 127.0.0.1:%d: connect: connection refused", port);
    site_connect(&site, (Endpoint){deaf});
    expect_failure(&site, failure);
    site_connect(&site, (Endpoint){.proxy = deaf});
    expect_failure(&site, "through the proxy: dial tcp");
    expect_failure(&site, failure);
    close(fd);
}

TEST(refuses_a_bad_endpoint)
{
    const char *server = "https://127.0.0.1:1";
    g_autofree char *long_word = g_strnfill(256, 'a');
    g_autofree char *long_login = g_strdup_printf("socks5://me:%s@127.0.0.1", long_word);
    const struct {
        Endpoint endpoint;
        const char *error;
    } cases[] = {
        {{""}, "is not a URL"},
        {{"file:///x"}, "is not a URL"},
        {{"https://"}, "is not a URL"},
        {{"https://127.0.0.1:99999"}, "is not a URL"},
        {{server, .authority = "x"}, "the certificate authority holds no PEM certificate"},
        {{server, .server_name = "a/b"}, "is not a host's name"},
        {{server, .server_name = ".test"}, "is not a host's name"},
        {{server, .server_name = long_word}, "is not a host's name"},
        {{"https://me:secret@127.0.0.1:x"}, "the server \"...@127.0.0.1:x\" is not a URL"},
        {{server, .proxy = long_login}, "no user or password of over 255 bytes"},
        {{server, .proxy = "ftp://127.0.0.1"}, "the proxy's URL must start with"},
    };
    g_autoptr(Loop) loop = loop_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(transport_to_server(loop, &cases[i].endpoint, &error));
        expect_within(error->message, cases[i].error);
    }
}

TEST(repeats_only_a_get_when_a_connection_dies)
{
    g_auto(Site) site = {0};
    g_auto(Heard) heard = {0};
    site_open(&site, (ListenerOptions){0});
    expect_alive(&site);
    start(&site, &heard, (HttpRequest){"GET", "/hold"});
    await(&site, &site.is_holding);
    exchange_abort(site.held);
    await(&site, &site.is_holding);
    exchange_reply(site.held, 204, NULL, (Bytes){0});
    await(&site, &heard.has_ended);
    assert_int_equal(heard.status, 204);

    start(&site, &heard, (HttpRequest){"POST", "/hold", .body = bytes_of_text("{}")});
    await(&site, &site.is_holding);
    exchange_abort(site.held);
    await(&site, &heard.has_ended);
    expect_within(heard.failure, "broke: EOF");
    assert_int_equal(site.n_requests, 4);
}

TEST(a_timeout_in_total_silence_gives_the_connections_up)
{
    g_auto(Site) site = {0};
    g_auto(Heard) watch = {0}, call = {0};
    site_open(&site, (ListenerOptions){0});
    start(&site, &watch, (HttpRequest){"GET", "/stream"});
    await(&site, &watch.has_head);
    Exchange *streamed = site.held;
    site.is_holding = false;
    site.transport->send(site.transport, &(HttpRequest){"GET", "/hold"}, 4 * INSTANT_SECOND, receiver_for(&call));
    await(&site, &site.is_holding);
    Exchange *unanswered = site.held;
    site.held = streamed;
    await(&site, &watch.has_ended);
    assert_string_equal(call.failure, "timed out after 4s");
    assert_string_equal(watch.failure, "the connection stopped answering");
    exchange_abort(unanswered);
}

TEST(goes_through_a_proxy)
{
#define CONNECT \
    "CONNECT localhost:258 HTTP/1.1\r\nHost: localhost:258\r\nProxy-Authorization: Basic bWU6cEBzcw==\r\n\r\n"
#define SOCKS_CONNECT "\5\1\0\3\11localhost\1\2"
    static const Bytes asked[G_N_ELEMENTS(proxy_kinds)] = {RAW(CONNECT), RAW(CONNECT), RAW("\5\1\0" SOCKS_CONNECT),
                                                           RAW("\5\2\0\2\1\2me\4p@ss" SOCKS_CONNECT)};
    for (size_t i = 0; i < G_N_ELEMENTS(proxy_kinds); i++) {
        g_auto(Site) site = {0};
        site_listen(&site, (ListenerOptions){0});
        g_auto(Middleman) proxy = {0};
        middleman_open(&proxy, &proxy_kinds[i], &site, listener_port(site.listener));
        expect_alive(&site);
        expect_alive(&site);
        assert_int_equal(proxy.asked->len, asked[i].size);
        assert_memory_equal(proxy.asked->str, asked[i].data, asked[i].size);
    }
}

TEST(says_why_a_proxy_refuses)
{
    static const struct {
        ProxyKind kind;
        const char *cause;
    } cases[] = {
        {{"http://me:secret@", {RAW("HTTP/1.1 407 No\r\n\r\n")}}, "it answered with status 407"},
        {{"socks5://me:secret@", {RAW("\5\2"), RAW("\1\1")}}, "it refuses the user or the password"},
        {{"socks5://", {RAW("\5\2")}}, "it wants other credentials"},
        {{"socks5://", {RAW("HTTP/1.1 400")}}, "it does not speak SOCKS 5"},
        {{"socks5://", {RAW("\5\0"), RAW("\5\5\0\1\0\0\0\0\0\0")}}, "its connection was refused"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Site) site = {0};
        g_auto(Heard) heard = {0};
        site_listen(&site, (ListenerOptions){0});
        g_auto(Middleman) proxy = {0};
        middleman_open(&proxy, &cases[i].kind, &site, listener_port(site.listener));
        fetch(&site, &heard, (HttpRequest){"GET", "/echo"});
        g_autofree char *failure = g_strconcat("dial tcp localhost:258: through the proxy: ", cases[i].cause, NULL);
        assert_string_equal(heard.failure, failure);
    }
}

TEST(reads_no_proxy_as_kubectl_does)
{
    static const struct {
        const char *exceptions, *host;
        bool is_proxied;
    } cases[] = {
        {"", "a.test", true},
        {"", "localhost", false},
        {"", "127.9.0.1", false},
        {"", "::1", false},
        {"*", "a.test", false},
        {"x, A.test ,,", "b.a.TEST", false},
        {"a.test", "ba.test", true},
        {".a.test", "a.test", true},
        {"*.a.test", "b.a.test", false},
        {"a.test:443", "a.test", false},
        {"a.test:6443", "a.test", true},
        {"10.96.0.0/12", "10.111.0.1", false},
        {"10.96.0.0/12", "10.112.0.1", true},
        {"10.96.0.0/99", "10.96.0.0", true},
        {"0.1", "10.96.0.1", true},
        {"fd00::/8", "fd12::1", false},
        {"[fd00::1]:443", "fd00::1", false},
        {":,[,]:", "a.test", true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *exceptions = g_strconcat("no_proxy=", cases[i].exceptions, NULL);
        char *environment[] = {"HTTPS_PROXY=p", "ALL_PROXY=q", exceptions, NULL};
        if (!proxy_for(environment, "https", cases[i].host, 443) == cases[i].is_proxied)
            fail_msg("%s with %s", cases[i].host, exceptions);
        assert_null(proxy_for(environment, "http", cases[i].host, 443));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(verifies_the_authority_and_the_name),
        cmocka_unit_test(reads_the_names_of_a_certificate_as_kubectl_does),
        cmocka_unit_test(keeps_the_prefix_of_the_server),
        cmocka_unit_test(names_a_refusal),
        cmocka_unit_test(refuses_a_bad_endpoint),
        cmocka_unit_test(repeats_only_a_get_when_a_connection_dies),
        cmocka_unit_test(a_timeout_in_total_silence_gives_the_connections_up),
        cmocka_unit_test(goes_through_a_proxy),
        cmocka_unit_test(says_why_a_proxy_refuses),
        cmocka_unit_test(reads_no_proxy_as_kubectl_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
