#include "net/pem.h"

#include <openssl/err.h>
#include <openssl/pem.h>

/* Without one, OpenSSL asks the terminal. */
static char empty_password[] = "";

void certificates_free(Certificates *certificates)
{
    sk_X509_pop_free(certificates, X509_free);
}

Certificates *pem_read_certificates(const char *text, const char *what, GError **error)
{
    g_autoptr(BIO) input = BIO_new_mem_buf(text, -1);
    g_autoptr(Certificates) certificates = sk_X509_new_null();
    for (X509 *next; (next = PEM_read_bio_X509(input, NULL, NULL, empty_password));)
        sk_X509_push(certificates, next);
    bool is_at_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
    ERR_clear_error();
    if (is_at_end && sk_X509_num(certificates) > 0)
        return g_steal_pointer(&certificates);
    error_set(error, BERTH_ERROR_INPUT, "%s holds %s", what, is_at_end ? "no PEM certificate" : "a broken certificate");
    return NULL;
}

EVP_PKEY *pem_read_key(const char *text, const char *what, GError **error)
{
    g_autoptr(BIO) input = BIO_new_mem_buf(text, -1);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(input, NULL, NULL, empty_password);
    ERR_clear_error();
    if (!key)
        error_set(error, BERTH_ERROR_INPUT, "%s is not an unencrypted private key in PEM", what);
    return key;
}

bool openssl_fail(GError **error, const char *action)
{
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    return error_set(error, BERTH_ERROR_INPUT, "cannot %s: %s", action, reason ? reason : "OpenSSL gives no reason");
}

const char *pem_text_of_entry(Arena *arena, const X509_NAME_ENTRY *entry)
{
    unsigned char *text = NULL;
    int length = ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(entry));
    const char *copy = length > 0 && !memchr(text, 0, length) ? arena_strndup(arena, (char *)text, length) : NULL;
    OPENSSL_free(text);
    return copy;
}
