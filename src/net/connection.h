/* One of a listener's connections. It makes exchanges of evhttp's requests, and keeps the deadlines that evhttp
 * cannot: its one timeout would cut a quiet watch, and never a peer that sends a byte now and then. */
#pragma once
#include <event2/http.h>
#include <openssl/ssl.h>

#include "net/exchange.h"

/* What the connections of a listener share. */
typedef struct {
    Loop *loop;
    Handler handler;
    Duration patience;
    size_t largest_input; /* A peer with more than this waiting to be parsed is cut off. */
    size_t most_arriving; /* Likewise one that takes the bytes of all unfinished requests above this. */
    size_t arriving;
    GQueue open;
    Callback *on_closed;
    void *context;
} Connections;

/* For evhttp to put an accepted socket in. The connection lasts as long as the result does. */
struct bufferevent *connections_add(Connections *connections, SSL_CTX *tls);

void connections_handle(struct evhttp_request *request);

/* Closes the one that has been idle longest, unless its peer is likely to be about to use it. */
bool connections_can_spare_one(const Connections *connections);
void connections_spare_one(Connections *connections);

/* After evhttp has closed them all: libevent frees them later, when connections may be gone. */
void connections_disown(Connections *connections);
