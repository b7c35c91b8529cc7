/* A small server for the tests of this folder, and a receiver that keeps what it hears. */
#pragma once
#include "net/listener.h"
#include "net/transport.h"
#include "support/test.h"

typedef struct {
    Arena arena;
    KeyPair authority, serving, client, other_authority, stranger;
} Keys;

/*   /echo    answers with the method, the target, the user, the groups, X-Note and the body
 *   /hold    keeps the exchange in held
 *   /stream  does so too, and begins its answer */
typedef struct {
    Loop *loop;
    Listener *listener;
    Transport *transport;
    Exchange *held;
    int n_requests;
    bool is_holding, is_gone, is_drained;
} Site;

typedef struct {
    GString *body;
    int status;
    char type[64], note[64], failure[400];
    bool has_head, has_data, has_ended;
} Heard;

static inline KeyPair issue(Arena *arena, CertificateRequest request, const KeyPair *authority)
{
    KeyPair pair;
    request.expires = request.expires ? request.expires : loop_now() + 3600 * INSTANT_SECOND;
    assert_true(certificate_issue(arena, &request, authority, &pair, NULL));
    return pair;
}

static inline const Keys *keys(void)
{
    static Keys made;
    if (made.authority.key)
        return &made;
    CertificateRequest authority = {USE_AUTHORITY, "ca"};
    CertificateRequest server = {USE_SERVER, "site", .hosts = (const char *[]){"127.0.0.1", "site.test", NULL}};
    CertificateRequest client = {USE_CLIENT, "admin", .groups = (const char *[]){"one", "two", NULL}};
    made.authority = issue(&made.arena, authority, NULL);
    made.other_authority = issue(&made.arena, authority, NULL);
    made.serving = issue(&made.arena, server, &made.authority);
    made.client = issue(&made.arena, client, &made.authority);
    made.stranger = issue(&made.arena, client, &made.other_authority);
    return &made;
}

static inline void set_true(void *flag)
{
    *(bool *)flag = true;
}

static inline void give_up(G_GNUC_UNUSED void *context)
{
    g_error("gave up waiting");
}

static inline void await(Site *site, bool *flag)
{
    g_autoptr(Timer) patience = timer_new(site->loop, give_up, NULL);
    timer_start(patience, 120 * INSTANT_SECOND);
    loop_run(site->loop, flag);
    *flag = false;
}

static inline void site_on_gone(void *context)
{
    Site *site = context;
    exchange_end(g_steal_pointer(&site->held));
    site->is_gone = true;
}

static inline void site_echo(Exchange *exchange)
{
    const HttpRequest *request = &exchange->request;
    const char *note = headers_get(request->headers, "x-note");
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s %s", request->method, request->target);
    if (exchange->identity.user)
        g_string_append_printf(text, " by %s", exchange->identity.user);
    SPAN_EACH (group, exchange->identity.groups)
        g_string_append_printf(text, " in %s", *group);
    if (note)
        g_string_append_printf(text, " noting '%s'", note);
    g_string_append_printf(text, ": %s", request->body.data);
    exchange_add_header(exchange, "X-Note", "one\r\nX-Forged: two");
    exchange_reply(exchange, 201, "text/plain", bytes_of_string(text));
}

static inline void site_handle(void *context, Exchange *exchange)
{
    Site *site = context;
    site->n_requests++;
    if (strstr(exchange->request.target, "/echo")) {
        site_echo(exchange);
        return;
    }
    site->held = exchange;
    site->is_holding = true;
    if (g_str_equal(exchange->request.target, "/stream"))
        exchange_begin(exchange, "application/json", site_on_gone, site);
}

/* options gives the limits, and may give a certificate. */
static inline void site_listen(Site *site, ListenerOptions options)
{
    options.address = "127.0.0.1";
    options.serving = options.serving.key ? options.serving : keys()->serving;
    options.client_authority = keys()->authority.certificate;
    options.largest_body = options.largest_body ? options.largest_body : 8 << 20;
    options.handler = (Handler){site_handle, site};
    site->loop = loop_new();
    site->listener = listener_new(site->loop, &options, NULL);
    assert_non_null(site->listener);
}

static inline void site_hang_up(Site *site)
{
    if (site->transport)
        site->transport->free(site->transport);
    site->transport = NULL;
}

/* With no server, endpoint leads to the site's listener. */
static inline void site_connect(Site *site, Endpoint endpoint)
{
    g_autofree char *server = g_strdup_printf("https://127.0.0.1:%d", listener_port(site->listener));
    endpoint.server = endpoint.server ? endpoint.server : server;
    site_hang_up(site);
    site->transport = transport_to_server(site->loop, &endpoint, NULL);
    assert_non_null(site->transport);
}

static inline void site_open(Site *site, ListenerOptions options)
{
    site_listen(site, options);
    site_connect(site, (Endpoint){.authority = keys()->authority.certificate});
}

static inline void site_clear(Site *site)
{
    site_hang_up(site);
    listener_free(site->listener);
    loop_free(site->loop);
}

static inline void heard_clear(Heard *heard)
{
    if (heard->body)
        g_string_free(heard->body, TRUE);
    *heard = (Heard){0};
}

static inline void hear_head(void *context, int status, Headers headers)
{
    Heard *heard = context;
    const char *type = headers_get(headers, "content-type"), *note = headers_get(headers, "X-NOTE");
    assert_int_equal(heard->status, 0);
    heard->status = status;
    g_strlcpy(heard->type, type ? type : "", sizeof heard->type);
    g_strlcpy(heard->note, note ? note : "", sizeof heard->note);
    heard->has_head = true;
}

static inline void hear_data(void *context, Bytes data)
{
    Heard *heard = context;
    assert_int_not_equal(heard->status, 0);
    g_string_append_len(heard->body, data.data, data.size);
    heard->has_data = true;
}

static inline void hear_end(void *context, const char *failure)
{
    Heard *heard = context;
    assert_false(heard->has_ended);
    g_strlcpy(heard->failure, failure ? failure : "", sizeof heard->failure);
    heard->has_ended = true;
}

static inline Receiver receiver_for(Heard *heard)
{
    heard_clear(heard);
    heard->body = g_string_new(NULL);
    return (Receiver){hear_head, hear_data, hear_end, heard};
}

static inline Transfer *start(Site *site, Heard *heard, HttpRequest request)
{
    return site->transport->send(site->transport, &request, 0, receiver_for(heard));
}

static inline void fetch(Site *site, Heard *heard, HttpRequest request)
{
    start(site, heard, request);
    await(site, &heard->has_ended);
}

static inline void expect_echo(Site *site, HttpRequest request, const char *echo)
{
    Heard heard = {0};
    fetch(site, &heard, request);
    assert_string_equal(heard.failure, "");
    assert_string_equal(heard.body->str, echo);
    heard_clear(&heard);
}

static inline void expect_alive(Site *site)
{
    Heard heard = {0};
    fetch(site, &heard, (HttpRequest){"GET", "/echo"});
    assert_int_equal(heard.status, 201);
    heard_clear(&heard);
}

static inline void expect_within(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" lacks \"%s\"", text, part);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Site, site_clear)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Heard, heard_clear)
