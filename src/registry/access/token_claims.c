#include "registry/access/token_claims.h"

#define PRIVATE_CLAIMS "kubernetes.io"
#define EXTRA_PREFIX "authentication.kubernetes.io/"
#define LONGEST_SECONDS ((int64_t)1 << 32)

enum { USUAL_SECONDS = 3600, SHORTEST_SECONDS = 600 };

/* Clocks differ, and a pod that has just been deleted may have a last word. */
enum { LEEWAY_SECONDS = 60 };

static Value *own_audience(Arena *arena)
{
    Value *list = value_new(arena, VALUE_LIST);
    value_append(list, value_new_text(arena, TOKEN_ISSUER));
    return list;
}

void token_request_complete(const Request *request, Value *asked)
{
    Value *spec = value_ensure(request->arena, asked, "spec", VALUE_MAP);
    if (!value_first(value_get(spec, "audiences")))
        value_set(spec, "audiences", own_audience(request->arena));
    int64_t seconds = value_int(value_get(spec, "expirationSeconds"), USUAL_SECONDS);
    value_set_int(request->arena, spec, "expirationSeconds", seconds);
    const Field *lifetime = FIELD(FIELD(&(Field){.value = asked}, "spec"), "expirationSeconds");
    if (seconds < SHORTEST_SECONDS)
        fault_error(request->faults, lifetime, "may not specify a duration less than 10 minutes");
    if (seconds > LONGEST_SECONDS)
        fault_error(request->faults, lifetime, "may not specify a duration larger than 2^32 seconds");
}

static void add_reference(Arena *arena, Value *claims, const char *key, const Value *object)
{
    Value *reference = value_ensure(arena, claims, key, VALUE_MAP);
    value_set_text(arena, reference, "name", value_text_at(object, "metadata.name"));
    value_set_text(arena, reference, "uid", value_text_at(object, "metadata.uid"));
}

/* The objects that a token can depend on. */
static const struct {
    const char *kind, *key;
} bonds[] = {
    {"ServiceAccount", "serviceaccount"},
    {"Secret", "secret"},
    {"Pod", "pod"},
    {"Node", "node"},
};

Value *token_claims_new(const Request *request, const Value *spec, const Value *account, const Value *bound,
                        const Value *node)
{
    Arena *arena = request->arena;
    const char *namespace = value_text_at(account, "metadata.namespace");
    int64_t now = request->now / INSTANT_SECOND;
    Value *claims = value_new(arena, VALUE_MAP);
    value_set(claims, "aud", value_copy(arena, value_get(spec, "audiences")));
    value_set_int(arena, claims, "exp", now + value_int(value_get(spec, "expirationSeconds"), 0));
    value_set_int(arena, claims, "iat", now);
    value_set_text(arena, claims, "iss", TOKEN_ISSUER);
    value_set_text(arena, claims, "jti", registry_generate_uid(request));
    Value *own = value_ensure(arena, claims, PRIVATE_CLAIMS, VALUE_MAP);
    value_set_text(arena, own, "namespace", namespace);
    add_reference(arena, own, "serviceaccount", account);
    for (size_t i = 0; i < G_N_ELEMENTS(bonds); i++) {
        if (value_text_is(value_get(bound, "kind"), bonds[i].kind))
            add_reference(arena, own, bonds[i].key, bound);
    }
    if (node)
        add_reference(arena, own, "node", node);
    else if (value_at(bound, "spec.nodeName"))
        value_set_text(arena, value_ensure(arena, own, "node", VALUE_MAP), "name",
                       value_text_at(bound, "spec.nodeName"));
    value_set_int(arena, claims, "nbf", now);
    value_set_text(arena, claims, "sub",
                   user_of_account(arena, namespace, value_text_at(account, "metadata.name")).name);
    return claims;
}

static const char *quote_all(Arena *arena, const Value *list)
{
    g_autoptr(GString) text = g_string_new(NULL);
    VALUE_EACH (item, list)
        g_string_append_printf(text, "%s\"%s\"", text->len ? " " : "", value_text(item));
    return arena_printf(arena, "[%s]", text->str);
}

