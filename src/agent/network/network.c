#include "agent/network/network.h"

#include "agent/network/cni.h"
#include "agent/network/dns_server.h"
#include "agent/network/firewall.h"
#include "agent/network/peers.h"
#include "api/node_subnet.h"
#include "api/object.h"
#include "base/error.h"
#include "client/feed.h"
#include "net/log.h"
#include "net/process.h"
#include "net/routing.h"

/* A link that goes down takes its routes along, and nothing tells of that. */
static const Duration upkeep_period = 5 * INSTANT_SECOND;

struct Network {
    Client *client;
    NetworkOptions options; /* cni_conf_dir is NULL where another CNI is in use; on_synced, once it has been called. */
    Directory *directory;
    Peers *peers;
    DnsZone zone;
    DnsServer *dns;
    Firewall *firewall;
    int n_unsynced;
    bool lacks_subnet, is_forbidden;
    Pending *request;
    Timer *upkeep;
    char *cni_fault;
    Arena arena;
};

static void announce(void *context)
{
    Network *network = context;
    Callback *on_synced = network->options.on_synced;
    network->options.on_synced = NULL;
    if (on_synced)
        on_synced(network->options.context);
}

static Ruleset *want_rules(void *context)
{
    const Network *network = context;
    g_auto(Arena) arena = {0};
    PodRanges ranges = {peers_subnets(network->peers, &arena)};
    if (network->options.cni_conf_dir)
        ranges.own = peers_own_subnet(network->peers);
    return rules_for(network->options.routes_services ? directory_list(network->directory, &arena) : (Offerings){0},
                     ranges);
}

/* Rules from half a list would break what the last run has left working. */
static void rules_may_differ(const Network *network)
{
    if (network->firewall && network->n_unsynced == 0)
        firewall_note_change(network->firewall);
}

static void on_subnet_requested(void *context, const Answer *answer)
{
    Network *network = context;
    network->request = NULL;
    if (!answer_is_ok(answer))
        log_warning("cannot ask for a pod subnet", "cause", answer->message);
}

static void request_subnet(Network *network)
{
    g_auto(Arena) arena = {0};
    Value *patch = value_new(&arena, VALUE_MAP), *metadata = value_ensure(&arena, patch, "metadata", VALUE_MAP);
    value_set_text(&arena, value_ensure(&arena, metadata, "annotations", VALUE_MAP), ANNOTATION_WANTS_SUBNET, "true");
    Call call = {"PATCH",       kind_resource(KIND_NODE), .name = network->options.node_name,
                 .body = patch, .patch = PATCH_MERGE,     .ignores_object = true};
    log_info("waiting for the controllers to give this node a spec.podCIDR");
    network->request = client_call(network->client, &call, on_subnet_requested, network);
}

static void write_cni_file(Network *network, Subnet subnet)
{
    const NetworkOptions *options = &network->options;
    g_autoptr(GError) error = NULL;
    g_clear_pointer(&network->cni_fault, g_free);
    if (!cni_write(options->cni_conf_dir, options->root_dir, subnet, routing_mtu(address_parse(options->node_ip)),
                   &error))
        network->cni_fault = g_strconcat("cannot write the CNI file: ", error->message, NULL);
    else if (options->on_subnet)
        options->on_subnet(options->context, cni_is_overridden(options->cni_conf_dir) ? (Subnet){0} : subnet);
}

static void keep_up(void *context)
{
    Network *network = context;
    if (network->n_unsynced > 0)
        return;
    if (!network->firewall)
        announce(network);
    if (!network->options.cni_conf_dir)
        return;
    timer_start(network->upkeep, upkeep_period);
    if (network->lacks_subnet && !network->request)
        request_subnet(network);
    peers_route(network->peers);
    Subnet subnet = peers_own_subnet(network->peers);
    if (subnet.prefix)
        write_cni_file(network, subnet);
}

static void peers_differ(const Network *network)
{
    timer_soon(network->upkeep);
    rules_may_differ(network);
}

static void on_node(void *context, G_GNUC_UNUSED const Resource *resource, const Value *node)
{
    Network *network = context;
    bool has_changed = peers_put(network->peers, node);
    if (value_text_is(value_at(node, "metadata.name"), network->options.node_name)) {
        network->lacks_subnet = !node_has_subnet(node) && !node_asks_for_subnet(node);
        has_changed |= network->lacks_subnet;
        if (node_has_subnet(node) && !peers_own_subnet(network->peers).prefix && network->options.cni_conf_dir) {
            g_free(network->cni_fault);
            network->cni_fault =
                g_strdup("spec.podCIDR must be IPv4, no wider than /8, and must not hold the node's address");
        }
    }
    if (has_changed)
        peers_differ(network);
}

static void on_node_gone(void *context, G_GNUC_UNUSED const Resource *resource, const Value *node)
{
    Network *network = context;
    if (peers_drop(network->peers, node))
        peers_differ(network);
}

