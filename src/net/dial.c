#include "net/dial.h"

#include <errno.h>
#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.h"
#include "net/lookup.h"
#include "net/passage.h"
#include "net/tcp.h"

/* An address that drops packets must leave time for the next. */
static const struct timeval time_for_one_of_many = {.tv_sec = 3};

enum { OPTIONS = BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS };

struct Dial {
    Loop *loop;
    Destination to;
    Lookup *lookup;
    struct addrinfo *addresses, *next;
    struct event *connecting; /* Owns its socket. */
    Dial *to_proxy;
    Passage passage;
    struct bufferevent *greeting; /* While the proxy is asked, and while TLS shakes hands. */
    Timer *deadline;
    const char *failure; /* Of the last address. */
    DialHandler *on_done;
    void *context;
    Arena arena;
};

bool destination_parse(Arena *arena, const char *url, Destination *destination, bool *needs_tls, GError **error)
{
    const char *path = g_str_has_prefix(url, "unix://") ? url + strlen("unix://") : url;
    *needs_tls = g_str_has_prefix(url, "https://");
    if (path[0] == '/') {
        *destination = (Destination){.host = arena_strdup(arena, path)};
        return strlen(path) < sizeof((struct sockaddr_un){0}.sun_path) ||
               error_set(error, BERTH_ERROR_USAGE, "%s is too long for the path of a socket", path);
    }
    g_autofree char *host = NULL;
    int port = -1;
    if (!(*needs_tls || g_str_has_prefix(url, "http://")) ||
        !g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, &port, NULL) || !*host || port == 0)
        return error_set(error, BERTH_ERROR_USAGE,
                         "\"%s\" is none of https://HOST:PORT, http://HOST:PORT, unix:///PATH", url);
    *destination = (Destination){arena_strdup(arena, host), port > 0 ? port : *needs_tls ? 443 : 80};
    return true;
}

Destination destination_copy(Arena *arena, const Destination *destination)
{
    if (destination->tls)
        SSL_CTX_up_ref(destination->tls);
    Destination copy = *destination;
    copy.host = arena_strdup(arena, destination->host);
    copy.server_name = arena_strdup(arena, destination->server_name ?: destination->host);
    return copy;
}

const char *destination_authority(Arena *arena, const Destination *destination)
{
    if (destination->port == 0)
        return "localhost";
    return arena_printf(arena, strchr(destination->host, ':') ? "[%s]:%d" : "%s:%d", destination->host,
                        destination->port);
}

static const char *errno_text(int number)
{
    g_autofree char *text = g_ascii_strdown(g_strerror(number), -1);
    return g_intern_string(text);
}

bool connection_speaks_http2(struct bufferevent *connection)
{
    const SSL *session = bufferevent_openssl_get_ssl(connection);
    return session && tls_chose_http2(session);
}

static bool doubts_its_peer(const SSL *session)
{
    return session && SSL_get_verify_mode(session) != SSL_VERIFY_NONE && SSL_get_verify_result(session) != X509_V_OK;
}

const char *connection_failure(struct bufferevent *connection, short events)
{
    int number = errno;
    const SSL *session = bufferevent_openssl_get_ssl(connection);
    if (doubts_its_peer(session))
        return X509_verify_cert_error_string(SSL_get_verify_result(session));
    for (unsigned long code; session && (code = bufferevent_get_openssl_error(connection));) {
        if (ERR_GET_LIB(code) == ERR_LIB_SSL && ERR_reason_error_string(code))
            return ERR_reason_error_string(code);
    }
    if (events & BEV_EVENT_TIMEOUT)
        return "i/o timeout";
    return (events & BEV_EVENT_ERROR) && number ? errno_text(number) : "EOF";
}

static int take_socket(Dial *dial)
{
    int fd = event_get_fd(dial->connecting);
    g_clear_pointer(&dial->connecting, event_free);
    return fd;
}

void dial_cancel(Dial *dial)
{
    if (!dial)
        return;
    dial_cancel(dial->to_proxy);
    passage_clear(&dial->passage);
    lookup_cancel(dial->lookup);
    g_clear_pointer(&dial->addresses, freeaddrinfo);
    if (dial->connecting)
        close(take_socket(dial));
    g_clear_pointer(&dial->greeting, bufferevent_free);
    timer_free(dial->deadline);
    SSL_CTX_free(dial->to.tls);
    arena_clear(&dial->arena);
    g_free(dial);
}

static void finish(Dial *dial, struct bufferevent *connection, const char *cause)
{
    const Destination *to = &dial->to;
    g_autofree char *failure = NULL;
    if (!connection)
        failure = g_strdup_printf("dial %s %s: %s", to->port ? "tcp" : "unix",
                                  to->port ? destination_authority(&dial->arena, to) : to->host, cause);
    DialHandler *on_done = dial->on_done;
    void *context = dial->context;
    dial_cancel(dial);
    on_done(context, connection, failure);
}

static void on_greeted(struct bufferevent *connection, short events, void *context)
{
    Dial *dial = context;
    if (!(events & BEV_EVENT_CONNECTED)) {
        const char *cause = connection_failure(connection, events);
        bool is_doubted = doubts_its_peer(bufferevent_openssl_get_ssl(connection));
        finish(dial, NULL,
               arena_printf(&dial->arena, "tls: %s%s", is_doubted ? "cannot verify the certificate: " : "", cause));
        return;
    }
    bufferevent_setcb(connection, NULL, NULL, NULL, NULL);
    finish(dial, g_steal_pointer(&dial->greeting), NULL);
}

static SSL *new_session(const Dial *dial)
{
    return tls_client_session(dial->to.tls, dial->to.server_name, dial->to.offers_http2);
}

