#include "net/lookup.h"

#include <event2/event.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Counted, since a thread may still be at work on one that was cancelled. */
struct Lookup {
    char *host, service[8];
    struct addrinfo *addresses;
    int status;
    int done_fd;
    struct event *done;
    LookupHandler *on_found;
    void *context;
};

static void clear(void *data)
{
    Lookup *lookup = data;
    g_clear_pointer(&lookup->addresses, freeaddrinfo);
    if (lookup->done_fd >= 0)
        close(lookup->done_fd);
    g_free(lookup->host);
}

static void resolve(Lookup *lookup, int flags)
{
    struct addrinfo hints = {.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    lookup->status = getaddrinfo(lookup->host, lookup->service, &hints, &lookup->addresses);
}

static void *resolve_name(void *data)
{
    Lookup *lookup = data;
    resolve(lookup, 0);
    eventfd_write(lookup->done_fd, 1);
    g_atomic_rc_box_release_full(lookup, clear);
    return NULL;
}

static void on_done(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, void *data)
{
    Lookup *lookup = data;
    LookupHandler *on_found = lookup->on_found;
    void *context = lookup->context;
    struct addrinfo *addresses = g_steal_pointer(&lookup->addresses);
    const char *failure = lookup->status == EAI_NONAME ? "no such host" : gai_strerror(lookup->status);
    lookup_cancel(lookup);
    on_found(context, addresses, addresses ? NULL : failure);
}

Lookup *lookup_start(Loop *loop, const char *host, int port, LookupHandler *on_found, void *context)
{
    Lookup *lookup = g_atomic_rc_box_new(Lookup);
    *lookup = (Lookup){.host = g_strdup(host), .done_fd = -1, .on_found = on_found, .context = context};
    g_snprintf(lookup->service, sizeof lookup->service, "%d", port);
    resolve(lookup, AI_NUMERICHOST);
    if (!lookup->addresses && (lookup->done_fd = eventfd(0, EFD_CLOEXEC)) < 0)
        lookup->status = EAI_SYSTEM;
    lookup->done = event_new(loop_base(loop), lookup->done_fd, EV_READ, on_done, lookup);
    if (lookup->done_fd < 0) {
        event_add(lookup->done, &(struct timeval){0});
    } else {
        event_add(lookup->done, NULL);
        g_thread_unref(g_thread_new("lookup", resolve_name, g_atomic_rc_box_acquire(lookup)));
    }
    return lookup;
}

void lookup_cancel(Lookup *lookup)
{
    if (!lookup)
        return;
    event_free(lookup->done);
    g_atomic_rc_box_release_full(lookup, clear);
}
