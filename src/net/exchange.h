/* One request to a server and its answer, whether it came over a socket or from this process. */
#pragma once
#include "net/http.h"
#include "net/loop.h"

/* The subject of a verified client certificate. */
typedef struct {
    const char *user; /* Its common name; NULL where there was no certificate. */
    SPAN(const char *) groups;
} Identity;

typedef struct Exchange {
    HttpRequest request;
    Identity identity;
    const char *peer; /* Its address; NULL for this process. */
    Arena arena;      /* Holds the above, and whatever the handler adds. */
} Exchange;

/* It must finish each exchange once, now or later, by exchange_reply or exchange_end. Until then the exchange stays
 * valid, also when the peer has left; what is then written to it is dropped. */
typedef struct {
    void (*handle)(void *context, Exchange *exchange);
    void *context;
} Handler;

/* Before the answer starts. A value's control characters become spaces. */
void exchange_add_header(Exchange *exchange, const char *name, const char *value);

/* Copies body, and frees the exchange. */
void exchange_reply(Exchange *exchange, int status, const char *content_type, Bytes body);

/* Starts an answer of status 200 that has no set length and no time limit. on_gone is called, never from within one of
 * these functions, if the peer leaves or the server stops first; it must call exchange_end. */
void exchange_begin(Exchange *exchange, const char *content_type, Callback *on_gone, void *context);
void exchange_write(Exchange *exchange, Bytes data);

/* Lets the peer stop reading for as long as it likes, as a pager does, provided that it is still there. */
void exchange_allow_stalls(Exchange *exchange);

/* Answers 101, and lends the connection with its callbacks until exchange_abort, which on_gone must call if the server
 * stops first. NULL where the peer has left, or is this process. */
struct bufferevent *exchange_switch(Exchange *exchange, Callback *on_gone, void *context);

/* The bytes written that the peer has not yet taken. */
size_t exchange_backlog(const Exchange *exchange);

/* Calls on_drained once, when the backlog is next empty. */
void exchange_on_drained(Exchange *exchange, Callback *on_drained, void *context);

/* Each frees the exchange. The second drops the backlog, and closes the connection. */
void exchange_end(Exchange *exchange);
void exchange_abort(Exchange *exchange);
