/* Either side of TLS: what it shows, and whom it believes. */
#pragma once
#include <openssl/ssl.h>

#include "net/listener.h"

/* client_authority is PEM, or NULL to ask for no certificate. */
SSL_CTX *tls_context_new(const KeyPair *serving, const char *client_authority, const TlsPolicy *policy, GError **error);

/* Empty unless the peer showed a certificate from the authority that is still valid. */
Identity tls_identity(const SSL *session, Arena *arena);

typedef struct {
    const char *authority; /* PEM. With none, the system's. */
    bool skips_verification;
    KeyPair identity;  /* Zeroed for none. */
    bool speaks_http2; /* And nothing else. */
} TlsClientOptions;

SSL_CTX *tls_client_new(const TlsClientOptions *options, GError **error);

/* The server's certificate must have server_name, which may be an address. */
SSL *tls_client_session(SSL_CTX *context, const char *server_name, bool offers_http2);
bool tls_chose_http2(const SSL *session);

/* Reads a record that has arrived, without waiting. 0 if there is none, and -1 at the connection's end. */
enum { TLS_LARGEST_RECORD = 16 * 1024 };
int tls_read_record(SSL *session, char record[static TLS_LARGEST_RECORD]);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL_CTX, SSL_CTX_free)