static Value *in_common(Arena *arena, const Value *these, const Value *those)
{
    Value *common = value_new(arena, VALUE_LIST);
    VALUE_EACH (one, these) {
        const Value *other = value_first(those);
        while (other && !value_equal(one, other))
            other = other->next;
        if (other)
            value_append(common, value_copy(arena, one));
    }
    return common;
}

static bool stands(const Value *object, const Value *reference, Instant now)
{
    Instant deleted = value_instant(value_at(object, "metadata.deletionTimestamp"));
    return object && value_text_is(value_at(object, "metadata.uid"), value_text_at(reference, "uid")) &&
           (deleted == INSTANT_UNSET || now <= instant_after(deleted, LEEWAY_SECONDS));
}

static bool bonds_stand(const Value *own, Instant now, ObjectFinder *find, void *context)
{
    for (size_t i = 0; i < G_N_ELEMENTS(bonds); i++) {
        const Value *reference = value_get(own, bonds[i].key);
        bool is_node = g_str_equal(bonds[i].kind, "Node");
        if (!reference || (is_node && value_get(own, "pod"))) /* A pod's node is named only for the reader. */
            continue;
        const char *namespace = is_node ? "" : value_text_at(own, "namespace");
        if (!stands(find(context, bonds[i].kind, namespace, value_text_at(reference, "name")), reference, now))
            return false;
    }
    return true;
}

static User user_of_claims(Arena *arena, const Value *claims)
{
    static const char *const extras[][2] = {{EXTRA_PREFIX "node-name", "node.name"},
                                            {EXTRA_PREFIX "node-uid", "node.uid"},
                                            {EXTRA_PREFIX "pod-name", "pod.name"},
                                            {EXTRA_PREFIX "pod-uid", "pod.uid"}};
    const Value *own = value_get(claims, PRIVATE_CLAIMS);
    User user = user_of_account(arena, value_text_at(own, "namespace"), value_text_at(own, "serviceaccount.name"));
    user.uid = value_text_at(own, "serviceaccount.uid");
    user_add_extra(arena, &user, EXTRA_PREFIX "credential-id",
                   arena_printf(arena, "JTI=%s", value_text_at(claims, "jti")));
    for (size_t i = 0; i < G_N_ELEMENTS(extras); i++) {
        if (value_at(own, extras[i][1]))
            user_add_extra(arena, &user, extras[i][0], value_text_at(own, extras[i][1]));
    }
    user_complete(arena, &user);
    return user;
}

TokenVerdict token_claims_judge(Arena *arena, const Value *claims, const Value *audiences, Instant now,
                                ObjectFinder *find, void *context)
{
    if (!value_first(audiences))
        audiences = own_audience(arena);
    Value *common = in_common(arena, value_get(claims, "aud"), audiences);
    if (!value_first(common))
        return (TokenVerdict){arena_printf(arena, "token audiences %s is invalid for the target audiences %s",
                                           quote_all(arena, value_get(claims, "aud")), quote_all(arena, audiences))};
    int64_t seconds = now / INSTANT_SECOND;
    if (seconds - LEEWAY_SECONDS > value_int(value_get(claims, "exp"), 0))
        return (TokenVerdict){"service account token has expired"};
    if (seconds + LEEWAY_SECONDS < value_int(value_get(claims, "nbf"), 0))
        return (TokenVerdict){"service account token is not valid yet"};
    const Value *own = value_get(claims, PRIVATE_CLAIMS);
    const char *account = value_text_at(own, "serviceaccount.name");
    if (!find(context, "ServiceAccount", value_text_at(own, "namespace"), account))
        return (TokenVerdict){arena_printf(arena, "serviceaccounts \"%s\" not found", account)};
    if (!bonds_stand(own, now, find, context))
        return (TokenVerdict){"service account token has been invalidated"};
    return (TokenVerdict){NULL, user_of_claims(arena, claims), common};
}
