#include "fleet/wiring.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <unistd.h>

#include "base/error.h"
#include "fleet/outlet.h"
#include "net/folder.h"
#include "net/process.h"

#define LINK_PREFIX "berth"

enum { FIRST_NODE_HOST = 10, SLOTS_IN_RANGE = 256, SLOTS = 2 * SLOTS_IN_RANGE };

struct Wiring {
    int slot;         /* Gives the caller's link its name and its subnet. */
    const char *link; /* NULL until it is made. */
    int hub;
    SPAN(int) spaces; /* The caller's, and then each node's. */
    Outlet *outlet;
    Arena arena;
};

/* What the folder remembers. */
typedef struct {
    int slot;
    unsigned link_index;
} Note;

static Subnet subnet_of(int slot)
{
    Address range = address_parse(slot < SLOTS_IN_RANGE ? "10.200.0.0" : "172.30.0.0");
    return (Subnet){range + ((Address)(slot % SLOTS_IN_RANGE) << 8), 24};
}

static const char *link_of(Arena *arena, int slot)
{
    return arena_printf(arena, LINK_PREFIX "%d", slot);
}

Address wiring_address(const Wiring *wiring, size_t number)
{
    return subnet_of(wiring->slot).first + (number ? FIRST_NODE_HOST + (Address)number : 1);
}

static void enter(int space)
{
    if (setns(space, CLONE_NEWNET) != 0)
        g_error("cannot change the network namespace: %s", g_strerror(errno));
}

void wiring_enter(const Wiring *wiring, size_t number)
{
    enter(wiring->spaces.items[number]);
}

static int open_space(void)
{
    return open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
}

static int make_space(const Wiring *wiring)
{
    if (unshare(CLONE_NEWNET) != 0)
        return -1;
    int space = open_space();
    wiring_enter(wiring, 0);
    return space;
}

static bool make_spaces(Wiring *wiring, size_t n_nodes, GError **error)
{
    for (size_t i = 0; i <= n_nodes; i++) {
        int space = i ? make_space(wiring) : open_space();
        if (space < 0)
            break;
        span_append(&wiring->arena, wiring->spaces, space);
    }
    return (wiring->spaces.n > n_nodes && (wiring->hub = make_space(wiring)) >= 0) ||
           error_set(error, BERTH_ERROR_IO, "cannot make a network namespace: %s", g_strerror(errno));
}

static const char *path_of(Wiring *wiring, int space)
{
    return arena_printf(&wiring->arena, "/proc/%d/fd/%d", getpid(), space);
}

/* Runs commands of ip, one on each line. */
G_GNUC_PRINTF(4, 5)
static bool configure(Wiring *wiring, int space, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int input = process_input(arena_vprintf(&wiring->arena, format, arguments));
    va_end(arguments);
    enter(space);
    g_autofree char *output =
        process_run((Launch){(const char *const[]){"ip", "-batch", "-", NULL}, .input = input}, error);
    wiring_enter(wiring, 0);
    close(input);
    return output;
}

static Note recall(const char *folder)
{
    g_auto(Arena) arena = {0};
    const char *text = NULL;
    if (!folder_read(folder, "link", &arena, &text, NULL) || !text)
        return (Note){0};
    char *rest;
    int slot = (int)(g_ascii_strtoull(text, &rest, 10) % SLOTS);
    return (Note){slot, (unsigned)g_ascii_strtoull(rest, NULL, 10)};
}

static bool is_free(Subnet subnet, KernelRoutes routes, const WiringOptions *options)
{
    SPAN_EACH (route, routes) {
        if (route->to.prefix >= 8 && subnets_overlap(route->to, subnet))
            return false;
    }
    return !subnets_overlap(subnet, options->pods) && !subnets_overlap(subnet, options->services);
}

