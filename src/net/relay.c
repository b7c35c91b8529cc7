#include "net/relay.h"

#include "net/http1.h"
#include "net/tunnel.h"

enum { LARGEST_BACKLOG = 64 * 1024, LARGEST_REFUSAL = 16 * 1024 };
#define PATIENCE (60 * INSTANT_SECOND) /* For the answer to begin. */

typedef struct {
    Relays *relays;
    GList link;
    Exchange *exchange;
    RelayRefusal *refuse;
    Timer *deadline;
    Http1 *http;
    int status;
    GString *refusal; /* NULL for a success. */
    bool is_whole;
    struct bufferevent *far_end;
    Tunnel *tunnel;
} Relay;

bool request_asks_to_switch(const HttpRequest *request)
{
    const char *connection = headers_get(request->headers, "Connection");
    return connection && strcasestr(connection, "upgrade") && headers_get(request->headers, "Upgrade");
}

static bool is_about_switching(const char *name)
{
    static const char *const starts[] = {"Connection", "Upgrade", "Sec-WebSocket-", "X-Stream-Protocol-Version"};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        if (g_ascii_strncasecmp(name, starts[i], strlen(starts[i])) == 0)
            return true;
    }
    return false;
}

/* A browser can send its token only as one of the protocols that it offers. */
static const char *without_token(Arena *arena, const char *list)
{
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    g_autoptr(GString) kept = g_string_new(NULL);
    for (char **item = items; *item; item++) {
        if (!g_str_has_prefix(g_strstrip(*item), "base64url.bearer.authorization.k8s.io."))
            g_string_append_printf(kept, "%s%s", kept->len ? ", " : "", *item);
    }
    return arena_strdup(arena, kept->str);
}

/* Leaves the exchange to the caller. */
static Exchange *relay_free(Relay *relay)
{
    Exchange *exchange = relay->exchange;
    g_queue_unlink(&relay->relays->open, &relay->link);
    timer_free(relay->deadline);
    http1_free(relay->http);
    tunnel_free(relay->tunnel);
    g_clear_pointer(&relay->far_end, bufferevent_free);
    if (relay->refusal)
        g_string_free(relay->refusal, TRUE);
    g_free(relay);
    return exchange;
}

static void break_off(void *relay)
{
    exchange_abort(relay_free(relay));
}

static void give_up(Relay *relay, int status, const char *why)
{
    g_autofree char *text = g_utf8_make_valid(why, -1);
    RelayRefusal *refuse = relay->refuse;
    refuse(relay_free(relay), status, g_strchomp(text));
}

static void on_deadline(void *relay)
{
    give_up(relay, 0, "timed out waiting for an answer");
}

static void open_tunnel(Relay *relay, Headers headers)
{
    SPAN_EACH (header, headers) {
        if (is_about_switching(header->name))
            exchange_add_header(relay->exchange, header->name, header->value);
    }
    struct bufferevent *near_end = exchange_switch(relay->exchange, break_off, relay);
    if (!near_end) {
        break_off(relay);
        return;
    }
    relay->far_end = http1_surrender(g_steal_pointer(&relay->http));
    relay->tunnel = tunnel_new(relay->relays->loop, near_end, relay->far_end, break_off, relay);
}

static void on_head(void *context, int status, Headers headers)
{
    Relay *relay = context;
    bool switches = request_asks_to_switch(&relay->exchange->request);
    relay->status = status;
    if (status != (switches ? 101 : 200)) {
        relay->refusal = g_string_new(NULL);
        return;
    }
    timer_stop(relay->deadline);
    if (switches) {
        open_tunnel(relay, headers);
    } else {
        /* Whatever it claims to be, a browser must not run it in the name of this server. */
        exchange_add_header(relay->exchange, "X-Content-Type-Options", "nosniff");
        exchange_allow_stalls(relay->exchange);
        exchange_begin(relay->exchange, "text/plain", break_off, relay);
    }
}

static void read_on(void *relay)
{
    http1_hold(((Relay *)relay)->http, false);
}

static void on_data(void *context, Bytes data)
{
    Relay *relay = context;
    if (relay->refusal) {
        if (g_string_append_len(relay->refusal, data.data, (ssize_t)data.size)->len >= LARGEST_REFUSAL)
            give_up(relay, relay->status, relay->refusal->str);
        return;
    }
    exchange_write(relay->exchange, data);
    if (exchange_backlog(relay->exchange) > LARGEST_BACKLOG) {
        http1_hold(relay->http, true);
        exchange_on_drained(relay->exchange, read_on, relay);
    }
}

static void finish(void *context)
{
    Relay *relay = context;
    void (*end)(Exchange *) = relay->is_whole ? exchange_end : exchange_abort;
    end(relay_free(relay));
}

static void on_end(void *context, const char *failure)
{
    Relay *relay = context;
    relay->is_whole = !failure;
    if (relay->refusal)
        give_up(relay, relay->status, relay->refusal->str);
    else if (!relay->status)
        give_up(relay, 0, failure);
    else
        exchange_on_drained(relay->exchange, finish, relay);
}

void relay_start(Relays *relays, Exchange *exchange, const Destination *destination, const char *target,
                 RelayRefusal *refuse)
{
    Relay *relay = g_new(Relay, 1);
    *relay = (Relay){
        .relays = relays,
        .link = {relay},
        .exchange = exchange,
        .refuse = refuse,
        .deadline = timer_new(relays->loop, on_deadline, relay),
        .http = http1_new(relays->loop, destination),
    };
    g_queue_push_tail_link(&relays->open, &relay->link);
    timer_start(relay->deadline, PATIENCE);
    Arena *arena = &exchange->arena;
    HttpRequest request = {exchange->request.method, target};
    SPAN_EACH (header, exchange->request.headers) {
        if (is_about_switching(header->name))
            span_append(arena, request.headers, (Header){header->name, without_token(arena, header->value)});
    }
    http1_send(relay->http, &request, (Receiver){on_head, on_data, on_end, relay});
}

void relays_clear(Relays *relays)
{
    while (relays->open.head)
        break_off(g_queue_peek_head(&relays->open));
}
