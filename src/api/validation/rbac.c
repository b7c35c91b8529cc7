/* Roles and their bindings, in a namespace and cluster-wide. */
#include "api/validation/areas.h"

#define RBAC_GROUP "rbac.authorization.k8s.io"

static bool is_cluster_wide(const Checker *checker)
{
    return g_str_has_prefix(value_text_at(checker->object, "kind"), "Cluster");
}

static void check_grant(const Checker *checker, const Field *grant)
{
    const Field *urls = FIELD(grant, "nonResourceURLs");
    if (!urls->value)
        check_members(checker, grant, RULES({"apiGroups", REQUIRED}, {"resources", REQUIRED}));
    else if (!is_cluster_wide(checker))
        refuse(checker, urls, "can be granted only by a ClusterRole");
    else if (field_has(grant, "apiGroups") || field_has(grant, "resources") || field_has(grant, "resourceNames"))
        refuse(checker, urls, "cannot be in the same rule as resources");
}

const Rule role_rules[] = {
    {"rules", MEMBERS({"verbs", REQUIRED}), .each = check_grant},
    {"aggregationRule", MEMBERS({"clusterRoleSelectors", REQUIRED, .members = label_selector_rules})},
    {0},
};

static void check_role_kind(const Checker *checker, const Field *kind)
{
    check_choice(checker, kind, is_cluster_wide(checker) ? WORDS("ClusterRole") : WORDS("Role", "ClusterRole"));
}

static const Rule role_reference[] = {
    {"apiGroup", CHOICES(RBAC_GROUP)},
    {"kind", .check = check_role_kind},
    {"name", REQUIRED, .syntax = syntax_path_segment},
    {0},
};

static void check_subject(const Checker *checker, const Field *subject)
{
    if (!field_is(subject, "kind", "ServiceAccount")) {
        check_choice(checker, FIELD(subject, "apiGroup"), WORDS(RBAC_GROUP));
        return;
    }
    check_members(checker, subject,
                  RULES({"name", .may_be_empty = true, .syntax = syntax_subdomain},
                        {"apiGroup", .forbidden = "must be empty for a ServiceAccount"},
                        {"namespace", .required = is_cluster_wide(checker)}));
}

const Rule role_binding_rules[] = {
    {"roleRef", .members = role_reference},
    {"subjects", MEMBERS({"kind", CHOICES("ServiceAccount", "User", "Group")}, {"name", REQUIRED}),
     .each = check_subject},
    {0},
};
