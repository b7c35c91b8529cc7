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

/* For a key that stays on its own machine: the holder makes it and applies, and the authority signs. All is PEM. */
const char *certificate_new_key(Arena *arena, GError **error);
const char *certificate_apply(Arena *arena, const char *name, const char *key, GError **error);

typedef struct {
    const char *name;
    const char *fingerprint; /* Of its public key. */
} Applicant;

/* Checks that whoever applies has the key. */
bool certificate_read_application(Arena *arena, const char *application, Applicant *applicant, GError **error);

/* Takes nothing but the key from the application. */
const char *certificate_sign(Arena *arena, const CertificateRequest *request, const char *application,
                             const KeyPair *authority, GError **error);

/* The SHA-256 of the first certificate in a text, in hexadecimal. */
const char *certificate_fingerprint(Arena *arena, const char *text, GError **error);

/* That certificate alone, if it has the fingerprint; else NULL. */
const char *certificate_pinned(Arena *arena, const char *text, const char *fingerprint);

typedef struct {
    Instant issued, expires;
} CertificateLife;

/* Of a certificate that was made here. Zeroed if it cannot be read. */
CertificateLife certificate_life(const char *text);

/* Whether pair belongs together, comes from authority, names all the request's hosts and lasts until it expires. */
bool certificate_satisfies(const KeyPair *pair, const CertificateRequest *request, const KeyPair *authority);
