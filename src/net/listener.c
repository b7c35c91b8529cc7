#include "net/listener.h"

#include <errno.h>
#include <event2/listener.h>
#include <netdb.h>
#include <netinet/in.h>
#include <unistd.h>

#include "base/error.h"
#include "net/connection.h"
#include "net/log.h"
#include "net/tcp.h"
#include "net/tls.h"

enum { LARGEST_HEAD = 64 * 1024, LARGEST_AT_ONCE = 32, ALL_METHODS = 2 * EVHTTP_REQ_PATCH - 1 };

static const Duration usual_patience = 30 * INSTANT_SECOND, pause_length = INSTANT_SECOND / 2;

struct Listener {
    struct evhttp *http;
    struct evconnlistener *socket; /* Belongs to http. */
    SSL_CTX *tls;
    TlsPolicy policy;
    Connections connections;
    size_t most_connections;
    Timer *pause;
    int port;
};

/* evhttp takes the socket's one context for itself, so a failure to accept has to look for its listener. */
static GSList *listeners;

static bool is_full(const Listener *listener)
{
    return listener->connections.open.length >= listener->most_connections;
}

static void accept_if_room(void *context)
{
    Listener *listener = context;
    if (!is_full(listener) || connections_can_spare_one(&listener->connections)) {
        evconnlistener_enable(listener->socket);
        return;
    }
    evconnlistener_disable(listener->socket);
    timer_start(listener->pause, pause_length); /* One may have gone idle by then. */
}

/* Out of descriptors, the socket stays readable: without a pause the loop would spin. */
static void on_accept_failure(struct evconnlistener *socket, G_GNUC_UNUSED void *http)
{
    log_warning("cannot accept a connection", "error", g_strerror(errno));
    evconnlistener_disable(socket);
    for (const GSList *link = listeners; link; link = link->next) {
        Listener *listener = link->data;
        if (listener->socket == socket)
            timer_start(listener->pause, pause_length);
    }
}

static struct bufferevent *on_accept(G_GNUC_UNUSED struct event_base *base, void *context)
{
    Listener *listener = context;
    if (is_full(listener))
        connections_spare_one(&listener->connections);
    struct bufferevent *stream = connections_add(&listener->connections, listener->tls);
    accept_if_room(listener);
    return stream;
}

static void on_request(struct evhttp_request *request, G_GNUC_UNUSED void *context)
{
    connections_handle(request);
}

/* -1, with errno set, if it cannot. */
static int listen_at(const struct addrinfo *place, bool shares_port)
{
    int fd = socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){shares_port}, sizeof(int));
    if (place->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    tcp_tune(fd); /* Accepted sockets inherit it. */
    if (bind(fd, place->ai_addr, place->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static int open_socket(const char *address, const ListenerOptions *options, GError **error)
{
    int port = options->port;
    if (!address) {
        int fd = open_socket("::", options, NULL);
        return fd >= 0 ? fd : open_socket("0.0.0.0", options, error);
    }
    g_autofree char *service = g_strdup_printf("%d", port);
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *place;
    if (getaddrinfo(address, service, &hints, &place) != 0) {
        error_set(error, BERTH_ERROR_USAGE, "cannot listen on \"%s\": it is not an IP address", address);
        return -1;
    }
    int fd = listen_at(place, options->shares_port);
    if (fd < 0)
        error_set(error, BERTH_ERROR_IO, "cannot listen on %s port %d: %s", address, port, g_strerror(errno));
    freeaddrinfo(place);
    return fd;
}

static int port_of(int fd)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address = {.v6 = {0}};
    getsockname(fd, &address.any, &(socklen_t){sizeof address});
    return ntohs(address.any.sa_family == AF_INET6 ? address.v6.sin6_port : address.v4.sin_port);
}

static void serve(Listener *listener, struct event_base *base, int fd, size_t largest_body)
{
    struct evhttp *http = listener->http = evhttp_new(base);
    evhttp_set_allowed_methods(http, ALL_METHODS);
    evhttp_set_max_headers_size(http, LARGEST_HEAD);
    evhttp_set_max_body_size(http, largest_body);
    /* Reads a body that is too large to its end: the peer would otherwise see a reset, and not the 413. */
    evhttp_set_flags(http, EVHTTP_SERVER_LINGERING_CLOSE);
    evhttp_set_default_content_type(http, NULL);
    evhttp_set_bevcb(http, on_accept, listener);
    evhttp_set_gencb(http, on_request, NULL);
    listener->socket = evconnlistener_new(base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);
    evconnlistener_set_error_cb(listener->socket, on_accept_failure);
    evhttp_bind_listener(http, listener->socket);
}

Listener *listener_new(Loop *loop, const ListenerOptions *options, GError **error)
{
    SSL_CTX *tls = tls_context_new(&options->serving, options->client_authority, &options->policy, error);
    int fd = tls ? open_socket(options->address, options, error) : -1;
    if (fd < 0) {
        SSL_CTX_free(tls);
        return NULL;
    }
    Listener *listener = g_new(Listener, 1);
    *listener = (Listener){.tls = tls, .policy = options->policy, .port = port_of(fd)};
    listener->most_connections = options->most_connections ? options->most_connections : SIZE_MAX;
    listener->pause = timer_new(loop, accept_if_room, listener);
    size_t largest_input = options->largest_body + 4 * LARGEST_HEAD;
    listener->connections = (Connections){
        .loop = loop,
        .handler = options->handler,
        .patience = options->patience ? options->patience : usual_patience,
        .largest_input = largest_input,
        .most_arriving = LARGEST_AT_ONCE * largest_input,
        .on_closed = accept_if_room,
        .context = listener,
    };
    serve(listener, loop_base(loop), fd, options->largest_body);
    listeners = g_slist_prepend(listeners, listener);
    return listener;
}

void listener_free(Listener *listener)
{
    if (!listener)
        return;
    listeners = g_slist_remove(listeners, listener);
    g_clear_pointer(&listener->http, evhttp_free);
    connections_disown(&listener->connections);
    timer_free(listener->pause);
    SSL_CTX_free(listener->tls);
    g_free(listener);
}

int listener_port(const Listener *listener)
{
    return listener->port;
}

bool listener_rekey(Listener *listener, const KeyPair *serving, const char *client_authority, GError **error)
{
    SSL_CTX *tls = tls_context_new(serving, client_authority, &listener->policy, error);
    if (!tls)
        return false;
    SSL_CTX_free(listener->tls);
    listener->tls = tls;
    return true;
}
