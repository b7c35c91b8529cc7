#include "agent/membership/membership.h"

#include "agent/membership/join_call.h"
#include "base/error.h"
#include "client/node_kubeconfig.h"
#include "net/folder.h"
#include "net/log.h"

#define JOINING_PATIENCE (300 * INSTANT_SECOND)
#define LONGEST_PAUSE (60 * INSTANT_SECOND)

struct Membership {
    Arena arena;
    const char *folder, *node;
    ServerList servers;
    const JoinToken *token; /* Or NULL. */
    Arena key_arena;
    NodeKeys keys;

    /* While it joins or renews. */
    Loop *loop;
    Timer *due;
    JoinCall *call;
    size_t n_failures;
    void (*on_done)(void *membership, const JoinResult *result);
    Callback *on_renewed;
    void *context;

    /* While it joins. */
    Duration deadline;
    bool is_settled, is_stopping;
    GError *error;
};

static char *keys_folder(Arena *arena, const char *root)
{
    return arena_printf(arena, "%s/pki", root);
}

bool membership_is_held(const char *root)
{
    g_auto(Arena) arena = {0};
    return folder_has(keys_folder(&arena, root), "client.crt");
}

/* Those of the last start, unless others are given. */
static bool read_servers(Membership *membership, ServerList given, GError **error)
{
    Arena *arena = &membership->arena;
    SPAN_EACH (server, given)
        span_append(arena, membership->servers, *server);
    const char *kept = NULL;
    if (membership->servers.n == 0 && !folder_read(membership->folder, "servers", arena, &kept, error))
        return false;
    g_auto(GStrv) lines = g_strsplit(kept ? kept : "", "\n", 0);
    for (char **line = lines; *line && **line; line++)
        span_append(arena, membership->servers, arena_strdup(arena, *line));
    SPAN_EACH (server, membership->servers) {
        if (!g_str_has_prefix(*server, "https://"))
            return error_set(error, BERTH_ERROR_USAGE, "--server takes a URL that starts with https://, not \"%s\"",
                             *server);
    }
    return membership->servers.n > 0 || error_set(error, BERTH_ERROR_USAGE, "give --server URL, the cluster to join");
}

static bool read_keys(Membership *membership, GError **error)
{
    const char *folder = membership->folder;
    Arena *arena = &membership->key_arena;
    NodeKeys *keys = &membership->keys;
    if (!folder_read(folder, "ca.crt", arena, &keys->authority, error) ||
        !folder_read(folder, "node.key", arena, &keys->key, error) ||
        !folder_read(folder, "client.crt", arena, &keys->client, error) ||
        !folder_read(folder, "serving.crt", arena, &keys->serving, error))
        return false;
    if (membership->token && keys->authority && !certificate_pinned(arena, keys->authority, membership->token->pin))
        *keys = (NodeKeys){.key = keys->key}; /* The token is for another cluster. */
    return true;
}

static bool save_certificates(Membership *membership, const NodeKeys *given, GError **error)
{
    const char *folder = membership->folder;
    if (!folder_write(folder, "ca.crt", given->authority, error) ||
        !folder_write(folder, "serving.crt", given->serving, error) ||
        !folder_write(folder, "client.crt", given->client, error))
        return false;
    Arena arena = {0};
    membership->keys = (NodeKeys){arena_strdup(&arena, given->authority), arena_strdup(&arena, given->key),
                                  arena_strdup(&arena, given->client), arena_strdup(&arena, given->serving)};
    arena_clear(&membership->key_arena);
    membership->key_arena = arena;
    return true;
}

static bool save_servers(Membership *membership, GError **error)
{
    g_auto(Arena) arena = {0};
    const char *kubeconfig = node_kubeconfig(&arena, membership->servers.items[0]);
    g_autoptr(GString) servers = g_string_new(NULL);
    SPAN_EACH (server, membership->servers)
        g_string_append_printf(servers, "%s\n", *server);
    return folder_write(membership->folder, "kubeconfig", kubeconfig, error) &&
           folder_write(membership->folder, "servers", servers->str, error);
}

static void on_due(void *context)
{
    Membership *membership = context;
    JoinCallOptions options = {
        .server = membership->servers.items[membership->n_failures % membership->servers.n],
        .node = membership->node,
        .keys = membership->keys,
        .token = membership->token,
        .on_done = membership->on_done,
        .context = membership,
    };
    join_call_free(membership->call);
    membership->call = join_call_start(membership->loop, &options);
}

/* The next server is tried at once, and each round waits longer. */
static void try_again(Membership *membership)
{
    size_t rounds = ++membership->n_failures / membership->servers.n;
    bool is_round_over = membership->n_failures % membership->servers.n == 0;
    timer_start(membership->due, is_round_over ? MIN((Duration)rounds * INSTANT_SECOND / 2, LONGEST_PAUSE) : 0);
}

static void begin(Membership *membership, Loop *loop, void (*on_done)(void *, const JoinResult *))
{
    membership->loop = loop;
    membership->on_done = on_done;
    membership->due = timer_new(loop, on_due, membership);
}

