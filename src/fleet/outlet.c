/* The rules are in a table with the flag `owner`, which the kernel drops when the program that made it ends. That is an
 * nft that reads its commands from a pipe, and so ends with this process. */
#include "fleet/outlet.h"

#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <unistd.h>

#include "fleet/node_folder.h"
#include "net/log.h"
#include "net/process.h"

struct Outlet {
    pid_t owner;
    int commands;
    char uplink[IF_NAMESIZE];
    bool was_forwarding;
};

static bool find_uplink(KernelRoutes routes, char name[static IF_NAMESIZE])
{
    SPAN_EACH (route, routes) {
        if (route->to.prefix == 0 && route->link > 1 && if_indextoname(route->link, name))
            return true;
    }
    return false;
}

static bool start_owner(Outlet *outlet, const char *folder, GError **error)
{
    int ends[2], lock = node_folder_lock(folder, error);
    if (lock < 0)
        return false;
    if (pipe2(ends, O_CLOEXEC) == 0) {
        Launch launch = {(const char *const[]){"nft", "--interactive", NULL},
                         (const char *const[]){"HOME=/nonexistent", NULL}, /* It would keep a history there. */
                         .input = ends[0], .output = lock, .is_detached = true};
        outlet->owner = process_spawn(&launch, error);
        outlet->commands = ends[1];
        close(ends[0]);
    }
    close(lock);
    return outlet->owner;
}

Outlet *outlet_open(const char *folder, const char *link, KernelRoutes routes)
{
    Outlet found = {.was_forwarding = true};
    if (!find_uplink(routes, found.uplink))
        return NULL;
    Outlet *outlet = g_memdup2(&found, sizeof found);
    g_autoptr(GError) error = NULL;
    if (!start_owner(outlet, folder, &error)) {
        log_warning("the nodes cannot reach beyond this machine", "cause", error ? error->message : NULL);
        return outlet;
    }
    dprintf(outlet->commands,
            "table ip %s { flags owner;"
            " chain outward { type nat hook postrouting priority srcnat; iifname %s masquerade; };"
            " chain inward { type filter hook forward priority filter; oifname %s ct state new drop; }; }\n",
            link, link, link);
    outlet->was_forwarding = routing_forwards(outlet->uplink);
    int failure = routing_set_forwarding(link, true) ?: routing_set_forwarding(outlet->uplink, true);
    if (failure)
        log_warning("the nodes cannot reach beyond this machine", "cause", g_strerror(failure));
    else if (!outlet->was_forwarding)
        log_info("turned on forwarding, for the nodes' way out", "link", outlet->uplink);
    return outlet;
}

void outlet_close(Outlet *outlet, bool is_last)
{
    if (!outlet)
        return;
    if (is_last && !outlet->was_forwarding)
        routing_set_forwarding(outlet->uplink, false);
    if (outlet->commands)
        close(outlet->commands);
    if (outlet->owner)
        process_await(outlet->owner);
    g_free(outlet);
}

void outlet_await_end(const char *folder)
{
    int lock = node_folder_lock(folder, NULL);
    if (lock >= 0)
        close(lock);
}
