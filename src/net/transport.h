/* A way to send HTTP requests to one server: over the network, or to a handler in this process. */
#pragma once
#include "net/exchange.h"
#include "net/loop.h"

typedef struct Transport Transport;
typedef struct Transfer Transfer;

/* None is called from within send or cancel. Each may send, and may cancel any transfer that has not ended. */
typedef struct {
    void (*on_head)(void *context, int status, Headers headers);
    void (*on_data)(void *context, Bytes data);
    /* The last call. failure names the cause, or is NULL for an answer that came whole. */
    void (*on_end)(void *context, const char *failure);
    void *context;
} Receiver;

/* If nothing at all has come for this long when a request times out, a transport over the network resets itself. After
 * any other timeout, the request's HTTP/2 connection has this long to answer a ping. */
#define TRANSPORT_DEAD_SILENCE (4 * INSTANT_SECOND)

struct Transport {
    /* Copies the request. timeout is for the whole transfer, or 0. */
    Transfer *(*send)(Transport *transport, const HttpRequest *request, Duration timeout, Receiver receiver);
    /* Its receiver hears no more. */
    void (*cancel)(Transport *transport, Transfer *transfer);
    /* Fails all transfers and closes all connections, for a caller that has found them dead. */
    void (*reset)(Transport *transport);
    /* The client certificate and key, as PEM, for connections from now on. */
    void (*identify)(Transport *transport, const char *certificate, const char *key);
    /* Cancels all transfers. */
    void (*free)(Transport *transport);
};

typedef struct {
    const char *server; /* scheme://host[:port][/prefix] */
    /* Each of the rest may be NULL. */
    const char *authority;   /* PEM. With none, the system's. */
    const char *server_name; /* The name that the certificate must have, where it is not the host. */
    const char *proxy;       /* With none, HTTPS_PROXY and NO_PROXY count. */
    bool skips_verification;
} Endpoint;

/* HTTP/2 where the server has it, else HTTP/1.1. Follows no redirect, and of its own accord repeats only what the
 * server has not read, or a GET. The answer to a request with Accept-Encoding is freed of its gzip. */
Transport *transport_to_server(Loop *loop, const Endpoint *endpoint, GError **error);

typedef Transport *TransportMaker(Loop *loop, const Endpoint *endpoint, GError **error);

/* To one of several servers that stand for each other: the first, until it fails or hangs. A request that was under way
 * then fails. patience is how long a server may be silent before it is in doubt; 0 for two seconds. */
Transport *transport_failover(Loop *loop, const Endpoint *endpoints, size_t n, TransportMaker *make, Duration patience,
                              GError **error);

/* Requests reach handler on a later turn of the loop, from a peer with the given identity. */
Transport *transport_to_handler(Loop *loop, Handler handler, const Identity *identity);
