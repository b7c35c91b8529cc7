#include "agent/network/netfilter.h"

#include <arpa/inet.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_conntrack_common.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_conntrack.h>

#include "net/netlink.h"
#include "net/routing.h"

static NetlinkRequest request_for(int subsystem, int message, int flags)
{
    struct nfgenmsg head = {NFPROTO_IPV4, NFNETLINK_V0};
    return netlink_request(subsystem << 8 | message, flags, &head, sizeof head);
}

static int ask(const NetlinkRequest *request, NetlinkReader *read, void *context)
{
    return netlink_ask(NETLINK_NETFILTER, request, sizeof(struct nfgenmsg), read, context);
}

static void read_generation(void *generation, G_GNUC_UNUSED const void *head, Bytes attributes)
{
    *(uint32_t *)generation = netlink_big_endian(attributes, NFTA_GEN_ID);
}

uint32_t netfilter_generation(void)
{
    NetlinkRequest request = request_for(NFNL_SUBSYS_NFTABLES, NFT_MSG_GETGEN, 0);
    uint32_t generation = 0;
    ask(&request, read_generation, &generation);
    return generation;
}

static void count_one(void *count, G_GNUC_UNUSED const void *head, G_GNUC_UNUSED Bytes attributes)
{
    ++*(size_t *)count;
}

size_t netfilter_count_rules(void)
{
    NetlinkRequest request = request_for(NFNL_SUBSYS_NFTABLES, NFT_MSG_GETRULE, NLM_F_DUMP);
    netlink_add(&request, NFTA_RULE_TABLE, RULES_TABLE, sizeof RULES_TABLE);
    size_t count = 0;
    ask(&request, count_one, &count);
    return count;
}

typedef struct {
    const Ruleset *before, *after;
    KernelRoutes routes;
} Sweep;

static Place end_of(Bytes tuple, int address_type, int port_type)
{
    return (Place){netlink_big_endian(netlink_find(tuple, CTA_TUPLE_IP), address_type),
                   (uint16_t)netlink_big_endian(netlink_find(tuple, CTA_TUPLE_PROTO), port_type)};
}

static bool is_own_address(KernelRoutes routes, Address address)
{
    SPAN_EACH (route, routes) {
        if (route->is_local && subnet_holds(route->to, address))
            return !address_is_loopback(address);
    }
    return false;
}

static void judge_flow(void *context, G_GNUC_UNUSED const void *head, Bytes attributes)
{
    const Sweep *sweep = context;
    Bytes outward = netlink_find(attributes, CTA_TUPLE_ORIG), zone = netlink_find(attributes, CTA_ZONE);
    Flow flow = {
        .protocol = (uint8_t)netlink_big_endian(netlink_find(outward, CTA_TUPLE_PROTO), CTA_PROTO_NUM),
        .asked = end_of(outward, CTA_IP_V4_DST, CTA_PROTO_DST_PORT),
        .answering = end_of(netlink_find(attributes, CTA_TUPLE_REPLY), CTA_IP_V4_SRC, CTA_PROTO_SRC_PORT),
        .was_answered = netlink_big_endian(attributes, CTA_STATUS) & IPS_SEEN_REPLY,
    };
    /* A deletion that names no flow would be of all. */
    if (outward.size == 0 ||
        !ruleset_outdates(sweep->before, sweep->after, &flow, is_own_address(sweep->routes, flow.asked.address)))
        return;
    NetlinkRequest request = request_for(NFNL_SUBSYS_CTNETLINK, IPCTNL_MSG_CT_DELETE, 0);
    netlink_add(&request, CTA_TUPLE_ORIG | NLA_F_NESTED, outward.data, outward.size);
    if (zone.size)
        netlink_add(&request, CTA_ZONE, zone.data, zone.size);
    ask(&request, NULL, NULL);
}

int netfilter_forget_flows(const Ruleset *before, const Ruleset *after)
{
    g_auto(Arena) arena = {0};
    Sweep sweep = {before, after};
    NetlinkRequest request = request_for(NFNL_SUBSYS_CTNETLINK, IPCTNL_MSG_CT_GET, NLM_F_DUMP);
    return routing_list(&arena, &sweep.routes) ?: ask(&request, judge_flow, &sweep);
}
