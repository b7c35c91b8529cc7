/* Joins two connections: each gets what the other sends, no faster than it takes it. */
#pragma once
#include <event2/bufferevent.h>

#include "net/loop.h"

typedef struct Tunnel Tunnel;

/* Borrows both. on_done is called when one has ended and all that it sent has arrived; it must free the tunnel. */
Tunnel *tunnel_new(Loop *loop, struct bufferevent *one, struct bufferevent *other, Callback *on_done, void *context);
void tunnel_free(Tunnel *tunnel); /* Accepts NULL. */
