#include "net/certificate.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "net/loop.h"
#include "net/pem.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(GENERAL_NAMES, GENERAL_NAMES_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_REQ, X509_REQ_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_EXTENSION, X509_EXTENSION_free)

/* A certificate is valid from a little before it is made, for peers whose clocks are behind. */
enum { BACKDATE_SECONDS = 3600 };

enum { LEAST_SECURITY_BITS = 112 }; /* That of RSA with 2048. */

static const struct {
    const char *constraints, *key_usage, *purpose;
} uses[] = {
    [USE_AUTHORITY] = {"critical,CA:TRUE", "critical,digitalSignature,keyCertSign"},
    [USE_SERVER] = {"critical,CA:FALSE", "critical,digitalSignature", "serverAuth"},
    [USE_CLIENT] = {"critical,CA:FALSE", "critical,digitalSignature", "clientAuth"},
};

typedef struct {
    X509 *certificate;
    EVP_PKEY *key;
} Holder;

static void holder_clear(Holder *holder)
{
    X509_free(holder->certificate);
    EVP_PKEY_free(holder->key);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Holder, holder_clear)

static X509 *read_first(const char *text, GError **error)
{
    g_autoptr(Certificates) all = pem_read_certificates(text, "the certificate", error);
    return all ? sk_X509_shift(all) : NULL;
}

static bool holder_read(Holder *holder, const KeyPair *pair, GError **error)
{
    holder->certificate = read_first(pair->certificate, error);
    holder->key = holder->certificate ? pem_read_key(pair->key, "the key", error) : NULL;
    if (!holder->key)
        return false;
    return X509_check_private_key(holder->certificate, holder->key) ||
           openssl_fail(error, "use the key with the certificate");
}

/* Naming the string's type lifts OpenSSL's limit of 64 characters, which a node's name can pass. */
static bool add_to_name(X509_NAME *name, int field, const char *text)
{
    return X509_NAME_add_entry_by_NID(name, field, V_ASN1_UTF8STRING, (const unsigned char *)text, -1, -1, 0);
}

static bool set_subject(X509 *certificate, const CertificateRequest *request)
{
    X509_NAME *subject = X509_get_subject_name(certificate);
    for (const char *const *group = request->groups; group && *group; group++) {
        if (!add_to_name(subject, NID_organizationName, *group))
            return false;
    }
    return add_to_name(subject, NID_commonName, request->name);
}

static bool add_hosts(X509 *certificate, const char *const *hosts)
{
    if (!hosts || !*hosts)
        return true;
    g_autoptr(GENERAL_NAMES) names = GENERAL_NAMES_new();
    for (; *hosts; hosts++) {
        int type = g_hostname_is_ip_address(*hosts) ? GEN_IPADD : GEN_DNS;
        GENERAL_NAME *name = a2i_GENERAL_NAME(NULL, NULL, NULL, type, *hosts, 0);
        if (!name)
            return false;
        sk_GENERAL_NAME_push(names, name);
    }
    return X509_add1_ext_i2d(certificate, NID_subject_alt_name, names, 0, X509V3_ADD_DEFAULT) == 1;
}

static bool add_extension(X509V3_CTX *context, int field, const char *value)
{
    if (!value)
        return true;
    g_autoptr(X509_EXTENSION) extension = X509V3_EXT_nconf_nid(NULL, context, field, value);
    return extension && X509_add_ext(context->subject_cert, extension, -1);
}

static bool add_extensions(X509 *certificate, X509 *issuer, CertificateUse use)
{
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    return add_extension(&context, NID_basic_constraints, uses[use].constraints) &&
           add_extension(&context, NID_key_usage, uses[use].key_usage) &&
           add_extension(&context, NID_ext_key_usage, uses[use].purpose) &&
           add_extension(&context, NID_subject_key_identifier, "hash") &&
           add_extension(&context, NID_authority_key_identifier, issuer == certificate ? NULL : "keyid,issuer");
}

