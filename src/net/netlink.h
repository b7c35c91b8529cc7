/* Requests to the kernel's network code, which answers at once. */
#pragma once
#include <linux/netlink.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/bytes.h"

typedef struct {
    struct nlmsghdr header;
    char body[492];
} NetlinkRequest;

/* head is the fixed part that each family of messages has. */
NetlinkRequest netlink_request(int type, int flags, const void *head, size_t size);
void netlink_add(NetlinkRequest *request, int type, const void *data, size_t size);

typedef void NetlinkReader(void *context, const void *head, Bytes attributes);

/* protocol is NETLINK_ROUTE or the like. Gives each answer to read, which may be NULL, and returns 0 or an errno. */
int netlink_ask(int protocol, const NetlinkRequest *request, size_t head_size, NetlinkReader *read, void *context);

/* The content of an attribute, which may be more attributes. Empty when there is none. */
Bytes netlink_find(Bytes attributes, int type);

/* An attribute of up to four bytes in the network's order, or of four in the host's. 0 when there is none. */
uint32_t netlink_big_endian(Bytes attributes, int type);
uint32_t netlink_native(Bytes attributes, int type);
