/* Opens a connection: TCP or a unix socket, with or without TLS and a proxy. Failures read as those of Kubernetes'
 * programs. */
#pragma once
#include <event2/bufferevent.h>
#include <event2/event.h>

#include "net/loop.h"
#include "net/tls.h"

typedef struct Dial Dial;
typedef struct Proxy Proxy;

typedef struct {
    const char *host; /* A name or an address; or, where port is 0, the path of a unix socket. */
    int port;
    SSL_CTX *tls;            /* From tls_client_new, or NULL for none. */
    const char *server_name; /* The name that the certificate must have, or NULL for host. */
    const Proxy *proxy;      /* NULL for none. A copy borrows it. */
    bool offers_http2;       /* Beside HTTP/1.1, for the server to choose. */
} Destination;

struct Proxy {
    Destination place;
    bool is_socks;
    const char *user, *password; /* Both NULL for none. */
};

/* Reads unix:///PATH, /PATH, http://HOST[:PORT] or https://HOST[:PORT]. The caller gives the last one its tls. */
bool destination_parse(Arena *arena, const char *url, Destination *destination, bool *needs_tls, GError **error);

/* The copy holds a reference to tls, for SSL_CTX_free. */
Destination destination_copy(Arena *arena, const Destination *destination);

/* HOST:PORT, as a request names it. */
const char *destination_authority(Arena *arena, const Destination *destination);

/* It owns connection, which is NULL if failure is not. Freeing that closes the socket. */
typedef void DialHandler(void *context, struct bufferevent *connection, const char *failure);

/* Copies destination. on_done is called once, on a later turn of the loop, and the dial is then no more. */
Dial *dial_start(Loop *loop, const Destination *destination, Duration timeout, DialHandler *on_done, void *context);
void dial_cancel(Dial *dial); /* Accepts NULL. */

bool connection_speaks_http2(struct bufferevent *connection);

/* Why a connection has ended, for its event callback. The text lasts. */
const char *connection_failure(struct bufferevent *connection, short events);