static bool fill_and_sign(const Holder *holder, const CertificateRequest *request, const Holder *issuer)
{
    X509 *certificate = holder->certificate;
    return X509_set_version(certificate, X509_VERSION_3) &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), loop_random() | 1) &&
           X509_gmtime_adj(X509_getm_notBefore(certificate), -BACKDATE_SECONDS) &&
           ASN1_TIME_set(X509_getm_notAfter(certificate), request->expires / INSTANT_SECOND) &&
           X509_set_pubkey(certificate, holder->key) && set_subject(certificate, request) &&
           X509_set_issuer_name(certificate, X509_get_subject_name(issuer->certificate)) &&
           add_extensions(certificate, issuer->certificate, request->use) && add_hosts(certificate, request->hosts) &&
           X509_sign(certificate, issuer->key, EVP_sha256());
}

static const char *text_of(Arena *arena, BIO *memory)
{
    char *data;
    long size = BIO_get_mem_data(memory, &data);
    return arena_strndup(arena, data, size);
}

bool certificate_issue(Arena *arena, const CertificateRequest *request, const KeyPair *authority, KeyPair *issued,
                       GError **error)
{
    g_auto(Holder) issuer = {0};
    if (authority && !holder_read(&issuer, authority, error)) {
        g_prefix_error(error, "the certificate authority: ");
        return false;
    }
    g_auto(Holder) holder = {X509_new(), EVP_EC_gen("P-256")};
    g_autoptr(BIO) certificate = BIO_new(BIO_s_mem()), key = BIO_new(BIO_s_mem());
    if (!holder.key || !fill_and_sign(&holder, request, authority ? &issuer : &holder) ||
        !PEM_write_bio_X509(certificate, holder.certificate) ||
        !PEM_write_bio_PrivateKey(key, holder.key, NULL, NULL, 0, NULL, NULL))
        return openssl_fail(error, "make a certificate");
    *issued = (KeyPair){text_of(arena, certificate), text_of(arena, key)};
    return true;
}

const char *certificate_new_key(Arena *arena, GError **error)
{
    g_autoptr(EVP_PKEY) key = EVP_EC_gen("P-256");
    g_autoptr(BIO) text = BIO_new(BIO_s_mem());
    if (key && PEM_write_bio_PrivateKey(text, key, NULL, NULL, 0, NULL, NULL))
        return text_of(arena, text);
    openssl_fail(error, "make a key");
    return NULL;
}

const char *certificate_apply(Arena *arena, const char *name, const char *key, GError **error)
{
    g_autoptr(EVP_PKEY) own = pem_read_key(key, "the key", error);
    if (!own)
        return NULL;
    g_autoptr(X509_REQ) application = X509_REQ_new();
    g_autoptr(BIO) text = BIO_new(BIO_s_mem());
    if (add_to_name(X509_REQ_get_subject_name(application), NID_commonName, name) &&
        X509_REQ_set_pubkey(application, own) && X509_REQ_sign(application, own, EVP_sha256()) &&
        PEM_write_bio_X509_REQ(text, application))
        return text_of(arena, text);
    openssl_fail(error, "make a signing request");
    return NULL;
}

static X509_REQ *read_application(const char *text, GError **error)
{
    g_autoptr(BIO) memory = BIO_new_mem_buf(text, -1);
    /* With no passphrase given, a text that claims to be encrypted would have OpenSSL ask at the terminal. */
    g_autoptr(X509_REQ) application = PEM_read_bio_X509_REQ(memory, NULL, NULL, "");
    EVP_PKEY *key = application ? X509_REQ_get0_pubkey(application) : NULL;
    if (!key || X509_REQ_verify(application, key) != 1)
        openssl_fail(error, "read the signing request");
    else if (EVP_PKEY_get_security_bits(key) < LEAST_SECURITY_BITS)
        error_set(error, BERTH_ERROR_INPUT, "the key of the signing request is too weak");
    else
        return g_steal_pointer(&application);
    return NULL;
}

/* Takes der. */
static const char *fingerprint_of(Arena *arena, unsigned char *der, int size)
{
    g_autofree char *digits = g_compute_checksum_for_data(G_CHECKSUM_SHA256, der, MAX(size, 0));
    OPENSSL_free(der);
    return arena_strdup(arena, digits);
}

