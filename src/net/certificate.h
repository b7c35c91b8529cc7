/* Makes and checks X.509 certificates. Keys are ECDSA P-256, which take a millisecond to make. */
#pragma once
#include "base/instant.h"
#include "base/span.h"

/* Both as PEM. */
typedef struct {
    const char *certificate, *key;
} KeyPair;

/* The name under which an API server comes to a node's port. */
#define USER_KUBELET_CLIENT "kube-apiserver-kubelet-client"

typedef enum { USE_AUTHORITY, USE_SERVER, USE_CLIENT } CertificateUse;

typedef struct {
    CertificateUse use;
    const char *name;
    const char *const *groups; /* Of a client. Ends in NULL, or is NULL. */
    const char *const *hosts;  /* Of a server: DNS names and IP addresses. Likewise. */
    Instant expires;
} CertificateRequest;

/* authority is NULL for one that signs itself. */
bool certificate_issue(Arena *arena, const CertificateRequest *request, const KeyPair *authority, KeyPair *issued,
                       GError **error);

/* Whether pair belongs together, comes from authority, names all the request's hosts and lasts until it expires. */
bool certificate_satisfies(const KeyPair *pair, const CertificateRequest *request, const KeyPair *authority);