void membership_stop(Membership *membership)
{
    if (!membership)
        return;
    g_clear_pointer(&membership->call, join_call_free);
    g_clear_pointer(&membership->due, timer_free);
}

/* A node that holds certificates has its containers to look after, and asks each server only once. */
static bool may_try_again(const Membership *membership)
{
    return membership->keys.client ? membership->n_failures + 1 < membership->servers.n
                                   : loop_uptime() < membership->deadline;
}

static void on_join_tried(void *context, const JoinResult *result)
{
    Membership *membership = context;
    if (result->failure && !result->is_final && may_try_again(membership)) {
        log_warning("cannot join yet", "err", result->failure);
        try_again(membership);
        return;
    }
    membership->is_settled = true;
    if (result->failure && !result->is_final && membership->keys.client)
        log_warning("cannot try the token, so the certificates of the last start are used", "err", result->failure);
    else if (result->failure)
        error_set(&membership->error, BERTH_ERROR_IO, "cannot join %s", result->failure);
    else if (save_certificates(membership, &result->keys, &membership->error))
        log_info("joined the cluster", "node", membership->node);
}

static void on_stop_signal(void *context)
{
    Membership *membership = context;
    membership->is_settled = membership->is_stopping = true;
}

/* The key is on the disk before any server hears of it, so a crash cannot leave the name with a key that is lost. */
static bool start_afresh(Membership *membership, GError **error)
{
    NodeKeys *keys = &membership->keys;
    if (!membership->token)
        return error_set(error, BERTH_ERROR_INPUT,
                         "the certificates in %s have expired, or are not those of node %s: give --token to join again",
                         membership->folder, membership->node);
    *keys = (NodeKeys){.key = keys->key};
    return keys->key ||
           ((keys->key = certificate_new_key(&membership->key_arena, error)) &&
            folder_make(membership->folder, error) && folder_write(membership->folder, "node.key", keys->key, error));
}

/* Only a server knows whether sound certificates have been superseded, so a token is always taken to one. A node whose
 * certificates do stand gets new ones by them, whatever has become of the token. */
static bool join(Membership *membership, GError **error)
{
    g_autoptr(Loop) loop = loop_new();
    loop_on_stop_signal(loop, on_stop_signal, membership);
    begin(membership, loop, on_join_tried);
    membership->deadline = loop_uptime() + JOINING_PATIENCE;
    timer_soon(membership->due);
    loop_run(loop, &membership->is_settled);
    membership_stop(membership);
    if (!membership->error)
        return !membership->is_stopping;
    g_propagate_error(error, g_steal_pointer(&membership->error));
    return false;
}

Membership *membership_open(const MembershipOptions *options, GError **error)
{
    g_autoptr(Membership) membership = g_new0(Membership, 1);
    membership->folder = keys_folder(&membership->arena, options->root);
    membership->node = options->node;
    membership->token = options->token;
    if (!read_servers(membership, options->servers, error) || !read_keys(membership, error) ||
        (!node_keys_serve(&membership->keys, options->node) && !start_afresh(membership, error)) ||
        (options->token && !join(membership, error)) || !save_servers(membership, error))
        return NULL;
    return g_steal_pointer(&membership);
}

void membership_free(Membership *membership)
{
    if (!membership)
        return;
    membership_stop(membership);
    arena_clear(&membership->key_arena);
    arena_clear(&membership->arena);
    g_free(membership);
}

Papers membership_papers(Membership *membership)
{
    Arena *arena = &membership->arena;
    const char *folder = membership->folder;
    KeyFiles port_keys = {arena_printf(arena, "%s/serving.crt", folder), arena_printf(arena, "%s/node.key", folder),
                          arena_printf(arena, "%s/ca.crt", folder)};
    return (Papers){arena_printf(arena, "%s/kubeconfig", folder), membership->servers, port_keys};
}

/* Between six and eight tenths of its life, so that nodes which joined together do not renew together. */
static Duration time_to_renewal(const Membership *membership)
{
    const CertificateLife life = certificate_life(membership->keys.client);
    Duration hundredth = (life.expires - life.issued) / 100;
    return life.issued + hundredth * (Duration)(60 + loop_random() % 20) - loop_now();
}

static void on_renewal_tried(void *context, const JoinResult *result)
{
    Membership *membership = context;
    g_autoptr(GError) error = NULL;
    if (result->failure || !save_certificates(membership, &result->keys, &error)) {
        log_error("cannot renew the node's certificates", "err", error ? error->message : result->failure);
        try_again(membership);
        return;
    }
    log_info("renewed the node's certificates");
    g_clear_pointer(&membership->call, join_call_free);
    membership->n_failures = 0;
    Duration wait = time_to_renewal(membership);
    timer_start(membership->due, MAX(wait, INSTANT_SECOND));
    membership->on_renewed(membership->context);
}

void membership_keep(Membership *membership, Loop *loop, Callback *on_renewed, void *context)
{
    membership->on_renewed = on_renewed;
    membership->context = context;
    begin(membership, loop, on_renewal_tried);
    Duration wait = time_to_renewal(membership);
    timer_start(membership->due, MAX(wait, 0));
}
