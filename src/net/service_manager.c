#include "net/service_manager.h"

#include <errno.h>
#include <glib.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "net/log.h"

/* 0 or an errno. A name that starts with @ is in the abstract namespace. */
static int send_to(const char *name, const char *message)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = g_strlcpy(address.sun_path, name, sizeof address.sun_path);
    if (length >= sizeof address.sun_path)
        return ENAMETOOLONG;
    if (*name == '@')
        address.sun_path[0] = '\0';
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return errno;
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
    int failure = sendto(fd, message, strlen(message), 0, (struct sockaddr *)&address, size) < 0 ? errno : 0;
    close(fd);
    return failure;
}

void service_manager_announce_ready(void)
{
    const char *name = g_getenv("NOTIFY_SOCKET");
    int failure = name && *name ? send_to(name, "READY=1") : 0;
    if (failure)
        log_warning("cannot tell the service manager that berth is ready", "socket", name, "cause",
                    g_strerror(failure));
}
