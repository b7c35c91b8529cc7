/* A client's HTTP/2 connection, for grpc.c. It is opened for the first stream, and again after it breaks. */
#pragma once
#include <event2/buffer.h>

#include "net/dial.h"

typedef struct Http2 Http2;

/* The caller owns it, and fills in the buffers. */
typedef struct {
    struct evbuffer *out, *in;
    bool has_sent_all; /* The request ends once out is empty. */
    bool was_sent;
    bool is_open; /* From http2_open until it ends or is closed. */
    int32_t id;
    GList link;
} Http2Stream;

/* None may call a function of this file. */
typedef struct {
    void (*on_header)(Http2Stream *stream, const char *name, const char *value);
    void (*on_data)(Http2Stream *stream);
    void (*on_end)(Http2Stream *stream, const char *failure); /* NULL for an answer that came whole. */
} Http2Reader;

/* Borrows destination. */
Http2 *http2_new(Loop *loop, const Destination *destination, Http2Reader reader);
void http2_free(Http2 *http2); /* Close its streams first. */

/* Ends every stream with failure, and closes the connection. */
void http2_reset(Http2 *http2, const char *failure);

/* Whether the connection is open, and the server has shown that it speaks HTTP/2. */
bool http2_is_ready(const Http2 *http2);

void http2_open(Http2 *http2, Http2Stream *stream, Headers headers);
void http2_resume(Http2 *http2, Http2Stream *stream); /* More was added to out. */
void http2_close(Http2 *http2, Http2Stream *stream);  /* Accepts one that has ended. */
