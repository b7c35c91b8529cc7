/* Passes a request on to another server, and the answer back: as a stream, or after status 101 as a tunnel. It does not
 * look into either, so SPDY and WebSocket are a matter between the two ends. */
#pragma once
#include "net/dial.h"
#include "net/exchange.h"

/* Those under way. Zeroed but for the loop, it is ready for use. */
typedef struct {
    Loop *loop;
    GQueue open;
} Relays;

/* It must answer the exchange. text is the body of an answer that was no success; with status 0, why none came. */
typedef void RelayRefusal(Exchange *exchange, int status, const char *text);

/* Takes exchange. Of its request only the method goes on, and the headers that ask for another protocol. */
void relay_start(Relays *relays, Exchange *exchange, const Destination *destination, const char *target,
                 RelayRefusal *refuse);

/* Breaks them all off. */
void relays_clear(Relays *relays);

bool request_asks_to_switch(const HttpRequest *request);
