#include "net/route.h"

#include "net/pem.h"
#include "net/proxy.h"
#include "net/tcp.h"

enum { CONNECT_SECONDS = 15, SMALLEST_UPLOAD_BUFFER = 16 * 1024 };

static const char *bracketed(Arena *arena, const char *host)
{
    return arena_printf(arena, strchr(host, ':') ? "[%s]" : "%s", host);
}

/* The error leaves the URL out: it may hold a password. */
static bool plan_proxy(Route *route, Arena *arena, const char *url, GError **error)
{
    static const char *const schemes[] = {"http", "https", "socks5", "socks5h", NULL};
    route->proxy = "";
    if (!url || !*url)
        return true;
    const char *rest = strstr(url, "://");
    g_autofree char *scheme = rest ? g_ascii_strdown(url, rest - url) : g_strdup("http");
    if (!g_strv_contains(schemes, scheme))
        return error_set(error, BERTH_ERROR_INPUT, "the proxy's URL must start with http://, https:// or socks5://");
    /* As with kubectl, a SOCKS proxy looks the server's name up itself. */
    route->proxy = arena_printf(arena, "%s://%s", g_str_equal(scheme, "socks5") ? "socks5h" : scheme,
                                rest ? rest + strlen("://") : url);
    return true;
}

static bool plan_trust(Route *route, Arena *arena, const Endpoint *endpoint, GError **error)
{
    route->skips_verification = endpoint->skips_verification;
    if (!endpoint->authority)
        return true;
    route->authority = arena_strdup(arena, endpoint->authority);
    g_autoptr(Certificates) trusted = pem_read_certificates(route->authority, "the certificate authority", error);
    return trusted;
}

static bool is_server(GUri *uri)
{
    static const char *const schemes[] = {"https", "http", NULL};
    return uri && g_strv_contains(schemes, g_uri_get_scheme(uri)) && g_uri_get_host(uri) && *g_uri_get_host(uri) &&
           !g_uri_get_query(uri) && !g_uri_get_fragment(uri);
}

bool route_plan(Route *route, Arena *arena, const Endpoint *endpoint, GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(endpoint->server, G_URI_FLAGS_ENCODED_PATH, NULL);
    if (!is_server(uri))
        return error_set(error, BERTH_ERROR_INPUT, "the server \"%s\" is not a URL like https://host:6443",
                         endpoint->server);
    const char *scheme = g_uri_get_scheme(uri), *host = g_uri_get_host(uri), *name = host;
    *route = (Route){.is_secure = g_str_equal(scheme, "https")};
    int port = g_uri_get_port(uri) >= 0 ? g_uri_get_port(uri) : route->is_secure ? 443 : 80;
    route->place = arena_printf(arena, "%s:%d", bracketed(arena, host), port);
    if (route->is_secure && endpoint->server_name && *endpoint->server_name) {
        name = endpoint->server_name;
        if (name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.:")])
            return error_set(error, BERTH_ERROR_INPUT, "the TLS server name \"%s\" is not a host's name", name);
        route->connect_to = arena_new(arena, struct curl_slist, 1);
        route->connect_to->data = arena_printf(arena, "::%s", route->place);
    }
    const char *prefix = g_uri_get_path(uri);
    int prefix_length = strlen(prefix) - g_str_has_suffix(prefix, "/");
    route->host = arena_strdup(arena, host);
    route->server_name = arena_strdup(arena, name);
    route->port = port;
    route->prefix = arena_strndup(arena, prefix, prefix_length);
    route->base = arena_printf(arena, "%s://%s:%d%s", scheme, bracketed(arena, name), port, route->prefix);

    g_auto(GStrv) environment = g_get_environ();
    const char *proxy = endpoint->proxy ? endpoint->proxy : proxy_for(environment, scheme, host, port);
    return plan_proxy(route, arena, proxy, error) && plan_trust(route, arena, endpoint, error);
}

static int on_socket_made(G_GNUC_UNUSED void *context, curl_socket_t fd, G_GNUC_UNUSED curlsocktype purpose)
{
    tcp_tune(fd);
    return CURL_SOCKOPT_OK;
}

static void set_pem(CURL *easy, CURLoption option, const char *text)
{
    libcurl.easy_setopt(easy, option, &(struct curl_blob){(char *)text, strlen(text), CURL_BLOB_COPY});
}

static void apply_trust(const Route *route, CURL *easy)
{
    libcurl_set(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    if (route->skips_verification) {
        libcurl_set(easy, CURLOPT_SSL_VERIFYPEER, 0L);
        libcurl_set(easy, CURLOPT_SSL_VERIFYHOST, 0L);
        libcurl_set(easy, CURLOPT_PROXY_SSL_VERIFYPEER, 0L);
        libcurl_set(easy, CURLOPT_PROXY_SSL_VERIFYHOST, 0L);
    }
    /* Or the system's authorities would be loaded, and trusted beside the cluster's. */
    if (route->authority || route->skips_verification) {
        libcurl_set(easy, CURLOPT_CAINFO, NULL);
        libcurl_set(easy, CURLOPT_CAPATH, NULL);
    }
    if (route->authority)
        set_pem(easy, CURLOPT_CAINFO_BLOB, route->authority);
    if (route->authority && g_str_has_prefix(route->proxy, "https:"))
        set_pem(easy, CURLOPT_PROXY_CAINFO_BLOB, route->authority);
}

void route_apply(const Route *route, CURL *easy, const char *certificate, const char *key)
{
    libcurl_set(easy, CURLOPT_NOSIGNAL, 1L);
    libcurl_set(easy, CURLOPT_QUICK_EXIT, 1L); /* Cancelling does not wait for the thread that looks a name up. */
    libcurl_set(easy, CURLOPT_PATH_AS_IS, 1L);
    libcurl_set(easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)SMALLEST_UPLOAD_BUFFER);
    libcurl_set(easy, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    libcurl_set(easy, CURLOPT_SOCKOPTFUNCTION, on_socket_made);
    libcurl_set(easy, CURLOPT_CONNECT_TO, route->connect_to);
    libcurl_set(easy, CURLOPT_PROXY, route->proxy);
    libcurl_set(easy, CURLOPT_NOPROXY, "");
    libcurl_set(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    libcurl_set(easy, CURLOPT_HTTP_VERSION, (long)(route->is_secure ? CURL_HTTP_VERSION_2TLS : CURL_HTTP_VERSION_1_1));
    /* Requests wait for a connection that is being made, and share it. */
    libcurl_set(easy, CURLOPT_PIPEWAIT, (long)route->is_secure);
    apply_trust(route, easy);
    if (certificate && key) {
        set_pem(easy, CURLOPT_SSLCERT_BLOB, certificate);
        set_pem(easy, CURLOPT_SSLKEY_BLOB, key);
        libcurl_set(easy, CURLOPT_KEYPASSWD, ""); /* Without one, OpenSSL asks the terminal. */
    }
}
