#include "net/routing.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "net/file.h"
#include "net/netlink.h"

enum { OWN_PROTOCOL = 98, OWN_METRIC = 500, LOOPBACK_LINK = 1, USUAL_MTU = 1500 };

typedef struct {
    Arena *arena;
    KernelRoutes *routes;
} RouteListing;

static void read_route(void *context, const void *head, Bytes attributes)
{
    RouteListing *listing = context;
    const struct rtmsg *route = head;
    span_append(listing->arena, *listing->routes,
                (KernelRoute){{netlink_big_endian(attributes, RTA_DST), route->rtm_dst_len},
                              netlink_big_endian(attributes, RTA_GATEWAY),
                              netlink_native(attributes, RTA_OIF),
                              route->rtm_protocol == OWN_PROTOCOL,
                              route->rtm_type == RTN_LOCAL});
}

int routing_list(Arena *arena, KernelRoutes *routes)
{
    struct rtmsg head = {AF_INET};
    NetlinkRequest request = netlink_request(RTM_GETROUTE, NLM_F_DUMP, &head, sizeof head);
    *routes = (KernelRoutes){0};
    return netlink_ask(NETLINK_ROUTE, &request, sizeof head, read_route, &(RouteListing){arena, routes});
}

static void add_address(NetlinkRequest *request, int type, Address address)
{
    netlink_add(request, type, &(uint32_t){htonl(address)}, sizeof address);
}

static NetlinkRequest route_request(int type, int flags, Subnet to, int route_type)
{
    struct rtmsg head = {AF_INET, to.prefix, .rtm_table = RT_TABLE_MAIN, .rtm_protocol = OWN_PROTOCOL,
                         .rtm_type = route_type};
    NetlinkRequest request = netlink_request(type, flags, &head, sizeof head);
    add_address(&request, RTA_DST, to.first);
    netlink_add(&request, RTA_PRIORITY, &(uint32_t){OWN_METRIC}, sizeof(uint32_t));
    return request;
}

int routing_put(Subnet to, Address via)
{
    NetlinkRequest request =
        route_request(RTM_NEWROUTE, NLM_F_CREATE | NLM_F_REPLACE, to, via ? RTN_UNICAST : RTN_UNREACHABLE);
    if (via)
        add_address(&request, RTA_GATEWAY, via);
    return netlink_ask(NETLINK_ROUTE, &request, 0, NULL, NULL);
}

int routing_remove(Subnet to)
{
    NetlinkRequest request = route_request(RTM_DELROUTE, 0, to, RTN_UNSPEC);
    return netlink_ask(NETLINK_ROUTE, &request, 0, NULL, NULL);
}

int routing_take_address(Address address)
{
    struct ifaddrmsg head = {AF_INET, 32, .ifa_scope = RT_SCOPE_HOST, .ifa_index = LOOPBACK_LINK};
    NetlinkRequest request = netlink_request(RTM_NEWADDR, NLM_F_CREATE | NLM_F_REPLACE, &head, sizeof head);
    add_address(&request, IFA_LOCAL, address);
    return netlink_ask(NETLINK_ROUTE, &request, 0, NULL, NULL);
}

int routing_mtu(Address address)
{
    struct ifaddrs *all = NULL;
    struct ifreq link = {0};
    getifaddrs(&all);
    for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
        const struct sockaddr_in *own = (const void *)each->ifa_addr;
        if (own && own->sin_family == AF_INET && ntohl(own->sin_addr.s_addr) == address &&
            !(each->ifa_flags & IFF_LOOPBACK))
            g_strlcpy(link.ifr_name, each->ifa_name, sizeof link.ifr_name);
    }
    freeifaddrs(all);
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return USUAL_MTU;
    int mtu = ioctl(fd, SIOCGIFMTU, &link) == 0 ? link.ifr_mtu : USUAL_MTU;
    close(fd);
    return mtu;
}

static char *forwarding_path(const char *link)
{
    return g_strdup_printf("/proc/sys/net/ipv4/conf/%s/forwarding", link);
}

bool routing_forwards(const char *link)
{
    g_autofree char *path = forwarding_path(link), *setting = NULL;
    return g_file_get_contents(path, &setting, NULL, NULL) && *setting == '1';
}

int routing_set_forwarding(const char *link, bool is_on)
{
    if (routing_forwards(link) == is_on)
        return 0;
    g_autofree char *path = forwarding_path(link);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return errno;
    int outcome = write(fd, is_on ? "1" : "0", 1) < 0 ? errno : 0;
    close(fd);
    return outcome;
}

NameServers routing_name_servers(Arena *arena, const char *path)
{
    NameServers servers = {0};
    g_auto(GStrv) lines = g_strsplit(file_read(arena, path, NULL) ?: "", "\n", -1);
    for (char **line = lines; *line; line++) {
        char address[64];
        if (sscanf(*line, "nameserver %63[^ \t\r#;]", address) == 1 && g_hostname_is_ip_address(address))
            span_append(arena, servers, arena_strdup(arena, address));
    }
    return servers;
}

/* The kernel lists the best route first. */
const char *routing_default_link(Arena *arena)
{
    enum { LINK, MASK = 7 };
    g_auto(GStrv) rows = g_strsplit(file_read(arena, "/proc/net/route", NULL) ?: "", "\n", -1);
    for (char **row = rows; *row; row++) {
        g_auto(GStrv) columns = g_strsplit(*row, "\t", -1);
        if (g_strv_length(columns) > MASK && g_str_equal(columns[MASK], "00000000"))
            return arena_strdup(arena, columns[LINK]);
    }
    return "";
}
