#include "registry/access/deed.h"

#include "api/validation/syntax.h"

#define ACCOUNT_PREFIX "system:serviceaccount:"
#define GROUP_ACCOUNTS "system:serviceaccounts"

bool user_is_in(const User *user, const char *group)
{
    SPAN_EACH (own, user->groups) {
        if (g_str_equal(*own, group))
            return true;
    }
    return false;
}

const char *user_node(const User *user)
{
    return user->name && g_str_has_prefix(user->name, USER_NODE_PREFIX) && user_is_in(user, GROUP_NODES)
               ? user->name + strlen(USER_NODE_PREFIX)
               : NULL;
}

bool user_names_account(Arena *arena, const char *user, const char **namespace, const char **account)
{
    const char *rest = g_str_has_prefix(user, ACCOUNT_PREFIX) ? user + strlen(ACCOUNT_PREFIX) : "";
    const char *colon = strchr(rest, ':');
    if (!colon)
        return false;
    *namespace = arena_strndup(arena, rest, colon - rest);
    *account = colon + 1;
    return !syntax_dns_label(*namespace) && !syntax_subdomain(*account);
}

User user_of_account(Arena *arena, const char *namespace, const char *account)
{
    User user = {arena_printf(arena, ACCOUNT_PREFIX "%s:%s", namespace, account)};
    span_append(arena, user.groups, GROUP_ACCOUNTS);
    span_append(arena, user.groups, arena_printf(arena, GROUP_ACCOUNTS ":%s", namespace));
    return user;
}

void user_complete(Arena *arena, User *user)
{
    if (user_is_in(user, GROUP_UNAUTHENTICATED))
        return;
    if (g_str_equal(user->name, USER_ANONYMOUS))
        span_append(arena, user->groups, GROUP_UNAUTHENTICATED);
    else if (!user_is_in(user, GROUP_AUTHENTICATED))
        span_append(arena, user->groups, GROUP_AUTHENTICATED);
}

void user_add_extra(Arena *arena, User *user, const char *key, const char *text)
{
    if (!user->extra)
        user->extra = value_new(arena, VALUE_MAP);
    value_append(value_ensure(arena, user->extra, key, VALUE_LIST), value_new_text(arena, text));
}

void user_describe(Arena *arena, const User *user, Value *map)
{
    value_set_text(arena, map, "username", user->name);
    Value *groups = value_set(map, "groups", value_new(arena, VALUE_LIST));
    SPAN_EACH (group, user->groups)
        value_append(groups, value_new_text(arena, *group));
    value_remove(map, "uid");
    value_remove(map, "extra");
    if (user->uid)
        value_set_text(arena, map, "uid", user->uid);
    if (user->extra)
        value_set(map, "extra", value_copy(arena, user->extra));
}

const char *deed_refusal(Arena *arena, const User *user, const Deed *deed, const char *reason)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "User \"%s\" cannot %s ", user->name, deed->verb);
    if (deed->path)
        g_string_append_printf(text, "path \"%s\"", deed->path);
    else
        g_string_append_printf(text, "resource \"%s%s%s\" in API group \"%s\" ", deed->resource,
                               *deed->subresource ? "/" : "", deed->subresource, deed->group);
    if (!deed->path && *deed->namespace)
        g_string_append_printf(text, "in the namespace \"%s\"", deed->namespace);
    else if (!deed->path)
        g_string_append(text, "at the cluster scope");
    /* As upstream, for whoever shows the message in a page. */
    g_string_replace(text, "&", "&amp;", 0);
    g_string_replace(text, "<", "&lt;", 0);
    g_string_replace(text, ">", "&gt;", 0);
    return arena_printf(arena, "%s%s%s", text->str, reason ? ": " : "", reason ? reason : "");
}
