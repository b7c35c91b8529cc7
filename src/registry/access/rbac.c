#include "registry/access/rbac.h"

/* Both are by NAMESPACE/NAME, so the bindings of one namespace stand together. */
struct Rbac {
    GTree *roles, *bindings;
};

typedef struct {
    Arena arena; /* Holds its key too. */
    Value *object;
} Entry;

static void entry_free(void *entry)
{
    arena_clear(&((Entry *)entry)->arena);
    g_free(entry);
}

static int compare_keys(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    return strcmp(a, b);
}

Rbac *rbac_new(void)
{
    Rbac *rbac = g_new(Rbac, 1);
    *rbac = (Rbac){g_tree_new_full(compare_keys, NULL, NULL, entry_free),
                   g_tree_new_full(compare_keys, NULL, NULL, entry_free)};
    return rbac;
}

void rbac_free(Rbac *rbac)
{
    if (!rbac)
        return;
    g_tree_unref(rbac->roles);
    g_tree_unref(rbac->bindings);
    g_free(rbac);
}

static GTree *tree_of(const Rbac *rbac, const Value *object)
{
    return g_str_has_suffix(value_text_at(object, "kind"), "Binding") ? rbac->bindings : rbac->roles;
}

static const char *namespace_of(const Value *object)
{
    return value_text_at(object, "metadata.namespace");
}

static char *key_of(Arena *arena, const Value *object)
{
    return arena_printf(arena, "%s/%s", namespace_of(object), value_text_at(object, "metadata.name"));
}

void rbac_put(Rbac *rbac, const Value *object)
{
    Entry *entry = g_new0(Entry, 1);
    entry->object = value_copy(&entry->arena, object);
    g_tree_replace(tree_of(rbac, object), key_of(&entry->arena, object), entry);
}

void rbac_remove(Rbac *rbac, const Value *object)
{
    g_auto(Arena) arena = {0};
    g_tree_remove(tree_of(rbac, object), key_of(&arena, object));
}

static bool refers_to_cluster_role(const Value *binding)
{
    return value_text_is(value_at(binding, "roleRef.kind"), "ClusterRole");
}

const Value *rbac_role_of(const Rbac *rbac, Arena *arena, const Value *binding)
{
    const char *namespace = refers_to_cluster_role(binding) ? "" : namespace_of(binding);
    const Entry *entry =
        g_tree_lookup(rbac->roles, arena_printf(arena, "%s/%s", namespace, value_text_at(binding, "roleRef.name")));
    return entry ? entry->object : NULL;
}

/* A binding that names the user. */
typedef struct {
    const Value *binding, *subject;
    const Value *role; /* NULL if there is none of that name. */
} Tie;

typedef struct {
    Arena *arena;
    const User *user;
    const char *namespace, *account; /* NULL unless the user is a service account. */
    SPAN(Tie) ties;
} Search;

static const char *account_namespace(const Value *binding, const Value *subject)
{
    const char *given = value_text_at(subject, "namespace");
    return *given ? given : namespace_of(binding);
}

static bool names_user(const Search *search, const Value *binding, const Value *subject)
{
    const char *kind = value_text_at(subject, "kind"), *name = value_text_at(subject, "name");
    if (g_str_equal(kind, "Group"))
        return user_is_in(search->user, name);
    if (g_str_equal(kind, "User"))
        return g_str_equal(name, search->user->name);
    return g_str_equal(kind, "ServiceAccount") && search->account && g_str_equal(name, search->account) &&
           g_str_equal(account_namespace(binding, subject), search->namespace);
}

static void search_in(const Rbac *rbac, Search *search, const char *namespace)
{
    const char *prefix = arena_printf(search->arena, "%s/", namespace);
    for (GTreeNode *node = g_tree_lower_bound(rbac->bindings, prefix);
         node && g_str_has_prefix(g_tree_node_key(node), prefix); node = g_tree_node_next(node)) {
        const Value *binding = ((const Entry *)g_tree_node_value(node))->object;
        const Value *subject = value_first(value_get(binding, "subjects"));
        while (subject && !names_user(search, binding, subject))
            subject = subject->next;
        if (subject)
            span_append(search->arena, search->ties,
                        (Tie){binding, subject, rbac_role_of(rbac, search->arena, binding)});
    }
}

static Search search_for(const Rbac *rbac, Arena *arena, const User *user, const char *namespace)
{
    Search search = {arena, user};
    if (!user_names_account(arena, user->name, &search.namespace, &search.account))
        search.account = NULL;
    search_in(rbac, &search, "");
    if (*namespace)
        search_in(rbac, &search, namespace);
    return search;
}

static const char *name_missing_roles(const Search *search)
{
    g_autoptr(GString) all = g_string_new(NULL);
    size_t count = 0;
    SPAN_EACH (tie, search->ties) {
        if (tie->role)
            continue;
        const char *one = arena_printf(search->arena, "%s." RBAC_API_GROUP " \"%s\" not found",
                                       refers_to_cluster_role(tie->binding) ? "clusterrole" : "role",
                                       value_text_at(tie->binding, "roleRef.name"));
        g_string_append_printf(all, "%s%s", count++ ? ", " : "", one);
    }
    return count == 0 ? NULL : arena_printf(search->arena, count > 1 ? "[%s]" : "%s", all->str);
}

static const char *describe_tie(Arena *arena, const Tie *tie)
{
    const Value *binding = tie->binding;
    const char *kind = value_text_at(tie->subject, "kind"), *namespace = namespace_of(binding);
    const char *home = g_str_equal(kind, "ServiceAccount") ? account_namespace(binding, tie->subject) : "";
    return arena_printf(arena, "RBAC: allowed by %s \"%s%s%s\" of %s \"%s\" to %s \"%s%s%s\"",
                        value_text_at(binding, "kind"), value_text_at(binding, "metadata.name"), *namespace ? "/" : "",
                        namespace, value_text_at(binding, "roleRef.kind"), value_text_at(binding, "roleRef.name"), kind,
                        value_text_at(tie->subject, "name"), *home ? "/" : "", home);
}

Ruling rbac_judge(const Rbac *rbac, Arena *arena, const User *user, const Deed *deed)
{
    const Search search = search_for(rbac, arena, user, deed->path ? "" : deed->namespace);
    const Permission permission = permission_for(arena, deed);
    SPAN_EACH (tie, search.ties) {
        VALUE_EACH (rule, value_get(tie->role, "rules")) {
            if (policy_rule_grants(rule, &permission))
                return (Ruling){true, describe_tie(arena, tie)};
        }
    }
    const char *trouble = name_missing_roles(&search);
    return (Ruling){false, trouble ? arena_printf(arena, "RBAC: %s", trouble) : NULL};
}

Grants rbac_grants(const Rbac *rbac, Arena *arena, const User *user, const char *namespace)
{
    const Search search = search_for(rbac, arena, user, namespace);
    Grants grants = {.trouble = name_missing_roles(&search)};
    SPAN_EACH (tie, search.ties) {
        VALUE_EACH (rule, value_get(tie->role, "rules"))
            span_append(arena, grants.rules, rule);
    }
    return grants;
}
