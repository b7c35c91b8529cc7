#include "registry/access/policy_rule.h"

/* A rule grants the product of its lists, so a small one could keep the server busy for hours. */
enum { MOST_PERMISSIONS = 100000 };

Permission permission_for(Arena *arena, const Deed *deed)
{
    if (deed->path)
        return (Permission){deed->verb, deed->path};
    const char *resource =
        *deed->subresource ? arena_printf(arena, "%s/%s", deed->resource, deed->subresource) : deed->resource;
    return (Permission){deed->verb, NULL, deed->group, resource, deed->name};
}

typedef bool Match(const char *pattern, const char *text);

static bool matches_name(const char *pattern, const char *text)
{
    return g_str_equal(pattern, text);
}

static bool matches_word(const char *pattern, const char *text)
{
    return g_str_equal(pattern, "*") || g_str_equal(pattern, text);
}

/* A star may also stand for the resource before a subresource. */
static bool matches_resource(const char *pattern, const char *text)
{
    const char *part = strchr(text, '/');
    return matches_word(pattern, text) || (part && *pattern == '*' && g_str_equal(pattern + 1, part));
}

static bool matches_path(const char *pattern, const char *text)
{
    size_t length = strlen(pattern), stem = length;
    while (stem > 0 && pattern[stem - 1] == '*')
        stem--;
    return stem < length ? strncmp(pattern, text, stem) == 0 : g_str_equal(pattern, text);
}

static bool lists(const Value *rule, const char *key, Match *matches, const char *text)
{
    VALUE_EACH (pattern, value_get(rule, key)) {
        if (matches(value_text(pattern), text))
            return true;
    }
    return false;
}

bool policy_rule_grants(const Value *rule, const Permission *permission)
{
    if (!lists(rule, "verbs", matches_word, permission->verb))
        return false;
    if (permission->path)
        return lists(rule, "nonResourceURLs", matches_path, permission->path);
    return lists(rule, "apiGroups", matches_word, permission->group) &&
           lists(rule, "resources", matches_resource, permission->resource) &&
           (!value_first(value_get(rule, "resourceNames")) ||
            (permission->name && lists(rule, "resourceNames", matches_name, permission->name)));
}

typedef struct {
    Arena *arena;
    PolicyRules held;
    GTree *missing; /* From the start of a line to its verbs. */
} Audit;

static void note_missing(Audit *audit, const Permission *permission)
{
    Arena *arena = audit->arena;
    const char *verb = permission->verb;
    if (permission->path) {
        g_tree_insert(audit->missing,
                      arena_printf(arena, "{NonResourceURLs:[\"%s\"], Verbs:[\"%s\"", permission->path, verb), "");
        return;
    }
    char *start = arena_printf(
        arena, "{APIGroups:[\"%s\"], Resources:[\"%s\"], %sVerbs:[", permission->group, permission->resource,
        permission->name ? arena_printf(arena, "ResourceNames:[\"%s\"], ", permission->name) : "");
    const char *verbs = g_tree_lookup(audit->missing, start);
    g_tree_insert(audit->missing, start, arena_printf(arena, "%s%s\"%s\"", verbs ? verbs : "", verbs ? " " : "", verb));
}

static void audit_verbs(Audit *audit, const Value *rule, Permission permission)
{
    VALUE_EACH (verb, value_get(rule, "verbs")) {
        permission.verb = value_text(verb);
        bool is_held = false;
        for (size_t i = 0; i < audit->held.n && !is_held; i++)
            is_held = policy_rule_grants(audit->held.items[i], &permission);
        if (!is_held)
            note_missing(audit, &permission);
    }
}

static void audit_rule(Audit *audit, const Value *rule)
{
    const Value *names = value_get(rule, "resourceNames");
    VALUE_EACH (group, value_get(rule, "apiGroups")) {
        VALUE_EACH (resource, value_get(rule, "resources")) {
            Permission permission = {.group = value_text(group), .resource = value_text(resource)};
            if (!value_first(names))
                audit_verbs(audit, rule, permission);
            VALUE_EACH (name, names) {
                permission.name = value_text(name);
                audit_verbs(audit, rule, permission);
            }
        }
    }
    VALUE_EACH (path, value_get(rule, "nonResourceURLs"))
        audit_verbs(audit, rule, (Permission){.path = value_text(path)});
}

/* An empty list counts as one. */
static double breadth(const Value *rule, const char *key)
{
    size_t count = value_count(value_get(rule, key));
    return (double)MAX(count, 1);
}

/* The verbs count twice, since a line of the answer grows with each. */
static bool is_too_wide(const Value *rules)
{
    double work = 0;
    VALUE_EACH (rule, rules) {
        double verbs = breadth(rule, "verbs");
        work += verbs * MAX(verbs / 10, 1) *
                (breadth(rule, "apiGroups") * breadth(rule, "resources") * breadth(rule, "resourceNames") +
                 breadth(rule, "nonResourceURLs"));
    }
    return work > MOST_PERMISSIONS;
}

const char *policy_rules_missing(Arena *arena, PolicyRules held, const Value *wanted)
{
    if (is_too_wide(wanted))
        return "(the rules grant too many combinations to be checked one by one)";
    g_autoptr(GTree) missing = g_tree_new((GCompareFunc)strcmp);
    Audit audit = {arena, held, missing};
    VALUE_EACH (rule, wanted)
        audit_rule(&audit, rule);
    g_autoptr(GString) lines = g_string_new(NULL);
    for (GTreeNode *node = g_tree_node_first(missing); node; node = g_tree_node_next(node))
        g_string_append_printf(lines, "\n%s%s]}", (char *)g_tree_node_key(node), (char *)g_tree_node_value(node));
    return lines->len > 0 ? arena_strdup(arena, lines->str + 1) : NULL;
}
