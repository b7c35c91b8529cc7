#include "net/signer.h"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/param_build.h>

#include "base/base64.h"
#include "net/pem.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIGNUM, BN_clear_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EC_GROUP, EC_GROUP_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EC_POINT, EC_POINT_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ECDSA_SIG, ECDSA_SIG_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY_CTX, EVP_PKEY_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OSSL_PARAM, OSSL_PARAM_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OSSL_PARAM_BLD, OSSL_PARAM_BLD_free)

/* Changing it ends every token. */
static const unsigned char purpose[] = "berth service account tokens 1";

enum { NUMBER_SIZE = 32, POINT_SIZE = 1 + 2 * NUMBER_SIZE, LONGEST_DER_SIGNATURE = 2 * NUMBER_SIZE + 8 };

struct Signer {
    Arena arena;
    EVP_PKEY *key;
    const char *header; /* Encoded, with its dot. Every token starts with it, so none can choose another algorithm. */
    const char *key_set;
};

static const char *encode(Arena *arena, const void *data, size_t size)
{
    return base64_url_encode(arena, (Bytes){data, size});
}

/* The secret number itself, which is the same however the file spells it. An Ed25519 key has it as bytes. */
static bool read_secret(const EVP_PKEY *key, GByteArray *secret)
{
    g_autoptr(BIGNUM) number = NULL;
    if (EVP_PKEY_is_a(key, "EC") || EVP_PKEY_is_a(key, "RSA")) {
        if (!EVP_PKEY_get_bn_param(key, EVP_PKEY_is_a(key, "EC") ? OSSL_PKEY_PARAM_PRIV_KEY : OSSL_PKEY_PARAM_RSA_D,
                                   &number))
            return false;
        return BN_bn2bin(number, g_byte_array_set_size(secret, BN_num_bytes(number))->data) > 0;
    }
    size_t size = 0;
    return EVP_PKEY_get_raw_private_key(key, NULL, &size) &&
           EVP_PKEY_get_raw_private_key(key, g_byte_array_set_size(secret, size)->data, &size);
}

static BIGNUM *derive_number(const EVP_PKEY *parent)
{
    g_autoptr(GByteArray) secret = g_byte_array_new();
    unsigned char digest[NUMBER_SIZE];
    if (!read_secret(parent, secret) ||
        !HMAC(EVP_sha256(), secret->data, (int)secret->len, purpose, sizeof purpose - 1, digest, NULL))
        return NULL;
    digest[0] &= 0x7f; /* Keeps it below the order of the curve. */
    return BN_bin2bn(digest, sizeof digest, NULL);
}

static bool find_public_point(const BIGNUM *number, unsigned char point[static POINT_SIZE])
{
    g_autoptr(EC_GROUP) curve = EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1);
    g_autoptr(EC_POINT) product = EC_POINT_new(curve);
    return EC_POINT_mul(curve, product, number, NULL, NULL, NULL) &&
           EC_POINT_point2oct(curve, product, POINT_CONVERSION_UNCOMPRESSED, point, POINT_SIZE, NULL) == POINT_SIZE;
}

static bool make_key(const BIGNUM *number, const unsigned char point[static POINT_SIZE], EVP_PKEY **key)
{
    g_autoptr(OSSL_PARAM_BLD) builder = OSSL_PARAM_BLD_new();
    OSSL_PARAM_BLD_push_utf8_string(builder, OSSL_PKEY_PARAM_GROUP_NAME, "P-256", 0);
    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_PRIV_KEY, number);
    OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY, point, POINT_SIZE);
    g_autoptr(OSSL_PARAM) parameters = OSSL_PARAM_BLD_to_param(builder);
    g_autoptr(EVP_PKEY_CTX) context = EVP_PKEY_CTX_new_from_name(NULL, "EC", NULL);
    return EVP_PKEY_fromdata_init(context) == 1 && EVP_PKEY_fromdata(context, key, EVP_PKEY_KEYPAIR, parameters) == 1;
}

