/* Chooses the context, and reads its cluster and user. */
#include "base/base64.h"
#include "base/error.h"
#include "client/config_fields.h"

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount"
#define EXEC_GROUP "client.authentication.k8s.io"

/* A bare host speaks TLS if there is anything to speak it with. */
static const char *server_url(Arena *arena, const char *server, bool has_tls_settings)
{
    const char *scheme = strstr(server, "://") ? "" : has_tls_settings ? "https://" : "http://";
    g_autoptr(GUri) uri = g_uri_parse(arena_printf(arena, "%s%s", scheme, server), G_URI_FLAGS_ENCODED, NULL);
    if (!uri || !g_strv_contains((const char *[]){"http", "https", NULL}, g_uri_get_scheme(uri)) ||
        !g_uri_get_host(uri) || !*g_uri_get_host(uri))
        return NULL;
    char *url = g_uri_to_string_partial(uri, G_URI_HIDE_USERINFO | G_URI_HIDE_QUERY | G_URI_HIDE_FRAGMENT);
    arena_defer(arena, g_free, url);
    while (g_str_has_suffix(url, "/"))
        url[strlen(url) - 1] = '\0';
    return url;
}

static void set_server(Access *access, const ConfigFields *cluster, const char *server, bool has_tls_settings)
{
    access->endpoint.server = server_url(&access->arena, server, has_tls_settings);
    if (!access->endpoint.server)
        config_fail(cluster, "the server must be a URL such as https://host:6443");
}

/* Credentials that are meant for TLS must not reach a spare without it. */
static void add_spares(Access *access, const char *const *spares, GError **error)
{
    bool has_tls = g_str_has_prefix(access->endpoint.server, "https:");
    for (; spares && *spares; spares++) {
        const char *url = server_url(&access->arena, *spares, has_tls);
        if (!url || g_str_has_prefix(url, "https:") != has_tls) {
            error_set(error, BERTH_ERROR_USAGE, "each server must be a URL such as %s://host:6443",
                      has_tls ? "https" : "http");
            return;
        }
        span_append(&access->arena, access->spares, url);
    }
}

static void read_cluster(Endpoint *endpoint, const ConfigFields *cluster)
{
    endpoint->authority = config_pem(cluster, "certificate-authority").text;
    endpoint->server_name = config_text(cluster, "tls-server-name");
    endpoint->skips_verification = value_bool(config_value(cluster, "insecure-skip-tls-verify", VALUE_BOOL), false);
    endpoint->proxy = config_text(cluster, "proxy-url");
    if (endpoint->authority && endpoint->skips_verification)
        config_fail(cluster, "give a certificate authority or `insecure-skip-tls-verify`, not both");
    const char *scheme = endpoint->proxy ? g_uri_peek_scheme(endpoint->proxy) : "http";
    if (!scheme || !g_strv_contains((const char *[]){"http", "https", "socks5", NULL}, scheme))
        config_fail(cluster, "`proxy-url` must start with http://, https:// or socks5://");
}

static const Value *describe_cluster(Arena *arena, const Endpoint *endpoint, const Value *cluster)
{
    Value *info = value_new(arena, VALUE_MAP);
    value_set_text(arena, info, "server", endpoint->server);
    if (endpoint->server_name)
        value_set_text(arena, info, "tls-server-name", endpoint->server_name);
    if (endpoint->skips_verification)
        value_set_bool(arena, info, "insecure-skip-tls-verify", true);
    if (endpoint->authority)
        value_set_text(arena, info, "certificate-authority-data",
                       base64_encode(arena, bytes_of_text(endpoint->authority)));
    if (endpoint->proxy)
        value_set_text(arena, info, "proxy-url", endpoint->proxy);
    const Value *config =
        value_get(value_find(value_get(cluster, "extensions"), "name", EXEC_GROUP "/exec"), "extension");
    if (config)
        value_set(info, "config", value_alias(arena, config));
    return info;
}

static Prompting read_prompting(const ConfigFields *user, const char *api_version)
{
    static const char *const modes[] = {"Never", "IfAvailable", "Always"};
    const char *mode = config_text(user, "exec.interactiveMode");
    if (!mode && g_str_has_suffix(api_version, "/v1beta1"))
        return PROMPTS_IF_AVAILABLE;
    for (Prompting prompting = 0; mode && prompting < G_N_ELEMENTS(modes); prompting++) {
        if (g_str_equal(mode, modes[prompting]))
            return prompting;
    }
    config_fail(user, "`exec.interactiveMode` must be Never, IfAvailable or Always");
    return PROMPTS_NEVER;
}

