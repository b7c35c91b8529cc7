#include "server/enrolment.h"

#include "api/validation/syntax.h"
#include "net/log.h"
#include "registry/access/joining.h"
#include "server/access.h"
#include "server/authentication.h"
#include "server/commit.h"
#include "server/status.h"

#define MARK_PREFIX "berth:key:"
#define ENTRY_PREFIX "berth-node-"
#define USUAL_LIFETIME (INSTANT_SECOND * 3600 * 24 * 365)

enum { LONGEST_NAME = 253 };

bool enrolment_is_mark(const char *group)
{
    return g_str_has_prefix(group, MARK_PREFIX);
}

/* Of the ConfigMap that holds the fingerprint of a node's key. It outlasts the Node, to keep earlier keys out. */
static const char *entry_name(Arena *arena, const char *node)
{
    if (strlen(ENTRY_PREFIX) + strlen(node) <= LONGEST_NAME)
        return arena_printf(arena, ENTRY_PREFIX "%s", node);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, node, -1);
    return arena_printf(arena, "berth-long-node-%s", hash);
}

/* NULL for a node that has no entry. */
static const char *enrolled_key(Server *server, const char *node)
{
    const Value *entry = access_find(server, "ConfigMap", JOIN_NAMESPACE, entry_name(&server->scratch, node));
    return entry ? value_text_at(entry, "data.key") : NULL;
}

const char *enrolment_serving_name(Server *server, Arena *arena, const char *node)
{
    return enrolled_key(server, node) ? join_serving_name(arena, node) : NULL;
}

/* NULL unless it is the certificate of a node that has joined. */
static const char *marked_key(const Identity *identity)
{
    SPAN_EACH (group, identity->groups) {
        if (enrolment_is_mark(*group) && g_str_has_prefix(identity->user, USER_NODE_PREFIX))
            return *group + strlen(MARK_PREFIX);
    }
    return NULL;
}

/* A lost entry, as after the restore of an older backup, must not lock a node out. */
bool enrolment_stands(Server *server, const Identity *identity)
{
    const char *shown = marked_key(identity);
    const char *enrolled = shown ? enrolled_key(server, identity->user + strlen(USER_NODE_PREFIX)) : NULL;
    return !enrolled || g_str_equal(shown, enrolled);
}

static bool check_authority(Call *call)
{
    return call->server->options.authority.key ||
           call_refuse(call, REASON_NOT_IMPLEMENTED, "this server has no certificate authority");
}

static void answer_authority(Call *call)
{
    if (!check_authority(call))
        return;
    Value *answer = value_new(call->scratch, VALUE_MAP);
    value_set_text(call->scratch, answer, "certificate", call->server->options.authority.certificate);
    call_answer_value(call, 200, answer);
}

static bool sign(Call *call, Value *answer, const char *key, const CertificateRequest *request)
{
    g_autoptr(GError) error = NULL;
    const char *certificate = certificate_sign(call->scratch, request, call->exchange->request.body.data,
                                               &call->server->options.authority, &error);
    if (!certificate)
        return call_refuse(call, REASON_INTERNAL_ERROR, "Internal error occurred: %s", error->message);
    return value_set_text(call->scratch, answer, key, certificate);
}

/* Of what was asked for, only the key and the node's name count. */
static void answer_certificates(Call *call)
{
    Arena *arena = call->scratch;
    const Applicant *node = call->context;
    Duration lifetime = call->server->options.node_certificate_lifetime;
    Instant expires = loop_now() + (lifetime > 0 ? lifetime : USUAL_LIFETIME);
    const char *user = arena_printf(arena, USER_NODE_PREFIX "%s", node->name);
    const char *const groups[] = {GROUP_NODES, arena_printf(arena, MARK_PREFIX "%s", node->fingerprint), NULL};
    const char *const hosts[] = {join_serving_name(arena, node->name), NULL};
    Value *answer = value_new(arena, VALUE_MAP);
    if (!sign(call, answer, "client", &(CertificateRequest){USE_CLIENT, user, groups, .expires = expires}) ||
        !sign(call, answer, "serving", &(CertificateRequest){USE_SERVER, user, .hosts = hosts, .expires = expires}))
        return;
    log_info("gave certificates to a node", "node", node->name, "peer", call->exchange->peer, "expires",
             instant_format(arena, expires));
    call_answer_value(call, 201, answer);
}

static bool check_token(Call *call)
{
    Arena *arena = call->scratch;
    const char *text = authentication_bearer(call);
    JoinToken token;
    if (!text || !join_token_parse(arena, text, &token))
        return call_refuse(call, REASON_UNAUTHORIZED, "this takes a join token, or the node's current certificate");
    /* Its hash covers the pin, so a token ends with the authority that it was made under. */
    token.pin = certificate_fingerprint(arena, call->server->options.authority.certificate, NULL);
    const char *refusal = join_token_refusal(
        &token, access_find(call->server, "Secret", JOIN_NAMESPACE, join_token_document_name(arena, token.id)),
        loop_now());
    return !refusal || call_refuse(call, REASON_UNAUTHORIZED, "%s", refusal);
}