static void on_service(void *context, G_GNUC_UNUSED const Resource *resource, const Value *service)
{
    Network *network = context;
    const char *unmodelled = service_unmodelled(service);
    if (unmodelled && network->options.routes_services)
        log_warning("a Service asks for what berth does not do", "namespace",
                    value_text_at(service, "metadata.namespace"), "service", value_text_at(service, "metadata.name"),
                    "feature", unmodelled);
    directory_put_service(network->directory, service);
    rules_may_differ(network);
}

static void on_service_gone(void *network, G_GNUC_UNUSED const Resource *resource, const Value *service)
{
    directory_drop_service(((Network *)network)->directory, service);
    rules_may_differ(network);
}

static void on_slice(void *network, G_GNUC_UNUSED const Resource *resource, const Value *slice)
{
    directory_put_slice(((Network *)network)->directory, slice);
    rules_may_differ(network);
}

static void on_slice_gone(void *network, G_GNUC_UNUSED const Resource *resource, const Value *slice)
{
    directory_drop_slice(((Network *)network)->directory, slice);
    rules_may_differ(network);
}

static void on_listed(void *context, G_GNUC_UNUSED const Resource *resource)
{
    Network *network = context;
    network->zone.is_known = --network->n_unsynced == 0;
    peers_differ(network);
}

/* Pods need not wait for what may never come. The rules do, since those from half the facts would refuse every Service.
 */
static void on_forbidden(void *context, G_GNUC_UNUSED const Resource *resource)
{
    Network *network = context;
    network->is_forbidden = true;
    announce(network);
}

static void follow(Network *network, Kind kind, Follower follower)
{
    follower.on_synced = on_listed;
    follower.on_forbidden = on_forbidden;
    follower.context = network;
    network->n_unsynced++;
    arena_defer(&network->arena, (GDestroyNotify)feed_leave,
                feed_follow(network->client, kind_resource(kind), NULL, follower));
}

static bool start_firewall(Network *network, GError **error)
{
    g_autofree char *nft = process_find("nft");
    if (!nft)
        return error_set(error, BERTH_ERROR_USAGE, "the node's network needs nft (apt install nftables)");
    int failure = routing_set_forwarding("all", true);
    if (failure)
        return error_set(error, BERTH_ERROR_IO, "cannot set net.ipv4.ip_forward, which takes root: %s",
                         g_strerror(failure));
    network->firewall = firewall_new(client_loop(network->client), (FirewallOptions){want_rules, announce, network});
    return true;
}

static bool start_dns(Network *network, GError **error)
{
    const NetworkOptions *options = &network->options;
    Address address = address_parse(options->dns_address);
    if (!address)
        return error_set(error, BERTH_ERROR_USAGE, "the agent answers DNS only on an IPv4 address, not on \"%s\"",
                         options->dns_address);
    int failure = routing_take_address(address);
    if (failure)
        return error_set(error, BERTH_ERROR_IO, "cannot give the node the address %s for DNS: %s", options->dns_address,
                         g_strerror(failure));
    g_autofree char *domain = g_ascii_strdown(options->cluster_domain, -1);
    network->zone = (DnsZone){network->directory,
                              arena_strndup(&network->arena, domain, strlen(domain) - g_str_has_suffix(domain, "."))};
    network->dns = dns_server_new(client_loop(network->client), address, &network->zone, options->resolv_conf, error);
    return network->dns;
}

static bool start(Network *network, GError **error)
{
    NetworkOptions *options = &network->options;
    g_autofree char *other = options->cni_conf_dir ? cni_find_other(options->cni_conf_dir) : NULL;
    if (other) {
        log_info("leaving the pods' network to the CNI file that is there", "folder", options->cni_conf_dir, "file",
                 other);
        options->cni_conf_dir = NULL;
    }
    if (((options->cni_conf_dir || options->routes_services) && !start_firewall(network, error)) ||
        (options->dns_address && !start_dns(network, error)))
        return false;
    if (network->firewall)
        follow(network, KIND_NODE, (Follower){on_node, on_node_gone});
    if (options->routes_services || network->dns) {
        follow(network, KIND_SERVICE, (Follower){on_service, on_service_gone});
        follow(network, KIND_ENDPOINT_SLICE, (Follower){on_slice, on_slice_gone});
    }
    timer_soon(network->upkeep);
    return true;
}

Network *network_new(Client *client, const NetworkOptions *options, GError **error)
{
    Network *network = g_new(Network, 1);
    *network = (Network){client, *options, directory_new(options->node_name),
                         peers_new(options->node_name, address_parse(options->node_ip)),
                         .upkeep = timer_new(client_loop(client), keep_up, network)};
    if (start(network, error))
        return network;
    network_free(network);
    return NULL;
}

void network_free(Network *network)
{
    if (!network)
        return;
    if (network->request)
        client_cancel(network->client, network->request);
    dns_server_free(network->dns);
    firewall_free(network->firewall);
    timer_free(network->upkeep);
    arena_clear(&network->arena);
    peers_free(network->peers);
    directory_free(network->directory);
    g_free(network->cni_fault);
    g_free(network);
}

const char *network_fault(const Network *network)
{
    return network->cni_fault ?: network->firewall ? firewall_fault(network->firewall) : NULL;
}

bool network_is_forbidden(const Network *network)
{
    return network->is_forbidden && network->n_unsynced > 0;
}
