/* An HTTP/1.1 connection to a server. It is opened when a request needs it, and carries one at a time. */
#pragma once
#include "net/dial.h"
#include "net/transport.h"

typedef struct Http1 Http1;

/* Copies destination. */
Http1 *http1_new(Loop *loop, const Destination *destination);
Http1 *http1_over(Loop *loop, const Destination *destination, struct bufferevent *connection); /* Takes a new one. */
void http1_free(Http1 *http); /* Accepts NULL. The receiver may call it too, and hears no more. */

/* Copies request, and adds Host unless it has one, and the body's length. Failures are in Go's words. The next request
 * may be sent from on_end on. Only a GET is repeated, when a connection that was kept turns out to be closed. */
void http1_send(Http1 *http, const HttpRequest *request, Receiver receiver);

/* Whether the request may have reached the server. */
bool http1_was_sent(const Http1 *http);

/* While it is held, no more is read from the socket. */
void http1_hold(Http1 *http, bool is_held);

/* Within on_head, for status 101: frees http, and hands over its connection with what has followed the head. */
struct bufferevent *http1_surrender(Http1 *http);
