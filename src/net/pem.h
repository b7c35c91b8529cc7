/* OpenSSL's objects, read from PEM and freed by scope. */
#pragma once
#include <openssl/x509v3.h>

#include "base/arena.h"
#include "base/error.h"

typedef STACK_OF(X509) Certificates;

/* At least one. what names the text in the error: "the client authority". */
Certificates *pem_read_certificates(const char *text, const char *what, GError **error);
void certificates_free(Certificates *certificates);

/* An encrypted key is an error. */
EVP_PKEY *pem_read_key(const char *text, const char *what, GError **error);

/* A part of a subject. NULL for one that holds a NUL, which would make it read as another name. */
const char *pem_text_of_entry(Arena *arena, const X509_NAME_ENTRY *entry);

/* Sets *error to "cannot ACTION: " and OpenSSL's reason, empties OpenSSL's queue of errors, and returns false. */
bool openssl_fail(GError **error, const char *action);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Certificates, certificates_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)
