/* A proxy on loopback for one connection. It answers from a script, and then joins its guest to a port. */
#pragma once
#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/listener.h>

#include "net/site.h"
#include "net/socket.h"
#include "net/tls.h"

#define RAW(literal) \
    { \
        literal, sizeof(literal) - 1 \
    }

typedef struct {
    const char *start; /* Of its URL, up to the host. */
    Bytes script[4];   /* A line for each thing that it is asked. */
} ProxyKind;

static const ProxyKind proxy_kinds[] = {
    {"http://me:p%40ss@", {RAW("HTTP/1.1 200 OK\r\n\r\n")}},
    {"https://me:p%40ss@", {RAW("HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\n")}},
    {"socks5://", {RAW("\5\0"), RAW("\5\0\0\1\0\0\0\0\0\0")}},
    {"socks5://me:p%40ss@", {RAW("\5\2"), RAW("\1\0"), RAW("\5\0\0\3\2xy\0\0")}},
};

typedef struct {
    const Bytes *script;
    SSL_CTX *tls;
    struct evconnlistener *socket;
    struct bufferevent *guest, *server;
    int server_port;
    char *url;
    GString *asked;
} Middleman;

static inline void middleman_pass_on(struct bufferevent *from, void *to)
{
    bufferevent_write_buffer(to, bufferevent_get_input(from));
}

static inline void middleman_on_asked(struct bufferevent *guest, void *context)
{
    Middleman *proxy = context;
    char question[512];
    g_string_append_len(proxy->asked, question, (ssize_t)bufferevent_read(guest, question, sizeof question));
    bufferevent_write(guest, proxy->script->data, proxy->script->size);
    if ((++proxy->script)->size)
        return;
    int fd = socket_to(proxy->server_port);
    evutil_make_socket_nonblocking(fd);
    proxy->server = bufferevent_socket_new(bufferevent_get_base(guest), fd, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_setcb(guest, middleman_pass_on, NULL, NULL, proxy->server);
    bufferevent_setcb(proxy->server, middleman_pass_on, NULL, NULL, guest);
    bufferevent_enable(proxy->server, EV_READ);
}

static inline void middleman_on_accept(struct evconnlistener *socket, int fd, G_GNUC_UNUSED struct sockaddr *address,
                                       G_GNUC_UNUSED int size, void *context)
{
    Middleman *proxy = context;
    struct event_base *base = evconnlistener_get_base(socket);
    assert_null(proxy->guest);
    proxy->guest = proxy->tls ? bufferevent_openssl_socket_new(base, fd, SSL_new(proxy->tls), BUFFEREVENT_SSL_ACCEPTING,
                                                               BEV_OPT_CLOSE_ON_FREE)
                              : bufferevent_socket_new(base, fd, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_setcb(proxy->guest, middleman_on_asked, NULL, NULL, proxy);
    bufferevent_enable(proxy->guest, EV_READ);
}

/* Leads the site's transport through it to server_port, under a name that only the proxy is told. */
static inline void middleman_open(Middleman *proxy, const ProxyKind *kind, Site *site, int server_port)
{
    int port, fd = socket_bound(&port);
    evutil_make_socket_nonblocking(fd);
    *proxy = (Middleman){
        .script = kind->script,
        .socket = evconnlistener_new(loop_base(site->loop), middleman_on_accept, proxy, LEV_OPT_CLOSE_ON_FREE, 1, fd),
        .server_port = server_port,
        .url = g_strdup_printf("%s127.0.0.1:%d", kind->start, port),
        .asked = g_string_new(NULL),
    };
    if (g_str_has_prefix(kind->start, "https"))
        proxy->tls = tls_context_new(&keys()->serving, NULL, &(TlsPolicy){0}, NULL);
    site_connect(site, (Endpoint){"https://localhost:258", keys()->authority.certificate, "site.test", proxy->url});
}

static inline void middleman_hang_up(Middleman *proxy)
{
    g_clear_pointer(&proxy->guest, bufferevent_free);
    g_clear_pointer(&proxy->server, bufferevent_free);
}

static inline void middleman_clear(Middleman *proxy)
{
    middleman_hang_up(proxy);
    evconnlistener_free(proxy->socket);
    SSL_CTX_free(proxy->tls);
    g_free(proxy->url);
    g_string_free(proxy->asked, TRUE);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Middleman, middleman_clear)
