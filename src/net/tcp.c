#include "net/tcp.h"

#include <linux/sockios.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

static const struct {
    int level, name, value;
} settings[] = {
    {IPPROTO_TCP, TCP_NODELAY, 1},
    {SOL_SOCKET, SO_KEEPALIVE, 1},
    {IPPROTO_TCP, TCP_KEEPIDLE, 15},
    {IPPROTO_TCP, TCP_KEEPINTVL, 10},
    /* Keep-alive is silent while data waits to be acknowledged, and the kernel would retry for a quarter of an hour. */
    {IPPROTO_TCP, TCP_USER_TIMEOUT, 45 * 1000},
};

void tcp_tune(int fd)
{
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        setsockopt(fd, settings[i].level, settings[i].name, &settings[i].value, sizeof(int));
}

void tcp_allow_stalls(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){0}, sizeof(int));
}

size_t tcp_unconfirmed(int fd)
{
    int size = 0;
    ioctl(fd, SIOCOUTQ, &size);
    return size;
}

const char *tcp_own_end(Arena *arena, int fd)
{
    struct sockaddr_storage end = {0};
    socklen_t size = sizeof end;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    if (getsockname(fd, (struct sockaddr *)&end, &size) == 0)
        getnameinfo((struct sockaddr *)&end, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    return arena_printf(arena, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}
