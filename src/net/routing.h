/* The IPv4 routes and addresses of this thread's network namespace. Those that return an int give 0 or an errno. */
#pragma once
#include "base/ipv4.h"
#include "base/span.h"

typedef struct {
    Subnet to;
    Address via; /* In one of berth's own, 0 stands for "unreachable". */
    unsigned link;
    bool is_own;   /* berth has made it. */
    bool is_local; /* It leads to this machine. */
} KernelRoute;
typedef SPAN(KernelRoute) KernelRoutes;

/* Those of all tables, so the machine's own addresses too. */
int routing_list(Arena *arena, KernelRoutes *routes);

/* The name of the link that the default route leaves by, or "". */
const char *routing_default_link(Arena *arena);

/* berth's routes bear a mark, and give way to another's for the same subnet. */
int routing_put(Subnet to, Address via);
int routing_remove(Subnet to);

/* Makes an address one of this machine's, without announcing it on any link. */
int routing_take_address(Address address);

/* Of the link that has the address, or 1500. */
int routing_mtu(Address address);

/* Whether what arrives on a link, or on "all", is passed on. */
bool routing_forwards(const char *link);
int routing_set_forwarding(const char *link, bool is_on);

/* The servers that a resolv.conf names, by their addresses in either family. None if it cannot be read. */
typedef SPAN(const char *) NameServers;
NameServers routing_name_servers(Arena *arena, const char *path);
