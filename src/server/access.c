#include "server/access.h"

static bool is_public(const Deed *deed)
{
    static const char *const paths[] = {"/healthz", "/livez", "/readyz", "/version", NULL};
    return g_str_equal(deed->verb, "get") && g_strv_contains(paths, deed->path);
}

static bool is_about_oneself(const Deed *deed)
{
    static const char *const reviews[] = {"selfsubjectreviews", "selfsubjectaccessreviews", "selfsubjectrulesreviews",
                                          NULL};
    return g_str_equal(deed->verb, "create") && g_strv_contains(reviews, deed->resource);
}

bool access_is_allowed(const Identity *identity, const Deed *deed)
{
    if (!identity->user)
        return is_public(deed);
    SPAN_EACH (group, identity->groups) {
        if (g_str_equal(*group, GROUP_MASTERS))
            return true;
    }
    return is_public(deed) || is_about_oneself(deed);
}
