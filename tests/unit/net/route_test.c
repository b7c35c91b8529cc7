/* How the transport to a server gets there, and what it says when it cannot. */
#include <event2/event.h>
#include <poll.h>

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

TEST(keeps_the_prefix_of_the_server)
{
    g_auto(Site) site = {0};
    site_listen(&site, (ListenerOptions){0});
    g_autofree char *server = g_strdup_printf("https://127.0.0.1:%d/k8s/a%%20b/", listener_port(site.listener));
    site_connect(&site, (Endpoint){server, keys()->authority.certificate});
    expect_echo(&site, (HttpRequest){"GET", "/echo"}, "GET /k8s/a%20b/echo: ");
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

/* Takes one connection, on a thread of its own, and joins it to the site whatever it asks for. */
typedef struct {
    int fd, site_port;
    char asked[512];
} Middleman;

static bool pass_on(int from, int to)
{
    char buffer[4096];
    ssize_t n = read(from, buffer, sizeof buffer);
    return n > 0 && write(to, buffer, n) == n;
}

static bool greet(Middleman *proxy, int peer)
{
    static const char connected[] = "HTTP/1.1 200 OK\r\n\r\n", socks_connected[10] = {5, 0, 0, 1};
    if (read(peer, proxy->asked, sizeof proxy->asked - 1) <= 0)
        return false;
    if (*proxy->asked != 5)
        return write(peer, connected, strlen(connected)) > 0;
    char request[262] = {0};
    if (write(peer, socks_connected, 2) != 2 || read(peer, request, sizeof request) <= 0)
        return false;
    g_snprintf(proxy->asked, sizeof proxy->asked, "SOCKS %.*s", request[4], request + 5);
    return write(peer, socks_connected, sizeof socks_connected) > 0;
}

static void *run_proxy(void *context)
{
    Middleman *proxy = context;
    struct pollfd ends[] = {{accept(proxy->fd, NULL, NULL), POLLIN}, {socket_to(proxy->site_port), POLLIN}};
    for (bool is_open = greet(proxy, ends[0].fd); is_open && poll(ends, 2, -1) > 0;)
        is_open = ends[0].revents ? pass_on(ends[0].fd, ends[1].fd) : pass_on(ends[1].fd, ends[0].fd);
    close(ends[0].fd);
    close(ends[1].fd);
    return NULL;
}

TEST(goes_through_a_proxy)
{
    static const char *const cases[][2] = {{"http", "CONNECT localhost:"}, {"socks5", "SOCKS localhost"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Site) site = {0};
        site_listen(&site, (ListenerOptions){0});
        int port;
        Middleman proxy = {socket_bound(&port), listener_port(site.listener)};
        listen(proxy.fd, 1);
        GThread *thread = g_thread_new("proxy", run_proxy, &proxy);
        g_autofree char *url = g_strdup_printf("%s://127.0.0.1:%d", cases[i][0], port);
        g_autofree char *server = g_strdup_printf("https://localhost:%d", proxy.site_port);
        site_connect(&site, (Endpoint){server, keys()->authority.certificate, "site.test", url});
        expect_alive(&site);
        site_hang_up(&site);
        event_base_loop(loop_base(site.loop), EVLOOP_NONBLOCK); /* libevent closes a socket on its next turn. */
        g_thread_join(thread);
        close(proxy.fd);
        expect_within(proxy.asked, cases[i][1]);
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
        cmocka_unit_test(keeps_the_prefix_of_the_server),
        cmocka_unit_test(names_a_refusal),
        cmocka_unit_test(refuses_a_bad_endpoint),
        cmocka_unit_test(repeats_only_a_get_when_a_connection_dies),
        cmocka_unit_test(a_timeout_in_total_silence_gives_the_connections_up),
        cmocka_unit_test(goes_through_a_proxy),
        cmocka_unit_test(reads_no_proxy_as_kubectl_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
