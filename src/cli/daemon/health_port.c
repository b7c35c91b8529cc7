#include "cli/daemon/health_port.h"

#include "base/error.h"
#include "client/gate.h"
#include "net/listener.h"
#include "net/log.h"

enum { LARGEST_BODY = 1024, MOST_CONNECTIONS = 256 };

static const Duration usual_memory = 10 * INSTANT_SECOND, refresh_period = 60 * INSTANT_SECOND;
static const Duration own_certificate_life = 10 * 365 * 24 * 3600L * INSTANT_SECOND;

const Setting health_port_settings[] = {
    {"secure-port", "PORT", "The HTTPS port for health and metrics; 0 for none.", SETTING_NUMBER, 0, UINT16_MAX},
    {"bind-address", "IP", "The address of that port (default: all)."},
    {"permit-port-sharing", NULL, "Let other processes listen on the same port.", SETTING_SWITCH},
    {"tls-cert-file", "FILE", "Its certificate (default: one that signs itself)."},
    {"tls-private-key-file", "FILE", "The certificate's key."},
    {"tls-min-version", "NAME", "VersionTLS12 (default) or VersionTLS13.",
     .choices = CHOICES("VersionTLS12", "VersionTLS13")},
    {"tls-cipher-suites", "LIST", "Of the usual suites of TLS 1.2, offer only these."},
    {"authorization-always-allow-paths", "LIST", "Paths that anyone may get (default: /healthz,/readyz,/livez)."},
    {"client-ca-file", "FILE", "Believe callers' certificates from this authority (default: the cluster's)."},
    {"authentication-skip-lookup", NULL, "Do not ask the cluster for its authority.", SETTING_SWITCH},
    {"authentication-kubeconfig", "FILE", "Review callers' tokens with this account, and not the main one."},
    {"authorization-kubeconfig", "FILE", "Likewise for their rights."},
    {"authorization-webhook-cache-authorized-ttl", "TIME", "How long to remember that a caller may (default: 10s).",
     SETTING_DURATION},
    {"authorization-webhook-cache-unauthorized-ttl", "TIME", "And that one may not (default: 10s).", SETTING_DURATION},
    {0},
};

struct HealthPort {
    HealthPortOptions options;
    Settings settings;
    Arena arena;
    SettingList open_paths;
    Health health;
    KeyPair own_pair;
    char *cluster_authority;
    Client *authenticator;
    Gate *gate;
    Listener *listener;
    Timer *refresh;
    Pending *lookup;
    bool has_warned_of_lookup;
};

static void reply_text(Exchange *exchange, int status, const char *text)
{
    exchange_reply(exchange, status, "text/plain; charset=utf-8", bytes_of_text(text));
}

static void reply_metrics(Exchange *exchange, const Metrics *metrics, void (*print)(const Metrics *, GString *))
{
    g_autoptr(GString) text = g_string_new(NULL);
    print(metrics, text);
    exchange_reply(exchange, 200, "text/plain; version=0.0.4; charset=utf-8", bytes_of_string(text));
}

static void serve(void *context, Exchange *exchange)
{
    const HealthPort *port = context;
    Target target;
    target_parse(&exchange->arena, exchange->request.target, &target);
    bool is_metrics = target.segments.n > 0 && g_str_equal(target.segments.items[0], "metrics");
    if (is_metrics && target.segments.n == 1)
        reply_metrics(exchange, port->options.metrics, metrics_print);
    else if (is_metrics && target.segments.n == 2 && g_str_equal(target.segments.items[1], "slis"))
        reply_metrics(exchange, port->health.results, metrics_print_series);
    else if (!health_answer(&port->health, exchange, &target))
        reply_text(exchange, 404, "404 page not found\n");
}

/* A pattern is a path, or the start of one and a star. */
static bool is_open(const HealthPort *port, const char *path)
{
    SPAN_EACH (pattern, port->open_paths) {
        const char *open = *pattern + (**pattern == '/');
        if (g_str_has_suffix(open, "*") ? !strncmp(path + 1, open, strlen(open) - 1) : g_str_equal(path + 1, open))
            return true;
    }
    return false;
}

