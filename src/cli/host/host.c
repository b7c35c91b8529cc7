#include "cli/host/host.h"

#include <arpa/inet.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/flags/daemon.h"
#include "cli/flags/etcd.h"
#include "cli/host/advertising.h"
#include "cli/host/cluster_keys.h"
#include "cli/host/data_folder.h"
#include "net/file.h"
#include "net/log.h"
#include "net/pem.h"
#include "net/service_manager.h"
#include "registry/addresses.h"
#include "report/text.h"
#include "store/database.h"

enum {
    DEFAULT_PORT = 6443,
    DEFAULT_CONNECTIONS = 4096,
    SPARE_DESCRIPTORS = 64, /* So that connections never leave the store without one. */
};

const Setting host_settings[] = {
    {"port", "PORT", "The port for HTTPS; 0 takes a free one (default: 6443).", SETTING_NUMBER, 0, 65535},
    {"secure-port", "PORT", "The same, as kube-apiserver spells it.", SETTING_NUMBER, 0, 65535},
    {"bind-address", "IP", "The address to listen on (default: 127.0.0.1). 0.0.0.0 lets other machines in."},
    {"advertise-address", "IP", "By which pods and other machines reach it (default: one that it listens on)."},
    {"tls-san", "NAME", "One more name or address by which clients reach the server. Repeatable."},
    {"service-cluster-ip-range", "CIDR", "The addresses of Services (default: 10.96.0.0/12)."},
    {"etcd-compaction-interval", "DURATION", "For how long a watch can resume (default: 5m).", SETTING_DURATION},
    {"event-ttl", "DURATION", "For how long events are kept (default: 1h).", SETTING_DURATION},
    {"cluster-signing-duration", "DURATION", "For how long the certificates of joined nodes last (default: 8760h).",
     SETTING_DURATION},
    {"max-connections", "NUMBER", "More connections than this wait (default: 4096).", SETTING_NUMBER, 1, 1000000},
    {"kubelet-certificate-authority", "FILE", "Who signs the nodes' certificates (default: the cluster's authority)."},
    {"kubelet-insecure-tls", NULL, "Ask nodes for logs and exec without checking their certificates.", SETTING_SWITCH},
    {0},
};

static bool choose_trusted_nodes(Arena *arena, Settings settings, ServerOptions *options, GError **error)
{
    options->trusts_any_node = settings_switch(settings, "kubelet-insecure-tls", false);
    const char *path = settings_text(settings, "kubelet-certificate-authority", NULL);
    if (!path || !(options->node_authority = file_read(arena, path, error)))
        return !path;
    g_autoptr(Certificates) trusted = pem_read_certificates(options->node_authority, path, error);
    return trusted;
}

/* The address by which this machine reaches one that is listened on. NULL for what is no address. */
static const char *reachable_address(const char *bound)
{
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, bound, &v4) == 1)
        return v4.s_addr == INADDR_ANY ? "127.0.0.1" : bound;
    if (inet_pton(AF_INET6, bound, &v6) == 1)
        return IN6_IS_ADDR_UNSPECIFIED(&v6) ? "::1" : bound;
    return NULL;
}

static const char *const *server_names(Host *host, Settings settings, const char *address, const char *service_ip)
{
    Arena *arena = &host->arena;
    SettingList names = settings_list(settings, "tls-san", arena);
    const char *const always[] = {"localhost",
                                  "127.0.0.1",
                                  "::1",
                                  address,
                                  service_ip,
                                  "kubernetes",
                                  "kubernetes.default",
                                  "kubernetes.default.svc",
                                  "kubernetes.default.svc.cluster.local",
                                  host->advertise_address,
                                  NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(always); i++)
        span_append(arena, names, always[i]);
    return names.items;
}

static size_t affordable_connections(size_t wanted)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    if (files.rlim_cur < wanted + SPARE_DESCRIPTORS) {
        files.rlim_cur = MIN(wanted + SPARE_DESCRIPTORS, files.rlim_max);
        setrlimit(RLIMIT_NOFILE, &files);
    }
    return MIN(wanted, MAX(files.rlim_cur, SPARE_DESCRIPTORS + 1) - SPARE_DESCRIPTORS);
}

static bool asks_readiness(const char *target)
{
    return g_str_has_prefix(target, "/readyz") && strchr("?/", target[strlen("/readyz")]);
}

static void handle(void *context, Exchange *exchange)
{
    const Host *host = context;
    if (!host->is_ready && asks_readiness(exchange->request.target)) {
        exchange_reply(exchange, 500, "text/plain; charset=utf-8", bytes_of_text("[-]start failed: still starting\n"));
        return;
    }
    Handler server = server_handler(host->server);
    server.handle(server.context, exchange);
}

static bool listen_on(Host *host, Settings settings, const char *bound, const char *service_ip, GError **error)
{
    const char *address = reachable_address(bound);
    ListenerOptions options = {
        .address = bound,
        .port = (int)settings_number(settings, "port", settings_number(settings, "secure-port", DEFAULT_PORT)),
        .client_authority = host->authority.certificate,
        .largest_body = 2 * (size_t)LARGEST_BODY, /* The server refuses with a Status, and the listener cannot. */
        .most_connections = affordable_connections(settings_number(settings, "max-connections", DEFAULT_CONNECTIONS)),
        .handler = {handle, host},
    };
    if (!cluster_keys_serving(&host->authority, server_names(host, settings, address, service_ip), &host->arena,
                              &options.serving, error))
        return false;
    host->listener = listener_new(host->loop, &options, error);
    if (!host->listener)
        return false;
    bool is_v6 = strchr(address, ':');
    host->url = arena_printf(&host->arena, "https://%s%s%s:%d", is_v6 ? "[" : "", address, is_v6 ? "]" : "",
                             listener_port(host->listener));
    if (!host->listens_where_advertised || address != bound) /* The latter listens everywhere. */
        return true;
    options.address = host->advertise_address;
    options.port = listener_port(host->listener);
    host->second_listener = listener_new(host->loop, &options, error);
    return host->second_listener;
}

