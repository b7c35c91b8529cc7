/* An HTTPS server. It hands each whole request to a handler. */
#pragma once
#include "net/certificate.h"
#include "net/exchange.h"

typedef struct Listener Listener;

/* Narrows what is offered: TLS 1.3, and TLS 1.2 with forward secrecy and AEAD. */
typedef struct {
    bool needs_tls_1_3;
    SPAN(const char *) suites; /* Of TLS 1.2, by their standard names; none for all. Borrowed. */
} TlsPolicy;

typedef struct {
    const char *address; /* An IP address, or NULL for all of this machine. */
    int port;            /* 0 for any that is free. */
    KeyPair serving;
    /* PEM, or NULL. A client may show a certificate from it; one from elsewhere counts as none. */
    const char *client_authority;
    bool shares_port; /* With other processes that say so too. */
    /* A larger one gets 413. Requests that are still arriving may hold 32 times as much together. */
    size_t largest_body;
    size_t most_connections; /* One more takes the place of one that is idle, or waits. */
    /* How long a request may take to arrive; 0 for 30 seconds. An idle connection is kept four times as long. */
    Duration patience;
    Handler handler;
    TlsPolicy policy;
} ListenerOptions;

Listener *listener_new(Loop *loop, const ListenerOptions *options, GError **error);

/* Accepts NULL. Closes every connection. An exchange that is not finished yet stays valid until it is. */
void listener_free(Listener *listener);

int listener_port(const Listener *listener);

/* Replaces serving and client_authority for connections from now on. A failure changes nothing. */
bool listener_rekey(Listener *listener, const KeyPair *serving, const char *client_authority, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listener, listener_free)