bool certificate_read_application(Arena *arena, const char *application, Applicant *applicant, GError **error)
{
    g_autoptr(X509_REQ) read = read_application(application, error);
    if (!read)
        return false;
    const X509_NAME *subject = X509_REQ_get_subject_name(read);
    const X509_NAME_ENTRY *entry =
        X509_NAME_get_entry(subject, X509_NAME_get_index_by_NID(subject, NID_commonName, -1));
    const char *name = entry ? pem_text_of_entry(arena, entry) : NULL;
    unsigned char *der = NULL;
    int size = i2d_PUBKEY(X509_REQ_get0_pubkey(read), &der);
    *applicant = (Applicant){name, fingerprint_of(arena, der, size)};
    return name || error_set(error, BERTH_ERROR_INPUT, "the signing request has no common name");
}

const char *certificate_sign(Arena *arena, const CertificateRequest *request, const char *application,
                             const KeyPair *authority, GError **error)
{
    g_auto(Holder) issuer = {0};
    g_autoptr(X509_REQ) read = read_application(application, error);
    if (!read || !holder_read(&issuer, authority, error))
        return NULL;
    g_auto(Holder) holder = {X509_new(), X509_REQ_get_pubkey(read)};
    g_autoptr(BIO) text = BIO_new(BIO_s_mem());
    if (fill_and_sign(&holder, request, &issuer) && PEM_write_bio_X509(text, holder.certificate))
        return text_of(arena, text);
    openssl_fail(error, "make a certificate");
    return NULL;
}

const char *certificate_fingerprint(Arena *arena, const char *text, GError **error)
{
    g_autoptr(X509) certificate = read_first(text, error);
    if (!certificate)
        return NULL;
    unsigned char *der = NULL;
    int size = i2d_X509(certificate, &der);
    return fingerprint_of(arena, der, size);
}

const char *certificate_pinned(Arena *arena, const char *text, const char *fingerprint)
{
    if (g_strcmp0(certificate_fingerprint(arena, text, NULL), fingerprint) != 0)
        return NULL;
    g_autoptr(X509) certificate = read_first(text, NULL);
    g_autoptr(BIO) alone = BIO_new(BIO_s_mem());
    return PEM_write_bio_X509(alone, certificate) ? text_of(arena, alone) : NULL;
}

static Instant instant_of(const ASN1_TIME *time)
{
    struct tm parts = {0};
    return ASN1_TIME_to_tm(time, &parts) ? timegm(&parts) * INSTANT_SECOND : INSTANT_UNSET;
}

CertificateLife certificate_life(const char *text)
{
    g_autoptr(X509) certificate = read_first(text, NULL);
    if (!certificate)
        return (CertificateLife){0};
    return (CertificateLife){instant_after(instant_of(X509_get0_notBefore(certificate)), BACKDATE_SECONDS),
                             instant_of(X509_get0_notAfter(certificate))};
}

static bool names_hosts(X509 *certificate, const char *const *hosts)
{
    for (; hosts && *hosts; hosts++) {
        int found = g_hostname_is_ip_address(*hosts)
                        ? X509_check_ip_asc(certificate, *hosts, 0)
                        : X509_check_host(certificate, *hosts, 0, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT, NULL);
        if (found != 1)
            return false;
    }
    return true;
}

static bool lasts_until(const X509 *certificate, Instant moment)
{
    return X509_cmp_current_time(X509_get0_notBefore(certificate)) < 0 &&
           ASN1_TIME_cmp_time_t(X509_get0_notAfter(certificate), moment / INSTANT_SECOND) >= 0;
}

static bool comes_from(X509 *certificate, const KeyPair *authority)
{
    if (!authority)
        return X509_self_signed(certificate, 1) == 1;
    g_autoptr(X509) issuer = read_first(authority->certificate, NULL);
    return issuer && X509_check_issued(issuer, certificate) == X509_V_OK &&
           X509_verify(certificate, X509_get0_pubkey(issuer)) == 1;
}

bool certificate_satisfies(const KeyPair *pair, const CertificateRequest *request, const KeyPair *authority)
{
    g_auto(Holder) holder = {0};
    bool satisfies = holder_read(&holder, pair, NULL) && comes_from(holder.certificate, authority) &&
                     names_hosts(holder.certificate, request->hosts) &&
                     lasts_until(holder.certificate, request->expires);
    ERR_clear_error();
    return satisfies;
}