/* The path is put together again from its parts, so that what is checked is what is served. */
static const char *path_of(Exchange *exchange)
{
    Target target;
    if (!target_parse(&exchange->arena, exchange->request.target, &target))
        return NULL;
    g_autoptr(GString) path = g_string_new(NULL);
    SPAN_EACH (segment, target.segments)
        http_append_escaped(g_string_append_c(path, '/'), *segment);
    return arena_strdup(&exchange->arena, path->len ? path->str : "/");
}

static void on_request(void *context, Exchange *exchange)
{
    HealthPort *port = context;
    const char *path = path_of(exchange), *method = exchange->request.method;
    if (!path)
        reply_text(exchange, 400, "The path is malformed\n");
    else if (!g_str_equal(method, "GET") && !g_str_equal(method, "HEAD"))
        reply_text(exchange, 405, "Only GET is served here\n");
    else if (is_open(port, path))
        serve(port, exchange);
    else
        gate_admit(port->gate, exchange, path);
}

static bool read_keys(const HealthPort *port, Arena *arena, ListenerOptions *keys, GError **error)
{
    keys->serving = port->own_pair;
    keys->client_authority = port->cluster_authority;
    return settings_read_file(port->settings, "tls-cert-file", arena, &keys->serving.certificate, error) &&
           settings_read_file(port->settings, "tls-private-key-file", arena, &keys->serving.key, error) &&
           settings_read_file(port->settings, "client-ca-file", arena, &keys->client_authority, error);
}

static void rekey(HealthPort *port)
{
    g_auto(Arena) arena = {0};
    g_autoptr(GError) error = NULL;
    ListenerOptions keys;
    if (!read_keys(port, &arena, &keys, &error) ||
        !listener_rekey(port->listener, &keys.serving, keys.client_authority, &error))
        log_warning("keeping the port's earlier certificates", "error", error->message);
}

static void on_authority(void *context, const Answer *answer)
{
    HealthPort *port = context;
    const char *authority = value_text(value_get(value_get(answer->object, "data"), "client-ca-file"));
    port->lookup = NULL;
    if (answer_is_ok(answer)) {
        g_free(port->cluster_authority);
        port->cluster_authority = *authority ? g_strdup(authority) : NULL;
    } else if (answer->status != 404 && !port->has_warned_of_lookup) {
        port->has_warned_of_lookup = true;
        log_warning("cannot read the cluster's authority for callers' certificates", "error", answer->message);
    }
    rekey(port);
}

/* Certificates are renewed while a component runs. */
static void refresh(void *context)
{
    HealthPort *port = context;
    timer_start(port->refresh, refresh_period);
    if (*settings_text(port->settings, "client-ca-file", "") ||
        settings_switch(port->settings, "authentication-skip-lookup", false)) {
        rekey(port);
    } else if (!port->lookup) {
        Call call = {"GET", schema_resource("v1", "ConfigMap"), "kube-system", "extension-apiserver-authentication"};
        port->lookup = client_call(port->authenticator, &call, on_authority, port);
    }
}

static void free_client(void *client)
{
    client_free(client);
}

static Client *client_named(HealthPort *port, const char *flag, GError **error)
{
    const char *path = settings_text(port->settings, flag, "");
    if (!*path || g_str_equal(path, settings_text(port->settings, "kubeconfig", "")))
        return port->options.client;
    Access *access = access_load(&(AccessOptions){.path = path}, error);
    Client *client =
        access ? client_new(client_loop(port->options.client), access, &(ClientOptions){"gate"}, error) : NULL;
    if (!client)
        g_prefix_error(error, "--%s: ", flag);
    arena_defer(&port->arena, free_client, client);
    return client;
}

