#include "net/lookup.h"

#include "net/chore.h"

struct Lookup {
    char *host, service[8];
    LookupHandler *on_found;
    void *context;
    Chore *chore; /* For a name. */
    Timer *soon;  /* For an address, which is its own answer. */
    struct addrinfo *addresses;
    int status;
};

static void lookup_free(void *job)
{
    Lookup *lookup = job;
    g_clear_pointer(&lookup->addresses, freeaddrinfo);
    g_free(lookup->host);
    g_free(lookup);
}

static void resolve(Lookup *lookup, int flags)
{
    struct addrinfo hints = {.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    lookup->status = getaddrinfo(lookup->host, lookup->service, &hints, &lookup->addresses);
}

static void resolve_name(void *job, G_GNUC_UNUSED const atomic_bool *must_stop)
{
    resolve(job, 0);
}

static void on_done(void *job)
{
    Lookup *lookup = job;
    LookupHandler *on_found = lookup->on_found;
    void *context = lookup->context;
    struct addrinfo *addresses = g_steal_pointer(&lookup->addresses);
    const char *failure = lookup->status == EAI_NONAME ? "no such host" : gai_strerror(lookup->status);
    lookup_cancel(lookup);
    on_found(context, addresses, addresses ? NULL : failure);
}

Lookup *lookup_start(Loop *loop, const char *host, int port, LookupHandler *on_found, void *context)
{
    Lookup *lookup = g_new(Lookup, 1);
    *lookup = (Lookup){.host = g_strdup(host), .on_found = on_found, .context = context};
    g_snprintf(lookup->service, sizeof lookup->service, "%d", port);
    resolve(lookup, AI_NUMERICHOST);
    if (lookup->addresses) {
        lookup->soon = timer_new(loop, on_done, lookup);
        timer_soon(lookup->soon);
    } else {
        lookup->chore = chore_start(loop, resolve_name, on_done, lookup);
    }
    return lookup;
}

void lookup_cancel(Lookup *lookup)
{
    if (!lookup)
        return;
    timer_free(lookup->soon);
    if (lookup->chore)
        chore_abandon(lookup->chore, lookup_free);
    else
        lookup_free(lookup);
}