static void read_plugin(Access *access, const ConfigFields *user, const Value *cluster)
{
    Arena *arena = &access->arena;
    ExecPlugin *plugin = &access->plugin;
    const char *command = config_text(user, "exec.command");
    if (!command)
        config_fail(user, "`exec.command` is missing");
    else
        span_append(arena, plugin->arguments, strchr(command, '/') ? config_path(user, "exec.command") : command);
    VALUE_EACH (argument, config_texts(user, "exec.args"))
        span_append(arena, plugin->arguments, argument->text);
    VALUE_EACH (variable, config_value(user, "exec.env", VALUE_LIST)) {
        const char *name = value_text_at(variable, "name");
        const Value *value = value_get(variable, "value");
        if (!*name || strchr(name, '=') || (value && value->type != VALUE_STRING))
            config_fail(user, "each of `exec.env` needs a `name` and a `value` that are text");
        span_append(arena, plugin->environment, (Header){name, value_text(value)});
    }
    plugin->api_version = value_text(config_value(user, "exec.apiVersion", VALUE_STRING));
    if (!g_strv_contains((const char *[]){EXEC_GROUP "/v1", EXEC_GROUP "/v1beta1", NULL}, plugin->api_version))
        config_fail(user, "`exec.apiVersion` must be " EXEC_GROUP "/v1 or " EXEC_GROUP "/v1beta1");
    plugin->prompting = read_prompting(user, plugin->api_version);
    plugin->install_hint = config_text(user, "exec.installHint");
    if (value_bool(config_value(user, "exec.provideClusterInfo", VALUE_BOOL), false))
        plugin->cluster = describe_cluster(arena, &access->endpoint, cluster);
}

static const char *read_provider_token(const ConfigFields *user)
{
    const char *name = config_text(user, "auth-provider.name");
    const char *token = config_text(user, "auth-provider.config.id-token");
    if (g_strcmp0(name, "oidc") != 0)
        config_fail(user, "the auth-provider \"%s\" is gone from Kubernetes; use its `exec` plugin", name ? name : "");
    else if (!token)
        config_fail(user, "the oidc auth-provider has no id-token, and berth does not fetch one; run any kubectl "
                          "command first, or use an `exec` plugin such as kubelogin");
    return token;
}

static void read_token(Secret *token, const ConfigFields *user)
{
    *token = (Secret){config_text(user, "token"), config_path(user, "tokenFile")};
    if (!token->text && !token->path && config_value(user, "auth-provider", VALUE_MAP))
        token->text = read_provider_token(user);
    if (token->text && !access_fits_header(token->text))
        config_fail(user, "the token holds a line break or another control character");
    g_autoptr(GError) error = NULL;
    const char *filed = token->path ? access_read_token(user->arena, token->path, &error) : NULL;
    if (filed)
        token->text = filed;
    else if (error && !token->text)
        config_fail(user, "`tokenFile`: %s", error->message);
}

static void read_credentials(Access *access, const ConfigFields *user, const Value *cluster)
{
    Arena *arena = &access->arena;
    access->certificate = config_pem(user, "client-certificate");
    access->key = config_pem(user, "client-key");
    if (access->certificate.text && !access->key.text)
        config_fail(user, "a client certificate needs `client-key` or `client-key-data`");
    read_token(&access->token, user);
    const char *name = config_text(user, "username"), *password = config_text(user, "password");
    if (name)
        access->basic =
            base64_encode(arena, bytes_of_text(arena_printf(arena, "%s:%s", name, password ? password : "")));
    if (access->basic && access->token.text)
        config_fail(user, "give a token or a username, not both");
    /* kubectl too leaves a plugin alone when it has another way in. */
    if (config_value(user, "exec", VALUE_MAP) && !access->token.text && !access->basic && !access->certificate.text)
        read_plugin(access, user, cluster);
}

static void impersonate(Access *access, const ConfigFields *user, const char *header, const char *text)
{
    if (!text)
        return;
    if (!access_fits_header(text))
        config_fail(user, "whom it impersonates holds a line break or another control character");
    span_append(&access->arena, access->impersonation, (Header){header, text});
}

static void read_impersonation(Access *access, const ConfigFields *user)
{
    impersonate(access, user, "Impersonate-User", config_text(user, "as"));
    impersonate(access, user, "Impersonate-Uid", config_text(user, "as-uid"));
    VALUE_EACH (group, config_texts(user, "as-groups"))
        impersonate(access, user, "Impersonate-Group", group->text);
    VALUE_EACH (extra, config_value(user, "as-user-extra", VALUE_MAP)) {
        g_autofree char *key = g_uri_escape_string(extra->key, NULL, false);
        if (extra->type != VALUE_LIST)
            config_fail(user, "each of `as-user-extra` must be a list");
        VALUE_EACH (item, extra)
            impersonate(access, user, arena_printf(&access->arena, "Impersonate-Extra-%s", key), value_text(item));
    }
    if (access->impersonation.n && !config_text(user, "as"))
        config_fail(user, "`as-uid`, `as-groups` and `as-user-extra` need `as`");
}

