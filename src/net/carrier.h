/* The other side of an exchange: what brings its request, and takes its answer to the peer. */
#pragma once
#include "net/exchange.h"

/* After reply, end or abort the exchange is no more. None may call the handler back. */
typedef struct {
    void (*reply)(void *carrier, int status, Headers headers, Bytes body);
    void (*begin)(void *carrier, Headers headers);
    void (*write)(void *carrier, Bytes data);
    size_t (*backlog)(const void *carrier);
    void (*end)(void *carrier);
    void (*abort)(void *carrier);
    /* NULL where there is no socket. */
    void (*allow_stalls)(void *carrier);
    struct bufferevent *(*switch_protocols)(void *carrier, Headers headers);
} CarrierOps;

/* The caller fills in the request and the identity. */
Exchange *exchange_new(Loop *loop, const CarrierOps *ops, void *carrier);

/* The peer has left: the carrier hears no more, and must forget the exchange. */
void exchange_orphan(Exchange *exchange);

/* The backlog has just become empty. */
void exchange_note_drained(Exchange *exchange);