static bool read_applicant(Call *call, Applicant *node)
{
    g_autoptr(GError) error = NULL;
    const Bytes body = call->exchange->request.body;
    if (!certificate_read_application(&call->arena, body.size ? body.data : "", node, &error))
        return call_refuse(call, REASON_BAD_REQUEST, "%s", error->message);
    const char *complaint = syntax_subdomain(node->name);
    return !complaint || call_refuse(call, REASON_BAD_REQUEST, "the node's name %s", complaint);
}

static bool is_own_certificate(const Identity *identity, const Applicant *node)
{
    return g_str_equal(marked_key(identity), node->fingerprint) &&
           g_str_equal(identity->user + strlen(USER_NODE_PREFIX), node->name);
}

static bool check_name_is_free(Call *call, const char *node)
{
    const Collection *nodes = server_core_collection(call->server, "Node");
    return (!collection_get(nodes, node) && !g_hash_table_contains(nodes->writes, node)) ||
           call_refuse(
               call, REASON_ALREADY_EXISTS,
               "the cluster has a node \"%s\" already, with another key: delete that Node, or take another name", node);
}

static Value *entry_for(Call *call, const Applicant *node)
{
    Arena *arena = call->scratch;
    const Request request = call_request(call, NULL, NULL);
    Value *entry = value_new(arena, VALUE_MAP);
    value_set_text(arena, entry, "kind", "ConfigMap");
    value_set_text(arena, entry, "apiVersion", "v1");
    Value *metadata = value_ensure(arena, entry, "metadata", VALUE_MAP);
    value_set_text(arena, metadata, "name", entry_name(arena, node->name));
    value_set_text(arena, metadata, "namespace", JOIN_NAMESPACE);
    registry_stamp(&request, metadata);
    value_set_text(arena, value_ensure(arena, entry, "data", VALUE_MAP), "key", node->fingerprint);
    return entry;
}

static void answer_reentered(Call *call)
{
    call_answer(call, 200);
}

static void reenter(Call *call)
{
    if (!commit_take_turn(call, call->collection, call_path(call)))
        return;
    if (collection_get(call->collection, call_path(call)))
        answer_reentered(call);
    else
        commit_put(call, call->collection, NULL, value_copy(call->scratch, call->given), answer_reentered);
}

static void on_reentered(G_GNUC_UNUSED void *context, const Call *call, const char *failure)
{
    if (failure)
        log_warning("cannot note the key of a node again", "name", call->route.name, "err", failure);
}

void enrolment_mend(Call *request)
{
    Server *server = request->server;
    const Identity *identity = &request->exchange->identity;
    const char *key = marked_key(identity);
    if (!key || !server->is_current || server->is_cut_off)
        return;
    const Applicant node = {identity->user + strlen(USER_NODE_PREFIX), key};
    if (enrolled_key(server, node.name))
        return;
    Call *call =
        call_new(server, kind_resource(KIND_CONFIG_MAP), JOIN_NAMESPACE, entry_name(request->scratch, node.name));
    call->given = value_copy(&call->arena, entry_for(request, &node));
    call->on_done = on_reentered;
    call_schedule(call, reenter);
}

static void enrol(Call *call)
{
    Server *server = call->server;
    const Identity *identity = &call->exchange->identity;
    Applicant *node = call->context = arena_new(&call->arena, Applicant, 1);
    bool is_member = marked_key(identity) && enrolment_stands(server, identity);
    if (!check_authority(call) || !(is_member || check_token(call)) || !read_applicant(call, node))
        return;
    bool is_renewal = is_member && is_own_certificate(identity, node);
    if (is_member && !is_renewal && !check_token(call))
        return;
    Collection *entries = server_core_collection(server, "ConfigMap");
    const char *path = record_path(call->scratch, JOIN_NAMESPACE, entry_name(call->scratch, node->name));
    if (!commit_take_turn(call, entries, path))
        return;
    if (g_strcmp0(enrolled_key(server, node->name), node->fingerprint) == 0)
        answer_certificates(call);
    else if (is_renewal || check_name_is_free(call, node->name))
        commit_put(call, entries, collection_get(entries, path), entry_for(call, node), answer_certificates);
}

Step *enrolment_step(const Route *route)
{
    if (route_is(route, "get") && g_str_equal(route->path, JOIN_PATH_AUTHORITY))
        return answer_authority;
    return route_is(route, "post") && g_str_equal(route->path, JOIN_PATH_CERTIFICATES) ? enrol : NULL;
}
