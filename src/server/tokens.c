#include "server/tokens.h"

#include "doc/decode.h"
#include "doc/wire_json.h"
#include "doc/writer.h"
#include "net/log.h"
#include "registry/access/node_rules.h"
#include "registry/admission.h"
#include "server/access.h"
#include "server/body.h"
#include "server/status.h"

/* NULL for a server that has no authority. */
static const Signer *signer_of(Server *server)
{
    g_autoptr(GError) error = NULL;
    if (!server->signer && server->options.authority.key)
        server->signer = signer_new(server->options.authority.key, &error);
    if (error)
        log_error("cannot sign or check tokens", "err", error->message);
    return server->signer;
}

static bool check_signer(Call *call)
{
    return signer_of(call->server) || call_refuse(call, REASON_NOT_IMPLEMENTED, "this server has no key for tokens");
}

TokenVerdict tokens_judge(Server *server, Arena *arena, const char *token, const Value *audiences)
{
    const Bytes text = signer_of(server) ? signer_verify(server->signer, arena, token) : (Bytes){0};
    const Value *claims = text.data ? wire_json_read(arena, text, WIRE_WHOLE, NULL) : NULL;
    return claims ? token_claims_judge(arena, claims, audiences, loop_now(), access_find, server)
                  : (TokenVerdict){TOKEN_INVALID};
}

static bool find_bound(Call *call, const Value *bond, const Value **bound)
{
    static const char *const kinds[] = {"Pod", "Secret", "Node", NULL};
    const char *kind = value_text_at(bond, "kind"), *version = value_text_at(bond, "apiVersion");
    const char *name = value_text_at(bond, "name");
    if (!bond)
        return true;
    if (strchr(version, '/') || !g_strv_contains(kinds, kind))
        return call_refuse(call, REASON_BAD_REQUEST, "cannot bind token to object of type %s%s, Kind=%s",
                           strchr(version, '/') ? "" : "/", version, kind);
    const Resource *resource = schema_resource("v1", kind);
    *bound = access_find(call->server, kind, resource->namespaced ? call->route.namespace : "", name);
    return *bound || call_refuse_missing(call, resource, name);
}

static bool is_pod(const Value *object)
{
    return value_text_is(value_get(object, "kind"), "Pod");
}

static bool check_bound(Call *call, const Value *request, const Value *bound)
{
    const char *node = user_node(&call->user), *account = call->route.name;
    const char *refusal = node ? node_restrict_token(call->scratch, node, request, is_pod(bound) ? bound : NULL) : NULL;
    if (refusal)
        return call_refuse_forbidden(call, account, refusal);
    if (is_pod(bound) && !g_str_equal(service_account_name(bound), account))
        return call_refuse(call, REASON_BAD_REQUEST,
                           "cannot bind token for serviceaccount \"%s\" to pod running with different serviceaccount "
                           "name.",
                           account);
    const char *uid = value_text_at(request, "spec.boundObjectRef.uid"), *own = value_text_at(bound, "metadata.uid");
    return !*uid || g_str_equal(uid, own) ||
           call_refuse_conflict_as(call, value_text_at(bound, "kind"), value_text_at(bound, "metadata.name"),
                                   arena_printf(call->scratch,
                                                "the UID in the bound object reference (%s) does not match the UID in "
                                                "record. The object might have been deleted and then recreated",
                                                uid));
}

static void answer_token(Call *call, Value *token_request, const Value *claims)
{
    Arena *arena = call->scratch;
    GString *text = g_string_truncate(call->server->out, 0);
    writer_json(text, claims, JSON_COMPACT);
    Value *status = value_set(token_request, "status", value_new(arena, VALUE_MAP));
    value_set_text(arena, status, "token",
                   call->is_dry_run ? "" : signer_sign(call->server->signer, arena, bytes_of_string(text)));
    value_set_text(arena, status, "expirationTimestamp",
                   instant_format(arena, value_int(value_get(claims, "exp"), 0) * INSTANT_SECOND));
    value_set_text(arena, value_get(token_request, "metadata"), "creationTimestamp",
                   instant_format(arena, value_int(value_get(claims, "iat"), 0) * INSTANT_SECOND));
    decode_arrange(arena, call->route.subresource->message, token_request);
    call_answer_value(call, 201, token_request);
}

void tokens_issue(Call *call)
{
    Arena *arena = call->scratch;
    const Route *route = &call->route;
    Value *asked = body_read(call, body_type(route));
    if (!asked || !check_signer(call))
        return;
    Value *metadata = value_ensure(arena, asked, "metadata", VALUE_MAP);
    if (!value_get(metadata, "name"))
        value_set_text(arena, metadata, "name", route->name);
    const Value *account = access_find(call->server, "ServiceAccount", route->namespace, route->name), *bound = NULL;
    if (!body_check_identity(call, asked) || !(account || call_refuse_missing(call, route->resource, route->name)) ||
        !find_bound(call, value_at(asked, "spec.boundObjectRef"), &bound) || !check_bound(call, asked, bound))
        return;

    g_auto(Faults) faults = {0};
    const Request request = call_request(call, &faults, NULL);
    token_request_complete(&request, asked);
    if (faults.errors.n > 0) {
        call_refuse_invalid(call, "authentication.k8s.io", "TokenRequest", "", &faults);
        return;
    }
    const Value *node = access_find(call->server, "Node", "", value_text_at(bound, "spec.nodeName"));
    answer_token(call, asked, token_claims_new(&request, value_get(asked, "spec"), account, bound, node));
}

void tokens_answer_issuer(Call *call)
{
    g_string_printf(call_answer(call, 200),
                    "{\"issuer\":\"" TOKEN_ISSUER "\",\"jwks_uri\":\"https://%s/openid/v1/jwks\","
                    "\"response_types_supported\":[\"id_token\"],\"subject_types_supported\":[\"public\"],"
                    "\"id_token_signing_alg_values_supported\":[\"ES256\"]}",
                    call->server->options.address);
    call->content_type = "application/json";
}

void tokens_answer_keys(Call *call)
{
    if (check_signer(call))
        g_string_append(call_answer(call, 200), signer_key_set(call->server->signer));
    call->content_type = call->status == 200 ? "application/jwk-set+json" : "application/json";
}
