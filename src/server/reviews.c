/* Questions about identity and access. They are posted like objects, and never stored. */
#include "doc/decode.h"
#include "server/access.h"
#include "server/body.h"
#include "server/status.h"
#include "server/tokens.h"
#include "server/verbs.h"

static User subject_of(Arena *arena, const Value *spec)
{
    User subject = {value_text_at(spec, "user")};
    VALUE_EACH (group, value_get(spec, "groups"))
        span_append(arena, subject.groups, value_text(group));
    return subject;
}

static bool refuse_review(Call *call, const char *field, const char *why)
{
    const Resource *review = call->route.resource;
    Fault fault = {.field = field, .message = why};
    return call_refuse_invalid(call, review->group, review->kind, "", &(Faults){.errors = {&fault, 1}});
}

static const char *node_selected(const Value *attributes)
{
    const Value *term = value_find(value_at(attributes, "fieldSelector.requirements"), "key", SELECTABLE_NODE);
    const Value *nodes = value_get(term, "values");
    return value_text_is(value_get(term, "operator"), "In") && value_count(nodes) == 1 ? value_text(value_first(nodes))
                                                                                       : NULL;
}

static bool review_access(Call *call, const Value *spec, Value *status)
{
    const Route *route = &call->route;
    const Value *resource = value_get(spec, "resourceAttributes"), *path = value_get(spec, "nonResourceAttributes");
    const User subject = g_str_has_prefix(route->resource->kind, "Self") ? call->user : subject_of(call->scratch, spec);
    if (!resource == !path)
        return refuse_review(call, "spec.resourceAttributes",
                             "exactly one of nonResourceAttributes or resourceAttributes must be specified");
    if (!*subject.name && subject.groups.n == 0)
        return refuse_review(call, "spec.user", "at least one of user or group must be specified");
    if (route->resource->namespaced && path)
        return refuse_review(call, "spec.nonResourceAttributes", "disallowed on this kind of request");
    if (route->resource->namespaced && !value_text_is(value_get(resource, "namespace"), route->namespace))
        return refuse_review(call, "spec.resourceAttributes.namespace", "must match metadata.namespace");
    const Deed deed = {
        value_text_at(resource ? resource : path, "verb"),
        path ? value_text_at(path, "path") : NULL,
        value_text_at(resource, "group"),
        value_text_at(resource, "resource"),
        value_text_at(resource, "subresource"),
        value_text_at(resource, "namespace"),
        value_text_at(resource, "name"),
        node_selected(resource),
    };
    const Ruling ruling = access_judge(call->server, &subject, &deed);
    value_set_bool(call->scratch, status, "allowed", ruling.is_allowed);
    if (ruling.reason)
        value_set_text(call->scratch, status, "reason", ruling.reason);
    return true;
}

static bool review_rules(Call *call, const Value *spec, Value *status)
{
    Arena *arena = call->scratch;
    const char *namespace = value_text_at(spec, "namespace");
    if (!*namespace)
        return call_refuse(call, REASON_BAD_REQUEST, "no namespace on request");
    Value *on_resources = value_ensure(arena, status, "resourceRules", VALUE_LIST);
    Value *on_paths = value_ensure(arena, status, "nonResourceRules", VALUE_LIST);
    const Grants grants = rbac_grants(access_rbac(call->server), arena, &call->user, namespace);
    SPAN_EACH (rule, grants.rules)
        value_append(value_get(*rule, "nonResourceURLs") ? on_paths : on_resources, value_copy(arena, *rule));
    bool is_node = user_node(&call->user);
    const char *trouble = is_node ? "node authorizer does not support user rule resolution" : grants.trouble;
    value_set_bool(arena, status, "incomplete", is_node);
    if (trouble)
        value_set_text(arena, status, "evaluationError", trouble);
    return true;
}

static bool review_token(Call *call, const Value *spec, Value *status)
{
    Arena *arena = call->scratch;
    if (!*value_text_at(spec, "token"))
        return call_refuse(call, REASON_BAD_REQUEST, "token is required for TokenReview in authentication");
    const TokenVerdict verdict =
        tokens_judge(call->server, arena, value_text_at(spec, "token"), value_get(spec, "audiences"));
    if (verdict.refusal) {
        value_set_text(arena, status, "error",
                       g_str_equal(verdict.refusal, TOKEN_INVALID)
                           ? TOKEN_INVALID
                           : arena_printf(arena, "[" TOKEN_INVALID ", %s]", verdict.refusal));
        return true;
    }
    value_set_bool(arena, status, "authenticated", true);
    user_describe(arena, &verdict.user, value_ensure(arena, status, "user", VALUE_MAP));
    value_set(status, "audiences", verdict.audiences);
    return true;
}

static bool review_self(Call *call, G_GNUC_UNUSED const Value *spec, Value *status)
{
    user_describe(call->scratch, &call->user, value_ensure(call->scratch, status, "userInfo", VALUE_MAP));
    return true;
}

void answer_review(Call *call)
{
    Arena *arena = call->scratch;
    const Resource *resource = call->route.resource;
    Value *review = body_read(call, body_type(&call->route));
    if (!review || (resource->namespaced && !body_check_identity(call, review)))
        return;
    bool (*answer)(Call *, const Value *, Value *) = g_str_equal(resource->kind, "SelfSubjectReview") ? review_self
                                                     : g_str_equal(resource->kind, "SelfSubjectRulesReview")
                                                         ? review_rules
                                                     : g_str_equal(resource->kind, "TokenReview") ? review_token
                                                                                                  : review_access;
    if (!answer(call, value_get(review, "spec"), value_set(review, "status", value_new(arena, VALUE_MAP))))
        return;
    g_auto(Faults) ignored = {0};
    decode_object(arena, resource->message, review, DECODE_KEEP_UNKNOWN, &ignored);
    decode_arrange(arena, resource->message, review);
    call_answer_value(call, 201, review);
}