static bool open_gate(HealthPort *port, GError **error)
{
    static const char *probes[] = {"/healthz", "/readyz", "/livez"};
    Settings settings = port->settings;
    port->open_paths = settings_have(settings, "authorization-always-allow-paths")
                           ? settings_list(settings, "authorization-always-allow-paths", &port->arena)
                           : (SettingList){probes, G_N_ELEMENTS(probes)};
    SPAN_EACH (pattern, port->open_paths) {
        const char *star = strchr(*pattern, '*');
        if (star && star[1])
            return error_set(error, BERTH_ERROR_USAGE,
                             "--authorization-always-allow-paths: a * can only end a path, unlike in \"%s\"", *pattern);
    }
    GateOptions gate = {
        .allowed_for = settings_number(settings, "authorization-webhook-cache-authorized-ttl", usual_memory),
        .refused_for = settings_number(settings, "authorization-webhook-cache-unauthorized-ttl", usual_memory),
        .reviews_anonymous = *settings_text(settings, "authorization-kubeconfig", ""),
        .handler = {serve, port},
    };
    gate.authenticator = port->authenticator = client_named(port, "authentication-kubeconfig", error);
    gate.authorizer = gate.authenticator ? client_named(port, "authorization-kubeconfig", error) : NULL;
    return gate.authorizer && (port->gate = gate_new(&gate));
}

static bool make_own_pair(HealthPort *port, GError **error)
{
    bool has_certificate = *settings_text(port->settings, "tls-cert-file", "");
    if (has_certificate != (*settings_text(port->settings, "tls-private-key-file", "") != '\0'))
        return error_set(error, BERTH_ERROR_USAGE, "--tls-cert-file and --tls-private-key-file go together");
    CertificateRequest request = {
        .use = USE_SERVER,
        .name = "localhost",
        .hosts = (const char *[]){"localhost", "127.0.0.1", "::1", NULL},
        .expires = loop_now() + own_certificate_life,
    };
    return has_certificate || certificate_issue(&port->arena, &request, NULL, &port->own_pair, error);
}

static bool read_policy(HealthPort *port, TlsPolicy *policy, GError **error)
{
    static const char *const versions[] = {"", "VersionTLS10", "VersionTLS11", "VersionTLS12", "VersionTLS13", NULL};
    const char *version = settings_text(port->settings, "tls-min-version", "");
    SettingList suites = settings_list(port->settings, "tls-cipher-suites", &port->arena);
    *policy = (TlsPolicy){g_str_equal(version, "VersionTLS13"), {suites.items, suites.n}};
    return g_strv_contains(versions, version) ||
           error_set(error, BERTH_ERROR_USAGE, "--tls-min-version takes VersionTLS12 or VersionTLS13, not \"%s\"",
                     version);
}

static bool open_listener(HealthPort *port, GError **error)
{
    static const char *const everywhere[] = {"", "0.0.0.0", "::", NULL};
    const char *address = settings_text(port->settings, "bind-address", "");
    g_auto(Arena) arena = {0};
    ListenerOptions options = {
        .address = g_strv_contains(everywhere, address) ? NULL : address,
        .port = port->options.port,
        .shares_port = settings_switch(port->settings, "permit-port-sharing", false),
        .largest_body = LARGEST_BODY,
        .most_connections = MOST_CONNECTIONS,
        .handler = {on_request, port},
    };
    return read_policy(port, &options.policy, error) && make_own_pair(port, error) &&
           read_keys(port, &arena, &options, error) &&
           (port->listener = listener_new(client_loop(port->options.client), &options, error));
}

HealthPort *health_port_new(Settings settings, const HealthPortOptions *options, GError **error)
{
    HealthPort *port = g_new(HealthPort, 1);
    *port = (HealthPort){*options, settings, .health = {options->checks, options->context, metrics_new()}};
    if (!open_gate(port, error) || !open_listener(port, error)) {
        health_port_free(port);
        return NULL;
    }
    port->refresh = timer_new(client_loop(options->client), refresh, port);
    timer_soon(port->refresh);
    return port;
}

void health_port_free(HealthPort *port)
{
    if (!port)
        return;
    if (port->lookup)
        client_cancel(port->authenticator, port->lookup);
    gate_free(port->gate);
    listener_free(port->listener);
    timer_free(port->refresh);
    metrics_free(port->health.results);
    g_free(port->cluster_authority);
    arena_clear(&port->arena);
    g_free(port);
}
