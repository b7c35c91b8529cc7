/* A server's side of TLS: what it shows, and whom it believes. */
#pragma once
#include <openssl/ssl.h>

#include "net/listener.h"

/* client_authority is PEM, or NULL to ask for no certificate. */
SSL_CTX *tls_context_new(const KeyPair *serving, const char *client_authority, const TlsPolicy *policy, GError **error);

/* Empty unless the peer showed a certificate from the authority that is still valid. */
Identity tls_identity(const SSL *session, Arena *arena);
