#include "cli/flags/machine.h"

#include "api/validation/syntax.h"
#include "base/error.h"
#include "cli/flags/eviction.h"
#include "cli/flags/node.h"
#include "registry/access/node_rules.h"

const Setting machine_settings[] = {
    {"server", "URL", "An API server, in place of the kubeconfig's. With several, the node fails over."},
    {"hostname-override", "NAME", "The node's name (default: the host name)."},
    {"node-ip", "IP", "Its address (default: the one that leads to the API server)."},
    {"container-runtime-endpoint", "URL", "The runtime's socket (default: unix:///run/containerd/containerd.sock)."},
    {"root-dir", "DIR", "Where pods' volumes and the node's own files go (default: /var/lib/berth)."},
    {"pod-logs-dir", "DIR", "Where containers' logs go (default: /var/log/pods)."},
    {"node-labels", "LIST", "The labels that it registers with: KEY=VALUE,..."},
    {"register-with-taints", "LIST", "The taints that it registers with: KEY[=VALUE]:EFFECT,..."},
    {"extended-resources", "LIST", "What it has beside CPU, memory and disk: example.com/dongle=2,..."},
    {"max-pods", "NUMBER", "How many pods it takes (default: 110).", SETTING_NUMBER, 0, INT32_MAX},
    {"system-reserved", "LIST", "What is not for pods: cpu=500m,memory=1Gi,ephemeral-storage=1Gi."},
    {"kube-reserved", "LIST", "Adds to that."},
    {"pod-max-pids", "NUMBER", "How many processes a pod may have (default: any).", SETTING_NUMBER, -1, INT32_MAX},
    {"cgroup-driver", "NAME", "cgroupfs or systemd (default: the runtime's).",
     .choices = CHOICES("cgroupfs", "systemd")},
    {"cgroup-root", "PATH", "The cgroup above all pods (default: /)."},
    {"allowed-unsafe-sysctls", "LIST", "More sysctls that pods may set: net.core.somaxconn,kernel.msg*"},
    {"cluster-dns", "LIST", "The name servers of pods (default: " NETWORK_DNS_ADDRESS ")."},
    {"cluster-domain", "NAME", "The domain of Services (default: cluster.local)."},
    {"resolv-conf", "FILE", "Names the servers for all other names; empty for none (default: /etc/resolv.conf)."},
    {"dns-server", NULL, "Answer pods on the first --cluster-dns (default: true).", SETTING_SWITCH},
    {"service-proxy", NULL, "Do kube-proxy's work (default: true).", SETTING_SWITCH},
    {"cni-conf-dir", "DIR", "Where to write the pods' network; empty for nowhere (default: the runtime's folder)."},
    {"address", "IP", "Where the port for logs and exec listens (default: all)."},
    {"port", "PORT", "That port; 0 for any that is free (default: 10250).", SETTING_NUMBER, 0, UINT16_MAX},
    {"client-name", "NAME", "The one user whom it serves (default: kube-apiserver-kubelet-client)."},
    {"container-log-max-size", "SIZE", "A container's log is rotated at this size (default: 10Mi)."},
    {"container-log-max-files", "NUMBER", "How many files of it are kept (default: 5).", SETTING_NUMBER, 2, 1000},
    {0},
};

static const char *text_or_null(Settings settings, const char *flag, const char *usual)
{
    const char *text = settings_text(settings, flag, usual);
    return text && *text ? text : NULL;
}

/* Accepts NULL. */
static bool check(const char *flag, const char *text, Syntax *syntax, GError **error)
{
    const char *fault = text ? syntax(text) : NULL;
    return !fault || error_set(error, BERTH_ERROR_USAGE, "--%s: \"%s\" %s", flag, text, fault);
}

static const char *keep(Arena *arena, char *text)
{
    arena_defer(arena, g_free, text);
    return text;
}

/* Absolute, since the runtime has another working folder. */
static const char *read_folder(Settings settings, const char *flag, const char *usual, Arena *arena)
{
    return keep(arena, g_canonicalize_filename(text_or_null(settings, flag, NULL) ?: usual, NULL));
}

static const char *const *read_list(Settings settings, const char *flag, Arena *arena)
{
    SettingList list = settings_list(settings, flag, arena);
    span_append(arena, list, NULL);
    return list.items;
}

static const char *read_extended(Arena *arena, Value *node, const char *item)
{
    g_autofree char *name = g_strndup(item, strcspn(item, "="));
    return resource_is_extended(name) ? node_read_amount(arena, node, item)
                                      : "its name needs a domain other than kubernetes.io, as example.com/dongle has";
}

static const char *read_own_label(Arena *arena, Value *node, const char *item)
{
    g_autofree char *key = g_strndup(item, strcspn(item, "="));
    return node_may_set_label(key) ? node_read_label(arena, node, item)
                                   : "a node may not give itself that label; set it with kubectl label";
}

static const char *read_reservation(Arena *arena, Value *node, const char *item)
{
    bool is_known = g_str_has_prefix(item, "cpu=") || g_str_has_prefix(item, "memory=") ||
                    g_str_has_prefix(item, "ephemeral-storage=");
    return is_known ? node_read_amount(arena, node, item)
                    : "it must be cpu, memory or ephemeral-storage, =, and a quantity";
}

static bool add_reserved(Settings settings, const char *flag, Arena *arena, Value *reserved, GError **error)
{
    Value *node = value_new(arena, VALUE_MAP);
    if (!node_list_read(settings, flag, read_reservation, arena, node, error))
        return false;
    VALUE_EACH (amount, value_at(node, "status.capacity")) {
        Quantity sum = quantity_of(amount);
        sum.nanos += quantity_of(value_get(reserved, amount->key)).nanos;
        value_set_text(arena, reserved, amount->key, quantity_format(arena, sum));
    }
    return true;
}

