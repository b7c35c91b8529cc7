#include "registry/access/escalation.h"

#include "doc/reader.h"

static const char all_authority[] = "[{verbs: ['*'], apiGroups: ['*'], resources: ['*']},"
                                    " {verbs: ['*'], nonResourceURLs: ['*']}]";

static Value *without_bookkeeping(Arena *arena, const Value *object)
{
    static const char *const keys[] = {"ownerReferences", "finalizers", "managedFields", "resourceVersion"};
    Value *copy = value_copy(arena, object);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        value_remove(value_get(copy, "metadata"), keys[i]);
    return copy;
}

/* The garbage collector does that to any role, and holds none of them. */
static bool changes_only_ownership(Arena *arena, const Value *object, const Value *old)
{
    return old && value_equal(without_bookkeeping(arena, object), without_bookkeeping(arena, old));
}

static const char *check_held(const Rbac *rbac, Arena *arena, const User *user, const char *namespace,
                              const Value *rules)
{
    const Grants held = rbac_grants(rbac, arena, user, namespace);
    const char *missing = policy_rules_missing(arena, held.rules, rules);
    if (!missing)
        return NULL;
    g_autoptr(GString) groups = g_string_new(NULL);
    SPAN_EACH (group, user->groups)
        g_string_append_printf(groups, "%s\"%s\"", groups->len ? " " : "", *group);
    const char *trouble = held.trouble ? arena_printf(arena, "; resolution errors: [%s]", held.trouble) : "";
    return arena_printf(arena,
                        "user \"%s\" (groups=[%s]) is attempting to grant RBAC permissions not currently held:\n%s%s",
                        user->name, groups->str, missing, trouble);
}

static bool aggregates(const Value *role)
{
    return value_first(value_at(role, "aggregationRule.clusterRoleSelectors"));
}

static const char *check_role(const Rbac *rbac, Arena *arena, const User *user, const Value *role, const Value *old)
{
    const char *refusal =
        check_held(rbac, arena, user, value_text_at(role, "metadata.namespace"), value_get(role, "rules"));
    if (refusal || (!aggregates(role) && !aggregates(old)))
        return refusal;
    return check_held(rbac, arena, user, "", reader_parse(arena, all_authority, NULL))
               ? "must have cluster-admin privileges to use the aggregationRule"
               : NULL;
}

Escalation escalation_check(const Rbac *rbac, Arena *arena, const User *user, const Resource *resource,
                            const char *named, const Value *object, const Value *old)
{
    const char *namespace = value_text_at(object, "metadata.namespace");
    bool is_binding = g_str_has_suffix(resource->kind, "Binding");
    Deed licence = {"escalate", NULL, RBAC_API_GROUP, resource->plural, "", namespace, named};
    if (is_binding) {
        licence.verb = "bind";
        licence.resource = value_text_is(value_at(object, "roleRef.kind"), "Role") ? "roles" : "clusterroles";
        licence.name = value_text_at(object, "roleRef.name");
    }
    if (rbac_judge(rbac, arena, user, &licence).is_allowed || changes_only_ownership(arena, object, old))
        return (Escalation){0};
    if (!is_binding)
        return (Escalation){check_role(rbac, arena, user, object, old)};
    const Value *role = rbac_role_of(rbac, arena, object);
    return role ? (Escalation){check_held(rbac, arena, user, namespace, value_get(role, "rules"))}
                : (Escalation){.lacks_role = true};
}
