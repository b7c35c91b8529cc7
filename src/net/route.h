/* An endpoint, checked and taken apart: where to connect, and what each request must say to get there. */
#pragma once
#include "net/dial.h"
#include "net/transport.h"

typedef struct {
    Destination to;     /* Its tls changes with the identity. */
    const char *place;  /* The server's host and port, for messages. */
    const char *prefix; /* Of each target. */
    Headers headers;    /* For each request. Host is the first. */
    bool is_secure;
    TlsClientOptions trust;
    Proxy proxy;
    Arena arena;
} Route;

/* Fills in a zeroed route, which must then stay in its place. Clear it also after a failure. */
bool route_plan(Route *route, const Endpoint *endpoint, GError **error);
void route_clear(Route *route);

/* Sets the client certificate, or none. A failure changes nothing. */
bool route_identify(Route *route, KeyPair identity, GError **error);
