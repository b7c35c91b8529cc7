/* A client's HTTP/2 connection, and the streams on it. */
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
    bool is_answered;
    Duration opened;
    int32_t id;
    GList link;
} Http2Stream;

/* None may call a function of this file. */
typedef struct {
    void (*on_header)(Http2Stream *stream, const char *name, const char *value);
    void (*on_data)(Http2Stream *stream);                     /* Also after each block of headers. */
    void (*on_end)(Http2Stream *stream, const char *failure); /* NULL for an answer that came whole. */
} Http2Reader;

/* Borrows destination. It is dialed for the first stream, and again after it breaks. */
Http2 *http2_new(Loop *loop, const Destination *destination, Http2Reader reader);

/* Takes a connection, and is of no use once that breaks. It starts news whenever it may have gained room or lost its
 * use, and when it falls idle. Under load it trades a little delay for fewer wake-ups. */
Http2 *http2_over(Loop *loop, struct bufferevent *connection, Http2Reader reader, Timer *news);

void http2_free(Http2 *http2); /* Close its streams first. */

/* Ends every stream with failure, and closes the connection. */
void http2_reset(Http2 *http2, const char *failure);

/* Whether the connection is open, and the server has shown that it speaks HTTP/2. */
bool http2_is_ready(const Http2 *http2);

/* For one from http2_over, which must have room for each stream that is opened. */
bool http2_has_room(const Http2 *http2);
bool http2_is_greeting(const Http2 *http2);    /* The server has yet to say how many streams it takes. */
Duration http2_idle_since(const Http2 *http2); /* An uptime, or INSTANT_NEVER while it has a stream. */
void http2_retire(Http2 *http2);               /* It never has room again. */

/* For one that has an open stream. Sends a ping, and resets the connection if nothing at all comes within patience. */
void http2_doubt(Http2 *http2, Duration patience);

void http2_open(Http2 *http2, Http2Stream *stream, Headers headers);
void http2_resume(Http2 *http2, Http2Stream *stream); /* More was added to out. */
void http2_close(Http2 *http2, Http2Stream *stream);  /* Accepts one that has ended. */
