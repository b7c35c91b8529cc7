/* Questions about identity and access. They are posted like objects, and never stored. */
#include "doc/decode.h"
#include "server/access.h"
#include "server/body.h"
#include "server/status.h"
#include "server/verbs.h"

static Value *list_of(Arena *arena, const char *word)
{
    Value *list = value_new(arena, VALUE_LIST);
    value_append(list, value_new_text(arena, word));
    return list;
}

static void describe_user(Arena *arena, Value *status, const Identity *identity)
{
    Value *user = value_ensure(arena, status, "userInfo", VALUE_MAP);
    value_set_text(arena, user, "username", identity->user);
    Value *groups = value_ensure(arena, user, "groups", VALUE_LIST);
    SPAN_EACH (group, identity->groups)
        value_append(groups, value_new_text(arena, *group));
    value_append(groups, value_new_text(arena, "system:authenticated"));
}

static Identity subject_of(Arena *arena, const Value *spec)
{
    Identity subject = {value_text_at(spec, "user")};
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

static bool judge_access(Call *call, Value *status, const Value *spec, const Identity *subject)
{
    const Value *resource = value_get(spec, "resourceAttributes"), *path = value_get(spec, "nonResourceAttributes");
    if (!resource == !path)
        return refuse_review(call, "spec.resourceAttributes",
                             "exactly one of nonResourceAttributes or resourceAttributes must be specified");
    if (!*subject->user && subject->groups.n == 0)
        return refuse_review(call, "spec.user", "at least one of user or group must be specified");
    const Deed deed = {
        value_text_at(resource ? resource : path, "verb"),
        value_text_at(path, "path"),
        value_text_at(resource, "group"),
        value_text_at(resource, "resource"),
        value_text_at(resource, "subresource"),
        value_text_at(resource, "namespace"),
        value_text_at(resource, "name"),
    };
    value_set_bool(call->scratch, status, "allowed", access_is_allowed(subject, &deed));
    return true;
}

/* Either everything is allowed, or too little to be worth a list. */
static void list_rules(Arena *arena, Value *status, const Identity *identity)
{
    Value *on_resources = value_ensure(arena, status, "resourceRules", VALUE_LIST);
    Value *on_paths = value_ensure(arena, status, "nonResourceRules", VALUE_LIST);
    bool has_all = access_is_allowed(identity, &(Deed){"*", "", "*", "*", "", "", ""});
    value_set_bool(arena, status, "incomplete", !has_all);
    if (!has_all)
        return;
    Value *rule = value_append(on_resources, value_new(arena, VALUE_MAP));
    value_add(rule, "verbs", list_of(arena, "*"));
    value_add(rule, "apiGroups", list_of(arena, "*"));
    value_add(rule, "resources", list_of(arena, "*"));
    rule = value_append(on_paths, value_new(arena, VALUE_MAP));
    value_add(rule, "verbs", list_of(arena, "*"));
    value_add(rule, "nonResourceURLs", list_of(arena, "*"));
}

void answer_review(Call *call)
{
    Arena *arena = call->scratch;
    const Resource *resource = call->route.resource;
    Value *review = body_read(call, body_type(&call->route));
    if (!review)
        return;
    const Value *spec = value_get(review, "spec");
    const Identity *caller = &call->exchange->identity;
    const Identity subject = g_str_has_prefix(resource->kind, "Self") ? *caller : subject_of(arena, spec);
    Value *status = value_set(review, "status", value_new(arena, VALUE_MAP));
    if (g_str_equal(resource->kind, "SelfSubjectReview"))
        describe_user(arena, status, caller);
    else if (g_str_equal(resource->kind, "SelfSubjectRulesReview"))
        list_rules(arena, status, caller);
    else if (g_str_equal(resource->kind, "TokenReview"))
        value_set_text(arena, status, "error", "this server issues no tokens");
    else if (!judge_access(call, status, spec, &subject))
        return;
    g_auto(Faults) ignored = {0};
    decode_object(arena, resource->message, review, DECODE_KEEP_UNKNOWN, &ignored);
    decode_arrange(arena, resource->message, review);
    call_answer_value(call, 201, review);
}
