#include "cli/host/cluster_keys.h"

#include "base/base64.h"
#include "base/error.h"
#include "cli/host/data_folder.h"
#include "doc/reader.h"
#include "doc/writer.h"
#include "net/loop.h"
#include "registry/access/deed.h"

#define ENTRY_NAME "berth"
#define KEY_DIVIDER "\n# ca.key\n"
#define EMPTY_CONFIG "{apiVersion: v1, kind: Config}"

static const Duration day = 24 * 3600L * INSTANT_SECOND;

/* Nothing renews a certificate while the server runs, so each lasts ten years. */
static CertificateRequest long_lived(CertificateUse use, const char *name)
{
    return (CertificateRequest){use, name, .expires = loop_now() + 3650 * day};
}

static bool make_authority(Arena *arena, KeyPair *authority, GError **error)
{
    CertificateRequest request = long_lived(USE_AUTHORITY, "berth-ca");
    return certificate_issue(arena, &request, NULL, authority, error);
}

static bool is_sound(const KeyPair *authority)
{
    CertificateRequest lasting = {USE_AUTHORITY, .expires = loop_now()};
    return authority->key && certificate_satisfies(authority, &lasting, authority);
}

/* The key goes first: a crash between the two leaves no certificate, and the next start begins again. */
bool cluster_keys_write(const char *folder, const KeyPair *authority, GError **error)
{
    return folder_write(folder, "ca.key", authority->key, error) &&
           folder_write(folder, "ca.crt", authority->certificate, error);
}

bool cluster_keys_read(const char *folder, Arena *arena, KeyPair *authority, GError **error)
{
    if (!folder_read(folder, "ca.crt", arena, &authority->certificate, error) ||
        !folder_read(folder, "ca.key", arena, &authority->key, error))
        return false;
    return !authority->certificate || is_sound(authority) ||
           error_set(
               error, BERTH_ERROR_INPUT,
               "ca.crt and ca.key in %s are not a pair, or have expired: restore them, or remove ca.crt to make a "
               "new authority, which earlier kubeconfig files will not trust",
               folder);
}

bool cluster_keys_authority(const char *folder, Arena *arena, KeyPair *authority, GError **error)
{
    return cluster_keys_read(folder, arena, authority, error) &&
           (authority->certificate ||
            (make_authority(arena, authority, error) && cluster_keys_write(folder, authority, error)));
}

Bytes cluster_keys_pack(const KeyPair *authority, Arena *arena)
{
    return bytes_of_text(arena_printf(arena, "%s" KEY_DIVIDER "%s", authority->certificate, authority->key));
}

bool cluster_keys_unpack(Bytes packed, Arena *arena, KeyPair *authority, GError **error)
{
    char *text = arena_strndup(arena, packed.data, packed.size), *divider = strstr(text, KEY_DIVIDER);
    if (!divider)
        return error_set(error, BERTH_ERROR_INPUT, "its certificate authority is damaged");
    *divider = '\0';
    *authority = (KeyPair){text, divider + strlen(KEY_DIVIDER)};
    return true;
}

bool cluster_keys_share(const char *folder, Loop *loop, const EtcdOptions *etcd, Arena *arena, KeyPair *authority,
                        GError **error)
{
    KeyPair own;
    if (!cluster_keys_read(folder, arena, &own, error))
        return false;
    bool is_new = !own.certificate;
    if (is_new && !make_authority(arena, &own, error))
        return false;
    Bytes agreed = etcd_agree_on_secrets(loop, etcd, cluster_keys_pack(&own, arena), arena, error);
    if (!agreed.data || !cluster_keys_unpack(agreed, arena, authority, error))
        return false;
    if (!is_sound(authority))
        return error_set(error, BERTH_ERROR_INPUT, "the certificate authority in etcd is damaged, or has expired");
    if (is_new)
        return cluster_keys_write(folder, authority, error);
    return g_str_equal(own.certificate, authority->certificate) ||
           error_set(error, BERTH_ERROR_INPUT,
                     "the cluster in etcd has another certificate authority than %s: use a new folder, or move ca.crt "
                     "and ca.key out of this one",
                     folder);
}

bool cluster_keys_serving(const KeyPair *authority, const char *const *hosts, Arena *arena, KeyPair *serving,
                          GError **error)
{
    CertificateRequest request = long_lived(USE_SERVER, "berth-server");
    request.hosts = hosts;
    return certificate_issue(arena, &request, authority, serving, error);
}

static void set_base64(Arena *arena, Value *map, const char *key, const char *text)
{
    value_set_text(arena, map, key, base64_encode(arena, bytes_of_text(text)));
}

static const char *get_base64(Arena *arena, const Value *map, const char *key)
{
    return base64_decode(arena, value_text(value_get(map, key))).data;
}

