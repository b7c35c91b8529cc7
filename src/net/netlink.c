#include "net/netlink.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LARGEST_DATAGRAM = 32768, GOES_ON = -1 };

static void append(NetlinkRequest *request, const void *data, size_t size)
{
    g_assert(request->header.nlmsg_len + size <= sizeof *request);
    memcpy((char *)request + request->header.nlmsg_len, data, size);
    request->header.nlmsg_len += NLMSG_ALIGN(size);
}

NetlinkRequest netlink_request(int type, int flags, const void *head, size_t size)
{
    NetlinkRequest request = {{NLMSG_HDRLEN, type, NLM_F_REQUEST | NLM_F_ACK | flags}};
    append(&request, head, size);
    return request;
}

void netlink_add(NetlinkRequest *request, int type, const void *data, size_t size)
{
    append(request, &(struct nlattr){NLA_HDRLEN + size, type}, sizeof(struct nlattr));
    append(request, data, size);
}

static int read_datagram(const struct nlmsghdr *message, ssize_t left, size_t head_size, NetlinkReader *read,
                         void *context)
{
    size_t skipped = NLMSG_SPACE(head_size);
    for (; left > 0 && NLMSG_OK(message, (size_t)left); message = NLMSG_NEXT(message, left)) {
        if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE)
            return -*(const int *)NLMSG_DATA(message);
        if (read && message->nlmsg_len >= skipped)
            read(context, NLMSG_DATA(message), (Bytes){(const char *)message + skipped, message->nlmsg_len - skipped});
    }
    return GOES_ON;
}

int netlink_ask(int protocol, const NetlinkRequest *request, size_t head_size, NetlinkReader *read, void *context)
{
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol);
    if (fd < 0)
        return errno;
    struct nlmsghdr *buffer = g_malloc(LARGEST_DATAGRAM);
    int outcome = send(fd, request, request->header.nlmsg_len, 0) < 0 ? errno : GOES_ON;
    while (outcome == GOES_ON) {
        ssize_t size = TEMP_FAILURE_RETRY(recv(fd, buffer, LARGEST_DATAGRAM, 0));
        outcome = size < 0 ? errno : read_datagram(buffer, size, head_size, read, context);
    }
    g_free(buffer);
    close(fd);
    return outcome;
}

Bytes netlink_find(Bytes attributes, int type)
{
    for (size_t at = 0; at + NLA_HDRLEN <= attributes.size;) {
        const struct nlattr *attribute = (const void *)(attributes.data + at);
        if (attribute->nla_len < NLA_HDRLEN || attribute->nla_len > attributes.size - at)
            break;
        if ((attribute->nla_type & NLA_TYPE_MASK) == type)
            return (Bytes){attributes.data + at + NLA_HDRLEN, attribute->nla_len - NLA_HDRLEN};
        at += NLA_ALIGN(attribute->nla_len);
    }
    return (Bytes){0};
}

uint32_t netlink_big_endian(Bytes attributes, int type)
{
    Bytes content = netlink_find(attributes, type);
    uint32_t number = 0;
    for (size_t i = 0; i < content.size; i++)
        number = number << 8 | (uint8_t)content.data[i];
    return number;
}

uint32_t netlink_native(Bytes attributes, int type)
{
    Bytes content = netlink_find(attributes, type);
    return content.size == sizeof(uint32_t) ? *(const uint32_t *)(const void *)content.data : 0;
}