/* The kernel gives a name to one link only, which settles a race between two clusters. */
static bool claim_slot(Wiring *wiring, const WiringOptions *options, KernelRoutes routes, GError **error)
{
    int first = recall(options->folder).slot;
    for (int i = 0; i < SLOTS; i++) {
        wiring->slot = (first + i) % SLOTS;
        const char *link = link_of(&wiring->arena, wiring->slot);
        if (!is_free(subnet_of(wiring->slot), routes, options) || if_nametoindex(link))
            continue;
        if (configure(wiring, wiring->spaces.items[0], error, "link add %s type veth peer name caller netns %s\n", link,
                      path_of(wiring, wiring->hub))) {
            wiring->link = link;
            return folder_write(options->folder, "link",
                                arena_printf(&wiring->arena, "%d %u\n", wiring->slot, if_nametoindex(link)), error);
        }
        if (!if_nametoindex(link))
            return false;
        g_clear_error(error);
    }
    return error_set(error, BERTH_ERROR_IO,
                     "the nodes need a /24 of 10.200.0.0/16 or 172.30.0.0/16, and all are in use");
}

static bool plug_in(Wiring *wiring, size_t number, GError **error)
{
    int space = wiring->spaces.items[number];
    return configure(wiring, wiring->hub, error, "link add node%zu up master hub type veth peer name eth0 netns %s\n",
                     number, path_of(wiring, space)) &&
           configure(wiring, space, error,
                     "link set lo up\naddress add %s/24 dev eth0\nlink set eth0 up\nroute add default via %s\n",
                     ADDRESS_TEXT(wiring_address(wiring, number)), ADDRESS_TEXT(wiring_address(wiring, 0)));
}

static bool build(Wiring *wiring, const WiringOptions *options, GError **error)
{
    KernelRoutes routes;
    int failure = routing_list(&wiring->arena, &routes);
    if (failure)
        return error_set(error, BERTH_ERROR_IO, "cannot read the routes: %s", g_strerror(failure));
    if (!make_spaces(wiring, options->n_nodes, error) || !claim_slot(wiring, options, routes, error) ||
        !configure(wiring, wiring->hub, error, "link add hub up type bridge\nlink set caller up master hub\n") ||
        !configure(wiring, wiring->spaces.items[0], error, "address add %s/24 dev %s\nlink set %s up\n",
                   ADDRESS_TEXT(wiring_address(wiring, 0)), wiring->link, wiring->link))
        return false;
    for (size_t number = 1; number <= options->n_nodes; number++) {
        if (!plug_in(wiring, number, error))
            return false;
    }
    wiring->outlet = outlet_open(options->folder, wiring->link, routes);
    return true;
}

Wiring *wiring_new(const WiringOptions *options, GError **error)
{
    Wiring *wiring = g_new0(Wiring, 1);
    if (build(wiring, options, error))
        return wiring;
    g_prefix_error(error, "cannot make the nodes' network: ");
    wiring_free(wiring);
    return NULL;
}

static bool has_own_links(void)
{
    struct if_nameindex *links = if_nameindex();
    bool has_one = false;
    for (const struct if_nameindex *link = links; link && link->if_name; link++)
        has_one |= g_str_has_prefix(link->if_name, LINK_PREFIX);
    g_clear_pointer(&links, if_freenameindex);
    return has_one;
}

void wiring_free(Wiring *wiring)
{
    if (!wiring)
        return;
    /* It would go with the hub, but only some time after this process. */
    if (wiring->link)
        configure(wiring, wiring->spaces.items[0], NULL, "link delete %s\n", wiring->link);
    outlet_close(wiring->outlet, !has_own_links());
    SPAN_EACH (space, wiring->spaces)
        close(*space);
    if (wiring->hub > 0)
        close(wiring->hub);
    arena_clear(&wiring->arena);
    g_free(wiring);
}

void wiring_await_end(const char *folder)
{
    enum { TRIES = 500, PAUSE_MICROSECONDS = 10000 };
    g_auto(Arena) arena = {0};
    Note note = recall(folder);
    const char *link = link_of(&arena, note.slot);
    outlet_await_end(folder);
    for (int i = 0; i < TRIES && note.link_index && if_nametoindex(link) == note.link_index; i++)
        g_usleep(PAUSE_MICROSECONDS);
}
