#include "agent/network/peers.h"

#include "api/labels.h"
#include "api/node_subnet.h"
#include "net/log.h"
#include "net/routing.h"

enum { SHORTEST_PREFIX = 8 }; /* A wider subnet would take the node's way to much else. */

typedef struct {
    char *name;
    Subnet subnet;
    Address address; /* 0 for this node. */
    int failure;     /* Of its route, as last logged. */
} Peer;

struct Peers {
    const char *own_name;
    Address own_address;
    GHashTable *by_name;
};

static void peer_free(void *peer)
{
    g_free(((Peer *)peer)->name);
    g_free(peer);
}

Peers *peers_new(const char *own_name, Address own_address)
{
    Peers *peers = g_new(Peers, 1);
    *peers = (Peers){own_name, own_address, g_hash_table_new_full(g_str_hash, g_str_equal, NULL, peer_free)};
    return peers;
}

void peers_free(Peers *peers)
{
    g_hash_table_unref(peers->by_name);
    g_free(peers);
}

static Address internal_address(const Value *node)
{
    VALUE_EACH (entry, value_at(node, "status.addresses")) {
        Address address = address_parse(value_text_at(entry, "address"));
        if (address && value_text_is(value_get(entry, "type"), "InternalIP"))
            return address;
    }
    return 0;
}

bool peers_drop(Peers *peers, const Value *node)
{
    return g_hash_table_remove(peers->by_name, value_text_at(node, "metadata.name"));
}

bool peers_put(Peers *peers, const Value *node)
{
    const char *name = value_text_at(node, "metadata.name");
    bool is_own = g_str_equal(name, peers->own_name);
    Peer peer = {.subnet = node_subnet(node), .address = is_own ? 0 : internal_address(node)};
    bool is_simulated = value_text_is(value_get(value_at(node, "metadata.labels"), LABEL_SIMULATED), "true");
    if (peer.subnet.prefix < SHORTEST_PREFIX || subnet_holds(peer.subnet, peers->own_address) || is_simulated ||
        !(is_own || peer.address))
        return peers_drop(peers, node);
    const Peer *known = g_hash_table_lookup(peers->by_name, name);
    if (known && subnets_equal(known->subnet, peer.subnet) && known->address == peer.address)
        return false;
    peer.name = g_strdup(name);
    g_hash_table_replace(peers->by_name, peer.name, g_memdup2(&peer, sizeof peer));
    return true;
}

Subnet peers_own_subnet(const Peers *peers)
{
    const Peer *own = g_hash_table_lookup(peers->by_name, peers->own_name);
    return own ? own->subnet : (Subnet){0};
}

static int by_subnet(const void *a, const void *b)
{
    const Peer *left = *(Peer *const *)a, *right = *(Peer *const *)b;
    if (left->subnet.first != right->subnet.first)
        return left->subnet.first > right->subnet.first ? 1 : -1;
    return strcmp(left->name, right->name);
}

typedef SPAN(Peer *) PeerList;

/* Of nodes whose subnets overlap, one counts: this node if it is among them. */
static PeerList without_overlaps(const Peers *peers, Arena *arena)
{
    Subnet own = peers_own_subnet(peers);
    PeerList all;
    span_reserve(arena, all, g_hash_table_size(peers->by_name));
    GHashTableIter each;
    void *value;
    for (g_hash_table_iter_init(&each, peers->by_name); g_hash_table_iter_next(&each, NULL, &value);) {
        Peer *peer = value;
        if (!peer->address || !own.prefix || !subnets_overlap(own, peer->subnet))
            *span_next(all) = peer;
    }
    qsort(all.items, all.n, sizeof(Peer *), by_subnet);
    PeerList kept = {all.items};
    SPAN_EACH (peer, all) {
        if (kept.n == 0 || !subnets_overlap(kept.items[kept.n - 1]->subnet, (*peer)->subnet))
            *span_next(kept) = *peer;
    }
    return kept;
}

PodSubnets peers_subnets(const Peers *peers, Arena *arena)
{
    PeerList list = without_overlaps(peers, arena);
    PodSubnets subnets = {0};
    SPAN_EACH (peer, list)
        span_append(arena, subnets, (*peer)->subnet);
    return subnets;
}

static void add_route(Peer *peer)
{
    int failure = routing_put(peer->subnet, peer->address);
    if (failure && failure != peer->failure)
        log_warning("cannot route to a node's pods; nodes must be on one link", "node", peer->name, "subnet",
                    SUBNET_TEXT(peer->subnet), "via", ADDRESS_TEXT(peer->address), "cause", g_strerror(failure));
    peer->failure = failure;
}

/* The node's own subnet is unreachable, but for the pods that have their routes: the rest must not leave the node. */
void peers_route(Peers *peers)
{
    g_auto(Arena) arena = {0};
    KernelRoutes routes;
    if (routing_list(&arena, &routes) != 0)
        return;
    PeerList list = without_overlaps(peers, &arena);
    g_autoptr(GHashTable) lacking = g_hash_table_new(NULL, NULL);
    SPAN_EACH (peer, list)
        g_hash_table_insert(lacking, GUINT_TO_POINTER((*peer)->subnet.first), *peer);
    SPAN_EACH (route, routes) {
        if (!route->is_own)
            continue;
        const Peer *peer = g_hash_table_lookup(lacking, GUINT_TO_POINTER(route->to.first));
        if (!peer || !subnets_equal(peer->subnet, route->to))
            routing_remove(route->to);
        else if (peer->address == route->via)
            g_hash_table_remove(lacking, GUINT_TO_POINTER(route->to.first));
    }
    SPAN_EACH (peer, list) {
        if (g_hash_table_contains(lacking, GUINT_TO_POINTER((*peer)->subnet.first)))
            add_route(*peer);
    }
}