static void describe_key(Signer *signer, const unsigned char point[static POINT_SIZE])
{
    Arena *arena = &signer->arena;
    unsigned char digest[SHA256_DIGEST_LENGTH];
    const char *id = encode(arena, SHA256(point, POINT_SIZE, digest), sizeof digest);
    const char *header = arena_printf(arena, "{\"alg\":\"ES256\",\"kid\":\"%s\"}", id);
    signer->header = arena_printf(arena, "%s.", encode(arena, header, strlen(header)));
    signer->key_set = arena_printf(
        arena,
        "{\"keys\":[{\"use\":\"sig\",\"kty\":\"EC\",\"kid\":\"%s\",\"crv\":\"P-256\",\"alg\":\"ES256\",\"x\":\"%s\","
        "\"y\":\"%s\"}]}",
        id, encode(arena, point + 1, NUMBER_SIZE), encode(arena, point + 1 + NUMBER_SIZE, NUMBER_SIZE));
}

Signer *signer_new(const char *parent_key, GError **error)
{
    g_autoptr(EVP_PKEY) parent = pem_read_key(parent_key, "the key of the certificate authority", error);
    if (!parent)
        return NULL;
    Signer *signer = g_new0(Signer, 1);
    g_autoptr(BIGNUM) number = derive_number(parent);
    unsigned char point[POINT_SIZE];
    if (!number || !find_public_point(number, point) || !make_key(number, point, &signer->key)) {
        openssl_fail(error, "derive a key for tokens");
        signer_free(signer);
        return NULL;
    }
    describe_key(signer, point);
    return signer;
}

void signer_free(Signer *signer)
{
    if (!signer)
        return;
    EVP_PKEY_free(signer->key);
    arena_clear(&signer->arena);
    g_free(signer);
}

/* OpenSSL has a signature as DER, and a token as two numbers of fixed size. */
const char *signer_sign(const Signer *signer, Arena *arena, Bytes claims)
{
    const char *text = arena_printf(arena, "%s%s", signer->header, encode(arena, claims.data, claims.size));
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    unsigned char der[LONGEST_DER_SIGNATURE], numbers[2 * NUMBER_SIZE];
    size_t size = sizeof der;
    if (!EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, signer->key) ||
        !EVP_DigestSign(context, der, &size, (const unsigned char *)text, strlen(text)))
        g_error("cannot sign a token: out of memory");
    g_autoptr(ECDSA_SIG) signature = d2i_ECDSA_SIG(NULL, &(const unsigned char *){der}, (long)size);
    BN_bn2binpad(ECDSA_SIG_get0_r(signature), numbers, NUMBER_SIZE);
    BN_bn2binpad(ECDSA_SIG_get0_s(signature), numbers + NUMBER_SIZE, NUMBER_SIZE);
    return arena_printf(arena, "%s.%s", text, encode(arena, numbers, sizeof numbers));
}

static bool is_signed(const Signer *signer, Bytes text, const unsigned char numbers[static 2 * NUMBER_SIZE])
{
    g_autoptr(ECDSA_SIG) signature = ECDSA_SIG_new();
    ECDSA_SIG_set0(signature, BN_bin2bn(numbers, NUMBER_SIZE, NULL),
                   BN_bin2bn(numbers + NUMBER_SIZE, NUMBER_SIZE, NULL));
    unsigned char der[LONGEST_DER_SIGNATURE];
    int size = i2d_ECDSA_SIG(signature, &(unsigned char *){der});
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    bool is_good = size > 0 && EVP_DigestVerifyInit(context, NULL, EVP_sha256(), NULL, signer->key) == 1 &&
                   EVP_DigestVerify(context, der, size, (const unsigned char *)text.data, text.size) == 1;
    ERR_clear_error();
    return is_good;
}

Bytes signer_verify(const Signer *signer, Arena *arena, const char *token)
{
    const char *claims = g_str_has_prefix(token, signer->header) ? token + strlen(signer->header) : "";
    const char *dot = strchr(claims, '.');
    if (!dot)
        return (Bytes){0};
    const Bytes numbers = base64_url_decode(arena, bytes_of_text(dot + 1));
    /* GLib passes over stray characters, and a token must have one spelling. */
    if (numbers.size != 2 * (size_t)NUMBER_SIZE || !g_str_equal(encode(arena, numbers.data, numbers.size), dot + 1) ||
        !is_signed(signer, (Bytes){token, dot - token}, (const unsigned char *)numbers.data))
        return (Bytes){0};
    return base64_url_decode(arena, (Bytes){claims, dot - claims});
}

const char *signer_key_set(const Signer *signer)
{
    return signer->key_set;
}