static void read_context(Access *access, ConfigFiles files, ConfigEntry entry, const char *server, GError **error)
{
    Arena *arena = &access->arena;
    ConfigFields context = {arena, entry, error};
    const char *cluster_name = value_text(config_value(&context, "cluster", VALUE_STRING));
    const char *user_name = value_text(config_value(&context, "user", VALUE_STRING));
    ConfigFields cluster = {arena, config_files_find(files, "cluster", cluster_name), error};
    ConfigFields user = {arena, config_files_find(files, "user", user_name), error};
    access->namespace = config_text(&context, "namespace");
    if (!server && !cluster.entry.file)
        config_fail(&context, "no kubeconfig file has its cluster \"%s\"", cluster_name);
    if (!server && !(server = config_text(&cluster, "server")))
        config_fail(&cluster, "`server` is missing");
    read_cluster(&access->endpoint, &cluster);
    access->disables_compression = value_bool(config_value(&cluster, "disable-compression", VALUE_BOOL), false);
    if (*error)
        return;
    set_server(access, &cluster, server, access->endpoint.authority || access->endpoint.skips_verification);
    read_impersonation(access, &user);
    /* Credentials never travel in the clear. */
    if (*error || !g_str_has_prefix(access->endpoint.server, "https:"))
        return;
    if (*user_name && !user.entry.file)
        config_fail(&context, "no kubeconfig file has its user \"%s\"", user_name);
    read_credentials(access, &user, cluster.entry.fields);
}

static bool read_service_account(Access *access, const char *folder, const char *server, GError **error)
{
    Arena *arena = &access->arena;
    const char *host = g_getenv("KUBERNETES_SERVICE_HOST"), *port = g_getenv("KUBERNETES_SERVICE_PORT");
    if (!server)
        server = arena_printf(arena, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
    set_server(access, &(ConfigFields){arena, .error = error}, server, true);
    if (*error || !g_str_has_prefix(access->endpoint.server, "https:"))
        return !*error;
    const char *namespace = g_getenv("POD_NAMESPACE");
    access->namespace = namespace && *namespace
                            ? arena_strdup(arena, namespace)
                            : access_read_token(arena, arena_printf(arena, "%s/namespace", folder), NULL);
    access->token.path = arena_printf(arena, "%s/token", folder);
    access->token.text = access_read_token(arena, access->token.path, error);
    if (access->token.text)
        access->endpoint.authority = access_read_file(arena, arena_printf(arena, "%s/ca.crt", folder), error).data;
    if (*error)
        g_prefix_error(error, "there is no kubeconfig, and this pod has no usable service account: ");
    return !*error;
}

static bool is_in_a_pod(void)
{
    const char *host = g_getenv("KUBERNETES_SERVICE_HOST"), *port = g_getenv("KUBERNETES_SERVICE_PORT");
    return host && *host && port && *port;
}

static const char *unless_empty(const char *text)
{
    return text && *text ? text : NULL;
}

static void load(Access *access, const AccessOptions *options, GError **error)
{
    Arena *arena = &access->arena;
    const char *path = unless_empty(options->path), *name = unless_empty(options->context);
    const char *server = unless_empty(options->server);
    ConfigFiles files = {0};
    if (!config_files_read(arena, path, &files, error))
        return;
    if (!name)
        name = config_files_current_context(files);
    ConfigEntry context = config_files_find(files, "context", name ? name : "");
    if (context.file || (!name && server && (files.n || !is_in_a_pod())))
        read_context(access, files, context, server, error);
    else if (!name && !path && is_in_a_pod())
        read_service_account(access, options->service_account ? options->service_account : SERVICE_ACCOUNT, server,
                             error);
    else if (files.n == 0)
        error_set(error, BERTH_ERROR_INPUT, "there is no kubeconfig %s; name one with --kubeconfig",
                  unless_empty(g_getenv("KUBECONFIG")) ? "where $KUBECONFIG points" : "at ~/.kube/config");
    else
        error_set(error, BERTH_ERROR_INPUT, "the kubeconfig has no %s; its contexts: %s",
                  name ? arena_printf(arena, "context \"%s\"", name) : "current-context",
                  config_files_context_names(arena, files));
}

Access *access_load(const AccessOptions *options, GError **error)
{
    g_autoptr(Access) access = g_new0(Access, 1);
    access->plugin.may_use_stdin = !options->uses_stdin;
    GError *fault = NULL;
    load(access, options, &fault);
    if (!fault)
        add_spares(access, options->spares, &fault);
    if (!fault)
        return g_steal_pointer(&access);
    g_propagate_error(error, fault);
    return NULL;
}