/* The body of berth's entry among the clusters, the users or the contexts. */
static Value *entry_of(Arena *arena, Value *config, const char *list_key, const char *body_key)
{
    Value *list = value_ensure(arena, config, list_key, VALUE_LIST), *entry = value_find(list, "name", ENTRY_NAME);
    if (!entry) {
        entry = value_append(list, value_new(arena, VALUE_MAP));
        value_set_text(arena, entry, "name", ENTRY_NAME);
    }
    return value_ensure(arena, entry, body_key, VALUE_MAP);
}

static void set_credentials(Arena *arena, Value *user, const KeyPair *pair)
{
    set_base64(arena, user, "client-certificate-data", pair->certificate);
    set_base64(arena, user, "client-key-data", pair->key);
}

/* Gives config berth's cluster and context. Returns the context. */
static Value *point_at(Arena *arena, Value *config, const char *server, const KeyPair *authority)
{
    Value *cluster = entry_of(arena, config, "clusters", "cluster");
    value_set_text(arena, cluster, "server", server);
    set_base64(arena, cluster, "certificate-authority-data", authority->certificate);
    Value *context = entry_of(arena, config, "contexts", "context");
    value_set_text(arena, context, "cluster", ENTRY_NAME);
    value_set_text(arena, context, "user", ENTRY_NAME);
    if (!*value_text_at(config, "current-context"))
        value_set_text(arena, config, "current-context", ENTRY_NAME);
    return context;
}

static bool renew_administrator(Arena *arena, Value *user, const KeyPair *authority, GError **error)
{
    KeyPair pair = {get_base64(arena, user, "client-certificate-data"), get_base64(arena, user, "client-key-data")};
    if (certificate_satisfies(&pair, &(CertificateRequest){USE_CLIENT, .expires = loop_now() + 30 * day}, authority))
        return true;
    CertificateRequest request = long_lived(USE_CLIENT, "berth-admin");
    request.groups = (const char *const[]){GROUP_MASTERS, NULL};
    if (!certificate_issue(arena, &request, authority, &pair, error))
        return false;
    set_credentials(arena, user, &pair);
    return true;
}

static Value *read_kubeconfig(const char *folder, Arena *arena, GError **error)
{
    const char *text;
    if (!folder_read(folder, "kubeconfig", arena, &text, error))
        return NULL;
    Value *config = reader_parse(arena, text && *text ? text : EMPTY_CONFIG, error);
    if (value_is(config, VALUE_MAP))
        return config;
    if (config)
        error_set(error, BERTH_ERROR_INPUT, "it is no kubeconfig");
    g_prefix_error(error, "mend or remove %s/kubeconfig: ", folder);
    return NULL;
}

bool cluster_keys_write_kubeconfig(const char *folder, const KeyPair *authority, const char *server, GError **error)
{
    g_auto(Arena) arena = {0};
    Value *config = read_kubeconfig(folder, &arena, error);
    if (!config)
        return false;
    const Value *before = value_copy(&arena, config);
    point_at(&arena, config, server, authority);
    if (!renew_administrator(&arena, entry_of(&arena, config, "users", "user"), authority, error))
        return false;
    if (value_equal(config, before))
        return true;
    g_autoptr(GString) text = g_string_new(NULL);
    writer_yaml(text, config);
    return folder_write(folder, "kubeconfig", text->str, error);
}

bool cluster_keys_print_kubeconfig(const char *folder, const KubeconfigRequest *request, GString *out, GError **error)
{
    g_auto(Arena) arena = {0};
    KeyPair authority, pair;
    if (!folder_read(folder, "ca.crt", &arena, &authority.certificate, error) ||
        !folder_read(folder, "ca.key", &arena, &authority.key, error))
        return false;
    if (!authority.certificate || !authority.key)
        return error_set(error, BERTH_ERROR_INPUT,
                         "%s has no ca.crt and ca.key: give the --data-dir of a cluster that has been started", folder);
    Value *own = read_kubeconfig(folder, &arena, error);
    if (!own || !certificate_issue(&arena, &request->user, &authority, &pair, error))
        return false;
    const char *server = request->server ?: value_text_at(entry_of(&arena, own, "clusters", "cluster"), "server");
    if (!*server)
        return error_set(error, BERTH_ERROR_USAGE, "%s/kubeconfig names no server: give --server URL", folder);
    Value *config = reader_parse(&arena, EMPTY_CONFIG, NULL), *context = point_at(&arena, config, server, &authority);
    if (request->namespace)
        value_set_text(&arena, context, "namespace", request->namespace);
    set_credentials(&arena, entry_of(&arena, config, "users", "user"), &pair);
    /* Merged with another kubeconfig of this cluster, the two users then stay apart. */
    value_set_text(&arena, value_first(value_get(config, "users")), "name", request->user.name);
    value_set_text(&arena, context, "user", request->user.name);
    writer_yaml(out, config);
    return true;
}
