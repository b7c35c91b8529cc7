#include "server/route.h"

typedef struct {
    const char *const *words;
    size_t n;
} Rest;

static const char *take(Rest *rest)
{
    if (rest->n == 0)
        return "";
    rest->n--;
    return *rest->words++;
}

static bool take_word(Rest *rest, const char *word)
{
    return rest->n > 0 && g_str_equal(*rest->words, word) && take(rest);
}

static const Resource *find_resource(const char *group, const char *version, const char *plural)
{
    RESOURCE_EACH (resource) {
        if (*resource->plural == *plural && g_str_equal(resource->plural, plural) &&
            g_str_equal(resource->group, group) && g_str_equal(schema_version(resource), version))
            return resource;
    }
    return NULL;
}

/* namespaces/NAME/status is about the namespace itself. */
static bool enters_namespace(Rest rest)
{
    return rest.n >= 3 && g_str_equal(rest.words[0], "namespaces") && !g_str_equal(rest.words[2], "status") &&
           !g_str_equal(rest.words[2], "finalize");
}

static const char *verb_of(const char *method, bool has_name, bool watches)
{
    static const struct {
        const char *method, *of_one, *of_all;
    } verbs[] = {
        {"GET", "get", "list"}, {"HEAD", "get", "list"}, {"POST", "create", "create"},
        {"PUT", "update", ""},  {"PATCH", "patch", ""},  {"DELETE", "delete", "deletecollection"},
    };
    if (watches && g_str_equal(method, "GET"))
        return "watch";
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
        if (g_str_equal(verbs[i].method, method))
            return has_name ? verbs[i].of_one : verbs[i].of_all;
    }
    return "";
}

static bool parse_resource(Route *route, const char *method, const Target *target)
{
    Rest rest = {target->segments.items, target->segments.n};
    bool is_core = take_word(&rest, "api");
    if (!is_core && !take_word(&rest, "apis"))
        return false;
    const char *group = is_core ? "" : take(&rest), *version = take(&rest);
    bool watches = take_word(&rest, "watch");
    route->namespace = enters_namespace(rest) && take(&rest) ? take(&rest) : "";
    const char *plural = take(&rest);
    route->resource = find_resource(group, version, plural);
    route->name = take(&rest);
    const char *part = take(&rest);
    route->verb = verb_of(method, *route->name, watches || (!*route->name && target_flag(target, "watch")));
    if (*plural)
        route->words = (RouteWords){route->verb, group, plural, part, route->namespace, route->name};
    if (!route->resource || (route->resource->namespaced ? *route->name && !*route->namespace : *route->namespace))
        return false;
    route->subresource = *part ? schema_subresource(route->resource, part) : NULL;
    return !*part || (route->subresource && (rest.n == 0 || g_str_equal(part, "proxy")));
}

Route route_parse(Arena *arena, const char *method, const Target *target)
{
    Route route = {.path = ""};
    if (parse_resource(&route, method, target))
        return route;
    g_autoptr(GString) path = g_string_new(target->segments.n ? "" : "/");
    SPAN_EACH (segment, target->segments)
        g_string_append(g_string_append_c(path, '/'), *segment);
    g_autofree char *verb = g_ascii_strdown(g_str_equal(method, "HEAD") ? "GET" : method, -1);
    return (Route){arena_strdup(arena, verb), arena_strdup(arena, path->str), .namespace = "", .name = "",
                   .words = route.words};
}
