/* Answers pods over UDP and TCP: the cluster's names from a zone, and all others from the node's own servers. */
#pragma once
#include "agent/network/dns_zone.h"
#include "net/loop.h"

typedef struct DnsServer DnsServer;

/* Borrows zone and resolv_conf, which may be NULL. The node must have the address. */
DnsServer *dns_server_new(Loop *loop, Address address, const DnsZone *zone, const char *resolv_conf, GError **error);
void dns_server_free(DnsServer *server); /* Accepts NULL. */
