#include "net/tcp.h"

#include <glib.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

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

void tcp_cork(int fd, bool is_on)
{
    setsockopt(fd, IPPROTO_TCP, TCP_CORK, &(int){is_on}, sizeof(int));
}
