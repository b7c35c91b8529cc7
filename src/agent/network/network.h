/* A real node's network: its pods' subnet, the routes to other nodes, the rules for Services, and the cluster's DNS. */
#pragma once
#include "base/ipv4.h"
#include "client/client.h"

typedef struct Network Network;

/* The texts are borrowed. Each part can be left to another program. */
typedef struct {
    const char *node_name, *node_ip;
    const char *root_dir;       /* The agent's own folder. */
    const char *cni_conf_dir;   /* Where the runtime looks for its network. NULL: no CNI file and no routes. */
    bool routes_services;       /* Does kube-proxy's work. */
    const char *dns_address;    /* An address that the node takes, to answer pods on. NULL: no DNS. */
    const char *cluster_domain; /* "cluster.local" */
    const char *resolv_conf;    /* Names the servers for all other names. NULL or empty: there are none. */
    /* Once, on a later turn of the loop: when pods can use Services and names, or that is forbidden. May be NULL. */
    void (*on_synced)(void *context);
    /* Every few seconds: the subnet from which cni_conf_dir gives pods their addresses, or a zeroed one. May be NULL.
     */
    void (*on_subnet)(void *context, Subnet subnet);
    void *context;
} NetworkOptions;

/* What --cluster-dns is where the agent answers. It is the same on every node, and never leaves one. */
#define NETWORK_DNS_ADDRESS "169.254.20.10"

/* Fails, naming what is missing, where a program or a privilege is. */
Network *network_new(Client *client, const NetworkOptions *options, GError **error);

/* Accepts NULL. The rules and routes stay, as the pods do. */
void network_free(Network *network);

/* Why pods cannot have a network now, for the node's Ready condition; or NULL. */
const char *network_fault(const Network *network);

/* Whether it does nothing, because the node may not list what it needs. It begins once the node may. */
bool network_is_forbidden(const Network *network);
