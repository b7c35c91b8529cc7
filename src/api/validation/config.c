/* ConfigMaps and Secrets. No message shows a value. */
#include "api/validation/areas.h"

enum { MOST_BYTES = 1024 * 1024 };

static size_t decoded_size(const char *base64)
{
    size_t digits = 0;
    for (; *base64; base64++)
        digits += !strchr("=\r\n", *base64);
    return digits * 3 / 4;
}

/* Returns the bytes that the values hold. */
static size_t check_entries(const Checker *checker, const Field *entries, bool are_encoded)
{
    size_t bytes = 0;
    FIELD_EACH (entry, entries) {
        check_text(checker, &entry, entry.key, syntax_config_key);
        bytes += are_encoded ? decoded_size(value_text(entry.value)) : strlen(value_text(entry.value));
    }
    return bytes;
}

static void check_size(const Checker *checker, const Field *at, size_t bytes)
{
    if (bytes > MOST_BYTES)
        refuse(checker, at, "holds %zu bytes, and the most allowed is %d", bytes, MOST_BYTES);
}

static void check_config_map(const Checker *checker, const Field *map)
{
    const Field *texts = FIELD(map, "data"), *binaries = FIELD(map, "binaryData");
    check_size(checker, texts, check_entries(checker, texts, false) + check_entries(checker, binaries, true));
    g_auto(Seen) keys = {0};
    VALUE_EACH (entry, binaries->value)
        seen_add(&keys, entry->key, entry);
    FIELD_EACH (entry, texts) {
        if (seen_find(&keys, entry.key))
            refuse(checker, &entry, "this key is in binaryData too");
    }
}

const Rule config_map_rules[] = {{ITSELF, .check = check_config_map}, {0}};

static void check_secret(const Checker *checker, const Field *secret)
{
    static const struct {
        const char *type, *key, *or_else;
    } needs[] = {
        {"kubernetes.io/dockercfg", ".dockercfg"},
        {"kubernetes.io/dockerconfigjson", ".dockerconfigjson"},
        {"kubernetes.io/basic-auth", "username", "password"},
        {"kubernetes.io/ssh-auth", "ssh-privatekey"},
        {"kubernetes.io/tls", "tls.crt"},
        {"kubernetes.io/tls", "tls.key"},
    };
    const Field *data = FIELD(secret, "data");
    check_size(checker, data, check_entries(checker, data, true));
    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++) {
        if (field_is(secret, "type", needs[i].type) && !field_has(data, needs[i].key) &&
            !(needs[i].or_else && field_has(data, needs[i].or_else)))
            refuse(checker, FIELD(data, needs[i].key), "is required in a Secret of type %s", needs[i].type);
    }
    if (field_is(secret, "type", "kubernetes.io/service-account-token"))
        check_required(checker,
                       FIELD(FIELD(FIELD(secret, "metadata"), "annotations"), "kubernetes.io/service-account.name"));
}

const Rule secret_rules[] = {{ITSELF, .check = check_secret}, {0}};