static void await_handshake(Dial *dial, struct bufferevent *connection)
{
    dial->greeting = connection;
    bufferevent_openssl_set_allow_dirty_shutdown(connection, true);
    bufferevent_setcb(connection, NULL, NULL, on_greeted, dial);
}

static void take_over(Dial *dial, int fd)
{
    struct event_base *base = loop_base(dial->loop);
    if (dial->to.port)
        tcp_tune(fd);
    if (dial->to.tls)
        await_handshake(
            dial, bufferevent_openssl_socket_new(base, fd, new_session(dial), BUFFEREVENT_SSL_CONNECTING, OPTIONS));
    else
        finish(dial, bufferevent_socket_new(base, fd, OPTIONS), NULL);
}

static void shake_hands_through(Dial *dial, struct bufferevent *passage)
{
    await_handshake(dial, bufferevent_openssl_filter_new(loop_base(dial->loop), passage, new_session(dial),
                                                         BUFFEREVENT_SSL_CONNECTING, OPTIONS));
    /* libevent begins when the passage says that it can be written to, which one with its own TLS never does. */
    bufferevent_trigger(passage, EV_WRITE, BEV_TRIG_IGNORE_WATERMARKS | BEV_TRIG_DEFER_CALLBACKS);
}

static void fail_at_proxy(Dial *dial, const char *cause)
{
    finish(dial, NULL, arena_printf(&dial->arena, "through the proxy: %s", cause));
}

static void on_proxy_readable(struct bufferevent *connection, void *context)
{
    Dial *dial = context;
    if (!passage_hear(&dial->passage, bufferevent_get_input(connection), bufferevent_get_output(connection)))
        return;
    dial->passage.to = NULL;
    bufferevent_setcb(connection, NULL, NULL, NULL, NULL);
    if (dial->passage.refusal)
        fail_at_proxy(dial, dial->passage.refusal);
    else if (dial->to.tls)
        shake_hands_through(dial, connection);
    else
        finish(dial, g_steal_pointer(&dial->greeting), NULL);
}

static void on_proxy_gone(struct bufferevent *connection, short events, void *dial)
{
    fail_at_proxy(dial, connection_failure(connection, events));
}

static void on_proxy_dialed(void *context, struct bufferevent *connection, const char *failure)
{
    Dial *dial = context;
    dial->to_proxy = NULL;
    if (!connection) {
        fail_at_proxy(dial, failure);
        return;
    }
    dial->greeting = connection;
    dial->passage.to = &dial->to;
    passage_ask(&dial->passage, bufferevent_get_output(connection));
    bufferevent_setcb(connection, on_proxy_readable, NULL, on_proxy_gone, dial);
    bufferevent_enable(connection, EV_READ | EV_WRITE);
}

static void note_failure(Dial *dial, int number)
{
    dial->failure = arena_printf(&dial->arena, "connect: %s", errno_text(number));
}

static void try_next_address(Dial *dial);

static void on_writable(int fd, short what, void *context)
{
    Dial *dial = context;
    int number = 0;
    getsockopt(take_socket(dial), SOL_SOCKET, SO_ERROR, &number, &(socklen_t){sizeof number});
    if (what & EV_TIMEOUT)
        number = ETIMEDOUT;
    if (number == 0) {
        take_over(dial, fd);
        return;
    }
    close(fd);
    note_failure(dial, number);
    try_next_address(dial);
}

static bool begin_connecting(Dial *dial, const struct sockaddr *address, socklen_t size)
{
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || (connect(fd, address, size) != 0 && errno != EINPROGRESS)) {
        note_failure(dial, errno);
        if (fd >= 0)
            close(fd);
        return false;
    }
    dial->connecting = event_new(loop_base(dial->loop), fd, EV_WRITE, on_writable, dial);
    event_add(dial->connecting, dial->next ? &time_for_one_of_many : NULL);
    return true;
}

static void try_next_address(Dial *dial)
{
    while (dial->next) {
        const struct addrinfo *address = dial->next;
        dial->next = address->ai_next;
        if (begin_connecting(dial, address->ai_addr, address->ai_addrlen))
            return;
    }
    timer_soon(dial->deadline);
}

static void on_found(void *context, struct addrinfo *addresses, const char *failure)
{
    Dial *dial = context;
    dial->lookup = NULL;
    dial->next = dial->addresses = addresses;
    dial->failure = failure;
    try_next_address(dial);
}

static void on_deadline(void *context)
{
    Dial *dial = context;
    if (dial->to_proxy || (dial->greeting && dial->passage.to))
        fail_at_proxy(dial, "i/o timeout");
    else
        finish(dial, NULL, dial->lookup || dial->connecting || dial->greeting ? "i/o timeout" : dial->failure);
}

Dial *dial_start(Loop *loop, const Destination *destination, Duration timeout, DialHandler *on_done, void *context)
{
    Dial *dial = g_new(Dial, 1);
    *dial = (Dial){.loop = loop, .on_done = on_done, .context = context};
    dial->to = destination_copy(&dial->arena, destination);
    dial->deadline = timer_new(loop, on_deadline, dial);
    timer_start(dial->deadline, timeout);
    if (dial->to.proxy) {
        dial->to_proxy = dial_start(loop, &dial->to.proxy->place, timeout, on_proxy_dialed, dial);
        return dial;
    }
    if (dial->to.port) {
        dial->lookup = lookup_start(loop, dial->to.host, dial->to.port, on_found, dial);
        return dial;
    }
    struct sockaddr_un address = {AF_UNIX};
    g_strlcpy(address.sun_path, dial->to.host, sizeof address.sun_path);
    if (!begin_connecting(dial, (struct sockaddr *)&address, sizeof address))
        timer_soon(dial->deadline);
    return dial;
}