static bool read_node(Settings settings, Arena *arena, MachineOptions *options, GError **error)
{
    Value *node = value_new(arena, VALUE_MAP), *reserved = value_new(arena, VALUE_MAP);
    const char *name = text_or_null(settings, "hostname-override", NULL) ?: g_get_host_name();
    options->name = keep(arena, g_ascii_strdown(name, -1));
    options->address = text_or_null(settings, "node-ip", NULL);
    options->node = node;
    options->reserved = reserved;
    node_read_amount(arena, node, arena_printf(arena, "pods=%d", (int)settings_number(settings, "max-pods", 110)));
    return check("hostname-override", options->name, syntax_subdomain, error) &&
           check("node-ip", options->address, syntax_ip, error) &&
           node_list_read(settings, "node-labels", read_own_label, arena, node, error) &&
           node_list_read(settings, "register-with-taints", node_read_taint, arena, node, error) &&
           node_list_read(settings, "extended-resources", read_extended, arena, node, error) &&
           add_reserved(settings, "system-reserved", arena, reserved, error) &&
           add_reserved(settings, "kube-reserved", arena, reserved, error);
}

static bool read_pod_settings(Settings settings, Arena *arena, MachineOptions *options, GError **error)
{
    static const char *const usual_dns[] = {NETWORK_DNS_ADDRESS, NULL};
    SetupOptions *setup = &options->setup;
    *setup = (SetupOptions){
        .root_dir = read_folder(settings, "root-dir", "/var/lib/berth", arena),
        .pod_logs_dir = read_folder(settings, "pod-logs-dir", "/var/log/pods", arena),
        .cluster_dns = settings_have(settings, "cluster-dns") || !settings_switch(settings, "dns-server", true)
                           ? read_list(settings, "cluster-dns", arena)
                           : usual_dns,
        .cluster_domain = text_or_null(settings, "cluster-domain", "cluster.local"),
        .resolv_conf = text_or_null(settings, "resolv-conf", "/etc/resolv.conf"),
        .cgroup_root = text_or_null(settings, "cgroup-root", NULL),
        .allowed_unsafe_sysctls = read_list(settings, "allowed-unsafe-sysctls", arena),
        .pod_max_pids = settings_number(settings, "pod-max-pids", 0),
    };
    for (const char *const *server = setup->cluster_dns; *server; server++) {
        if (!check("cluster-dns", *server, syntax_ip, error))
            return false;
    }
    const char *driver = text_or_null(settings, "cgroup-driver", NULL);
    if (driver && !g_str_equal(driver, "cgroupfs") && !g_str_equal(driver, "systemd"))
        return error_set(error, BERTH_ERROR_USAGE, "--cgroup-driver takes cgroupfs or systemd, not \"%s\"", driver);
    if (driver)
        options->cgroup_driver = g_str_equal(driver, "systemd") ? CGROUPS_BY_SYSTEMD : CGROUPS_BY_FILES;
    return check("cluster-domain", setup->cluster_domain, syntax_search_domain, error);
}

static void read_network(Settings settings, MachineOptions *options)
{
    bool serves_names = settings_switch(settings, "dns-server", true) && options->setup.cluster_domain;
    options->finds_cni_conf_dir = !settings_have(settings, "cni-conf-dir");
    options->network = (NetworkOptions){
        .cni_conf_dir = text_or_null(settings, "cni-conf-dir", NULL),
        .routes_services = settings_switch(settings, "service-proxy", true),
        .dns_address = serves_names ? options->setup.cluster_dns[0] : NULL,
        .cluster_domain = options->setup.cluster_domain,
        .resolv_conf = options->setup.resolv_conf,
    };
}

static bool read_port(Settings settings, MachineOptions *options, GError **error)
{
    const char *size = settings_text(settings, "container-log-max-size", "10Mi");
    Quantity largest;
    if (!quantity_parse(size, &largest) || largest.nanos <= 0)
        return error_set(error, BERTH_ERROR_USAGE, "--container-log-max-size takes a size such as 10Mi, not \"%s\"",
                         size);
    options->port = (NodePortOptions){
        .address = text_or_null(settings, "address", NULL),
        .port = (int)settings_number(settings, "port", 10250),
        .client_name = text_or_null(settings, "client-name", NULL),
        .largest_log = quantity_units(largest),
        .most_logs = (int)settings_number(settings, "container-log-max-files", 0),
    };
    options->keys =
        (KeyFiles){text_or_null(settings, "tls-cert-file", NULL), text_or_null(settings, "tls-private-key-file", NULL),
                   text_or_null(settings, "client-ca-file", NULL)};
    if (!options->keys.certificate != !options->keys.key)
        return error_set(error, BERTH_ERROR_USAGE, "--tls-cert-file and --tls-private-key-file go together");
    return check("address", options->port.address, syntax_ip, error);
}

bool machine_settings_read(Settings settings, Arena *arena, MachineOptions *options, GError **error)
{
    NodeTimings timings = node_timings_read(settings);
    *options = (MachineOptions){
        .runtime_endpoint =
            settings_text(settings, "container-runtime-endpoint", "unix:///run/containerd/containerd.sock"),
        .heartbeat = timings.heartbeat,
        .backoff = timings.backoff,
    };
    if (!read_node(settings, arena, options, error) || !read_pod_settings(settings, arena, options, error) ||
        !read_port(settings, options, error) || !eviction_settings_read(settings, arena, options, error))
        return false;
    read_network(settings, options);
    return true;
}
