/* One request and its answer on a stream of HTTP/2. Its receiver hears from the loop, never from within nghttp2. */
#pragma once
#include "net/http2.h"
#include "net/transport.h"

typedef struct Http2Call Http2Call;

/* For the connections that carry these calls. */
extern const Http2Reader http2_call_reader;

/* Copies request, which has a Host. */
Http2Call *http2_call_new(Loop *loop, Http2 *http2, const HttpRequest *request, Receiver receiver);
void http2_call_free(Http2Call *call); /* Accepts NULL. The receiver may call it too, and hears no more. */

/* Whether the server may have acted on the request. */
bool http2_call_was_sent(const Http2Call *call);

/* It has timed out: finds out whether its connection is dead. */
void http2_call_doubt(const Http2Call *call);
