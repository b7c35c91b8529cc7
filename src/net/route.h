/* An endpoint, checked and taken apart, also in libcurl's terms. */
#pragma once
#include "net/libcurl.h"
#include "net/transport.h"

typedef struct {
    const char *base;  /* A request's URL, up to its target. */
    const char *place; /* The server's host and port. */
    const char *host, *server_name, *prefix;
    int port;
    const char *proxy; /* Empty for none. */
    const char *authority;
    /* With a server name the URL has that for its host, and this leads to the real one. Else NULL. */
    struct curl_slist *connect_to;
    bool is_secure, skips_verification;
} Route;

bool route_plan(Route *route, Arena *arena, const Endpoint *endpoint, GError **error);

/* Sets what all requests share. certificate and key may be NULL. route must outlive easy. */
void route_apply(const Route *route, CURL *easy, const char *certificate, const char *key);
