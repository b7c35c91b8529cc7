#include "net/route.h"

#include "base/error.h"
#include "net/passage.h"
#include "net/proxy.h"

/* Of a name in TLS, and of a name, a user or a password in SOCKS. */
enum { LONGEST_WORD = 255 };

static bool has_scheme(GUri *uri, const char *scheme)
{
    return g_str_equal(g_uri_get_scheme(uri), scheme);
}

static int usual_port(GUri *uri)
{
    return has_scheme(uri, "https") ? 443 : has_scheme(uri, "http") ? 80 : 1080;
}

/* OpenSSL would take a name that starts with a dot for any below it. */
static bool is_host_name(const char *name)
{
    return name && *name && *name != '.' && strlen(name) <= LONGEST_WORD &&
           !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.:%")];
}

static Destination destination_of(Arena *arena, GUri *uri)
{
    int port = g_uri_get_port(uri);
    return (Destination){arena_strdup(arena, g_uri_get_host(uri)), port > 0 ? port : usual_port(uri)};
}

/* NULL for what is no URL of a host. */
static GUri *parse_url(const char *url, GUriFlags flags)
{
    g_autoptr(GUri) uri = g_uri_parse(url, flags | G_URI_FLAGS_NON_DNS, NULL);
    return uri && is_host_name(g_uri_get_host(uri)) && g_uri_get_port(uri) != 0 ? g_steal_pointer(&uri) : NULL;
}

/* Plain HTTP needs no passage: an HTTP proxy takes the request itself, with the whole URL for its target. */
static void hand_requests_to_proxy(Route *route)
{
    Arena *arena = &route->arena;
    route->to = route->proxy.place;
    route->prefix = arena_printf(arena, "http://%s%s", headers_get(route->headers, "Host"), route->prefix);
    if (route->proxy.user)
        headers_add(arena, &route->headers, "Proxy-Authorization", passage_authorization(arena, &route->proxy));
}

/* The error leaves the URL out: it may hold a password. */
static bool plan_proxy(Route *route, const char *url, GError **error)
{
    static const char *const schemes[] = {"http", "https", "socks5", "socks5h", NULL};
    Arena *arena = &route->arena;
    g_autoptr(GUri) uri = parse_url(strstr(url, "://") ? url : arena_printf(arena, "http://%s", url),
                                    G_URI_FLAGS_HAS_PASSWORD | G_URI_FLAGS_PARSE_RELAXED);
    if (!uri || !g_strv_contains(schemes, g_uri_get_scheme(uri)))
        return error_set(error, BERTH_ERROR_INPUT,
                         "the proxy's URL must start with http://, https:// or socks5://, and name a host");
    Proxy *proxy = &route->proxy;
    *proxy = (Proxy){destination_of(arena, uri), .is_socks = g_str_has_prefix(g_uri_get_scheme(uri), "socks")};
    if (g_uri_get_user(uri)) {
        proxy->user = arena_strdup(arena, g_uri_get_user(uri));
        proxy->password = arena_strdup(arena, g_uri_get_password(uri) ?: "");
        if (proxy->is_socks && MAX(strlen(proxy->user), strlen(proxy->password)) > LONGEST_WORD)
            return error_set(error, BERTH_ERROR_INPUT, "a SOCKS proxy takes no user or password of over %d bytes",
                             LONGEST_WORD);
    }
    if (has_scheme(uri, "https") && !(proxy->place.tls = tls_client_new(&route->trust, error)))
        return false;
    if (route->is_secure || proxy->is_socks)
        route->to.proxy = proxy;
    else
        hand_requests_to_proxy(route);
    return true;
}

static bool plan_trust(Route *route, const Endpoint *endpoint, GError **error)
{
    const char *name = endpoint->server_name;
    if (route->is_secure && name && *name) {
        if (!is_host_name(name))
            return error_set(error, BERTH_ERROR_INPUT, "the TLS server name \"%s\" is not a host's name", name);
        route->to.server_name = arena_strdup(&route->arena, name);
    }
    route->trust.skips_verification = endpoint->skips_verification;
    if (endpoint->authority)
        route->trust.authority = arena_strdup(&route->arena, endpoint->authority);
    return route_identify(route, (KeyPair){0}, error);
}

static bool is_server(GUri *uri)
{
    return uri && (has_scheme(uri, "https") || has_scheme(uri, "http")) && !g_uri_get_query(uri) &&
           !g_uri_get_fragment(uri);
}

static const char *without_password(Arena *arena, const char *url)
{
    const char *at = strrchr(url, '@');
    return at ? arena_printf(arena, "...%s", at) : url;
}

bool route_plan(Route *route, const Endpoint *endpoint, GError **error)
{
    Arena *arena = &route->arena;
    g_autoptr(GUri) uri = parse_url(endpoint->server, G_URI_FLAGS_ENCODED_PATH);
    if (!is_server(uri))
        return error_set(error, BERTH_ERROR_INPUT, "the server \"%s\" is not a URL like https://host:6443",
                         without_password(arena, endpoint->server));
    route->is_secure = has_scheme(uri, "https");
    route->to = destination_of(arena, uri);
    route->place = destination_authority(arena, &route->to);
    const char *path = g_uri_get_path(uri);
    route->prefix = arena_strndup(arena, path, strlen(path) - g_str_has_suffix(path, "/"));
    /* A gateway may not know its own name with the usual port behind it. */
    char *host = arena_strdup(arena, route->place);
    if (route->to.port == usual_port(uri))
        *strrchr(host, ':') = '\0';
    headers_add(arena, &route->headers, "Host", host);

    g_auto(GStrv) environment = g_get_environ();
    const char *proxy =
        endpoint->proxy ?: proxy_for(environment, g_uri_get_scheme(uri), route->to.host, route->to.port);
    return plan_trust(route, endpoint, error) && (!proxy || !*proxy || plan_proxy(route, proxy, error));
}

bool route_identify(Route *route, KeyPair identity, GError **error)
{
    if (!route->is_secure)
        return true;
    TlsClientOptions options = route->trust;
    options.identity = identity;
    SSL_CTX *tls = tls_client_new(&options, error);
    if (!tls)
        return false;
    SSL_CTX_free(route->to.tls);
    route->to.tls = tls;
    return true;
}

void route_clear(Route *route)
{
    if (route->is_secure)
        SSL_CTX_free(route->to.tls);
    SSL_CTX_free(route->proxy.place.tls);
    arena_clear(&route->arena);
}
