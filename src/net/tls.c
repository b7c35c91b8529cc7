#include "net/tls.h"

#include <openssl/err.h>

#include "net/pem.h"

static bool show_pair(SSL_CTX *context, const KeyPair *pair, bool is_serving, GError **error)
{
    const char *what = is_serving ? "the serving certificate" : "the client certificate";
    g_autoptr(Certificates) chain = pem_read_certificates(pair->certificate, what, error);
    what = is_serving ? "the serving key" : "the client key";
    g_autoptr(EVP_PKEY) key = chain ? pem_read_key(pair->key, what, error) : NULL;
    if (!key)
        return false;
    g_autoptr(X509) leaf = sk_X509_shift(chain);
    return SSL_CTX_use_cert_and_key(context, leaf, key, chain, 1) == 1 ||
           openssl_fail(error, is_serving ? "serve with this certificate and key" : "use this certificate and key");
}

/* The verdict is kept with the session. A stranger may still ask for what is public, or bring a token. */
static int let_anyone_in(G_GNUC_UNUSED int is_verified, G_GNUC_UNUSED X509_STORE_CTX *store)
{
    return 1;
}

static bool ask_for_certificates(SSL_CTX *context, const char *authority, GError **error)
{
    g_autoptr(Certificates) trusted = pem_read_certificates(authority, "the client authority", error);
    if (!trusted)
        return false;
    X509_STORE *store = SSL_CTX_get_cert_store(context);
    X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
    for (int i = 0; i < sk_X509_num(trusted); i++) {
        X509 *certificate = sk_X509_value(trusted, i);
        if (!X509_STORE_add_cert(store, certificate) || !SSL_CTX_add_client_CA(context, certificate))
            return openssl_fail(error, "trust the client authority");
    }
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, let_anyone_in);
    return true;
}

/* Whether any is left. Go's names for ChaCha20 may lack the hash at their end. */
static bool keep_suites(SSL_CTX *context, const TlsPolicy *policy)
{
    g_autoptr(GString) kept = g_string_new(NULL);
    const STACK_OF(SSL_CIPHER) *offered = SSL_CTX_get_ciphers(context);
    for (int i = 0; i < sk_SSL_CIPHER_num(offered); i++) {
        const SSL_CIPHER *suite = sk_SSL_CIPHER_value(offered, i);
        SPAN_EACH (name, policy->suites) {
            if (strstr(*name, "_WITH_") && g_str_has_prefix(SSL_CIPHER_standard_name(suite), *name))
                g_string_append_printf(kept, "%s:", SSL_CIPHER_get_name(suite));
        }
    }
    return kept->len > 0 && SSL_CTX_set_cipher_list(context, kept->str);
}

SSL_CTX *tls_context_new(const KeyPair *serving, const char *client_authority, const TlsPolicy *policy, GError **error)
{
    g_autoptr(SSL_CTX) context = SSL_CTX_new(TLS_server_method());
    if (!context || !SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20")) {
        openssl_fail(error, "set up TLS");
        return NULL;
    }
    bool has_tls_1_2 = !policy->needs_tls_1_3 && (policy->suites.n == 0 || keep_suites(context, policy));
    SSL_CTX_set_min_proto_version(context, has_tls_1_2 ? TLS1_2_VERSION : TLS1_3_VERSION);
    /* No session is resumed: nothing piles up, and each connection's certificate is checked afresh. */
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
    /* A quiet watch then holds no buffers. */
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    if (!show_pair(context, serving, true, error) ||
        (client_authority && !ask_for_certificates(context, client_authority, error)))
        return NULL;
    return g_steal_pointer(&context);
}

Identity tls_identity(const SSL *session, Arena *arena)
{
    Identity identity = {0};
    const X509 *certificate = SSL_get0_peer_certificate(session);
    if (!certificate || SSL_get_verify_result(session) != X509_V_OK ||
        X509_cmp_current_time(X509_get0_notAfter(certificate)) <= 0)
        return identity;
    const X509_NAME *subject = X509_get_subject_name(certificate);
    for (int i = 0; i < X509_NAME_entry_count(subject); i++) {
        const X509_NAME_ENTRY *entry = X509_NAME_get_entry(subject, i);
        int field = OBJ_obj2nid(X509_NAME_ENTRY_get_object(entry));
        const char *text = pem_text_of_entry(arena, entry);
        if (field == NID_commonName)
            identity.user = text;
        else if (field == NID_organizationName && text)
            span_append(arena, identity.groups, text);
    }
    return identity.user ? identity : (Identity){0};
}

static bool trust(SSL_CTX *context, const char *authority, GError **error)
{
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    if (!authority)
        return SSL_CTX_set_default_verify_paths(context) || openssl_fail(error, "read the system's authorities");
    g_autoptr(Certificates) trusted = pem_read_certificates(authority, "the certificate authority", error);
    X509_STORE *store = SSL_CTX_get_cert_store(context);
    X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
    for (int i = 0; i < sk_X509_num(trusted); i++) {
        if (!X509_STORE_add_cert(store, sk_X509_value(trusted, i)))
            return openssl_fail(error, "trust the certificate authority");
    }
    return trusted != NULL;
}

SSL_CTX *tls_client_new(const TlsClientOptions *options, GError **error)
{
    g_autoptr(SSL_CTX) context = SSL_CTX_new(TLS_client_method());
    if (!context) {
        openssl_fail(error, "set up TLS");
        return NULL;
    }
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    if (options->speaks_http2)
        SSL_CTX_set_alpn_protos(context, (const unsigned char *)"\2h2", 3);
    if ((!options->skips_verification && !trust(context, options->authority, error)) ||
        (options->identity.certificate && !show_pair(context, &options->identity, false, error)))
        return NULL;
    return g_steal_pointer(&context);
}

/* No certificate has the dot that ends a full name, or the zone of an IPv6 address. */
static char *name_in_certificate(const char *host)
{
    size_t length = strchr(host, ':') ? strcspn(host, "%") : strlen(host);
    return g_strndup(host, length - (length > 1 && host[length - 1] == '.'));
}

SSL *tls_client_session(SSL_CTX *context, const char *server_name, bool offers_http2)
{
    static const unsigned char either[] = "\2h2\10http/1.1";
    g_autofree char *name = name_in_certificate(server_name);
    SSL *session = SSL_new(context);
    if (!session || !SSL_set1_host(session, name))
        g_error("cannot start TLS: out of memory");
    /* As in Kubernetes. An authority that checks the hosts in what it signs may let any common name through. */
    SSL_set_hostflags(session, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (!g_hostname_is_ip_address(name))
        SSL_set_tlsext_host_name(session, name);
    if (offers_http2)
        SSL_set_alpn_protos(session, either, sizeof either - 1);
    return session;
}

bool tls_chose_http2(const SSL *session)
{
    const unsigned char *name;
    unsigned size;
    SSL_get0_alpn_selected(session, &name, &size);
    return size == strlen("h2") && memcmp(name, "h2", size) == 0;
}

int tls_read_record(SSL *session, char record[static TLS_LARGEST_RECORD])
{
    ERR_clear_error();
    int size = SSL_read(session, record, TLS_LARGEST_RECORD);
    if (size > 0)
        return size;
    int cause = SSL_get_error(session, size);
    ERR_clear_error();
    return cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE ? 0 : -1;
}