static void on_stop_signal(void *context)
{
    Host *host = context;
    host->is_stopping = host->is_awake = true;
}

void host_arrive(void *context)
{
    Host *host = context;
    host->arrivals++;
    host->is_awake = true;
}

bool host_await(Host *host, size_t n)
{
    while (host->arrivals < n && !host->is_stopping) {
        host->is_awake = false;
        loop_run(host->loop, &host->is_awake);
    }
    host->arrivals -= MIN(n, host->arrivals);
    return !host->is_stopping;
}

void host_serve(Host *host, Console *console)
{
    host->is_ready = true;
    const char *kubeconfig = arena_printf(&host->arena, "%s/kubeconfig", host->folder);
    page_line(&console->out, 0, TONE_PLAIN, "Ready at %s. Stop it with Ctrl-C. In another terminal:", host->url);
    page_begin(&console->out, 2, 2);
    page_put(&console->out, TONE_COMMAND,
             arena_printf(&host->arena, "export KUBECONFIG=%s", text_shell_word(&host->arena, kubeconfig)));
    page_end(&console->out);
    page_flush(&console->out);
    service_manager_announce_ready();
    host_await(host, SIZE_MAX);
}

Status host_status(const Host *host, Console *console)
{
    return host->failure ? console_fail(console, "%s; start this server again", host->failure) : STATUS_OK;
}

static void on_replaced(void *context, const char *why)
{
    Host *host = context;
    host->failure = arena_strdup(&host->arena, why);
    on_stop_signal(host);
}

/* The store comes first, since its lock guards the whole folder. */
static bool open_on_sqlite(Host *host, GError **error)
{
    const char *folder = host->folder;
    return data_folder_check_usable(folder, error) && (host->store = store_open_sqlite(host->loop, folder, error)) &&
           data_folder_occupy(folder, error) && cluster_keys_authority(folder, &host->arena, &host->authority, error);
}

static bool open_on_etcd(Host *host, GError **error)
{
    const char *folder = host->folder;
    EtcdOptions *etcd = &host->etcd;
    etcd->is_stopping = &host->is_stopping;
    etcd->on_replaced = on_replaced;
    etcd->context = host;
    if ((host->lock = folder_lock(folder, error)) < 0 || !data_folder_occupy(folder, error) ||
        !(host->store = store_open_etcd(host->loop, etcd, error)) ||
        !cluster_keys_share(folder, host->loop, etcd, &host->arena, &host->authority, error))
        return false;
    if (folder_has(folder, "state.db") && !folder_has(folder, FOLDER_ON_ETCD))
        log_warning("state.db is not used on etcd; berth backup and berth restore move a cluster", "folder", folder);
    return folder_mark(folder, FOLDER_ON_ETCD, true, error);
}

bool host_open(Host *host, const char *folder, Settings settings, GError **error)
{
    Loop *loop = host->loop = loop_new();
    host->folder = arena_strdup(&host->arena, folder);
    loop_on_stop_signal(loop, on_stop_signal, host);
    const char *bound = settings_text(settings, "bind-address", "127.0.0.1");
    if (!reachable_address(bound))
        return error_set(error, BERTH_ERROR_USAGE, "--bind-address takes an IP address, not \"%s\"", bound);
    const char *range = settings_text(settings, "service-cluster-ip-range", DEFAULT_SERVICE_RANGE);
    Subnet services;
    if (!service_range_parse(range, &services, error) || !log_settings_apply(settings, error) ||
        !etcd_settings_read(settings, &host->arena, &host->etcd, error) ||
        !(host->advertise_address ||
          advertising_choose(settings, bound, &host->arena, &host->advertise_address, error)))
        return false;
    signal(SIGXFSZ, SIG_IGN); /* A limit on the size of files is then a failed write, like a full disk. */
    if (!folder_make(host->folder, error) ||
        !(host->etcd.members.n > 0 ? open_on_etcd(host, error) : open_on_sqlite(host, error)) ||
        !listen_on(host, settings, bound, ADDRESS_TEXT(service_range_first(services)), error))
        return false;
    host->metrics = metrics_new();
    ServerOptions options = {
        .service_range = range,
        .address = strchr(host->url, '/') + 2,
        .advertised = advertising_suits_pods(host->advertise_address) ? host->advertise_address : NULL,
        .port = listener_port(host->listener),
        .history = settings_number(settings, "etcd-compaction-interval", 0),
        .event_lifetime = settings_number(settings, "event-ttl", 0),
        .authority = host->authority,
        .node_certificate_lifetime = settings_number(settings, "cluster-signing-duration", 0),
        .metrics = host->metrics,
        .on_ready = host_arrive,
        .context = host,
    };
    if (!choose_trusted_nodes(&host->arena, settings, &options, error))
        return false;
    host->server = server_new(loop, host->store, &options, error);
    return host->server && cluster_keys_write_kubeconfig(host->folder, &host->authority, host->url, error);
}

void host_close(Host *host)
{
    listener_free(host->listener);
    listener_free(host->second_listener);
    if (host->server)
        server_withdraw(host->server);
    if (host->store)
        host->store->close(host->store);
    server_free(host->server);
    metrics_free(host->metrics);
    loop_free(host->loop);
    if (host->lock > 0)
        close(host->lock);
    arena_clear(&host->arena);
}
