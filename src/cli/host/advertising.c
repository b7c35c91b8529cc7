#include "cli/host/advertising.h"

#include <arpa/inet.h>
#include <ifaddrs.h>

#include "base/error.h"
#include "net/routing.h"

bool advertising_suits_pods(const char *address)
{
    uint8_t bytes[4];
    if (!address || inet_pton(AF_INET, address, bytes) != 1)
        return false;
    bool is_link_local = bytes[0] == 169 && bytes[1] == 254;
    return bytes[0] != 0 && bytes[0] != IN_LOOPBACKNET && !is_link_local;
}

/* With no default route, the first link's will do. */
static const char *own_address(Arena *arena)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return NULL;
    const char *link = routing_default_link(arena), *best = NULL;
    for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
        char text[INET_ADDRSTRLEN];
        if (!one->ifa_addr || one->ifa_addr->sa_family != AF_INET ||
            !advertising_suits_pods(
                inet_ntop(AF_INET, &((const struct sockaddr_in *)one->ifa_addr)->sin_addr, text, sizeof text)))
            continue;
        bool is_on_link = g_str_equal(one->ifa_name, link);
        if (!best || is_on_link)
            best = arena_strdup(arena, text);
        if (is_on_link)
            break;
    }
    freeifaddrs(all);
    return best;
}

static bool is_unspecified(const char *address)
{
    return !address[strspn(address, "0.:")];
}

bool advertising_choose(Settings settings, const char *bound, Arena *arena, const char **address, GError **error)
{
    const char *given = settings_text(settings, "advertise-address", "");
    if (*given && !g_hostname_is_ip_address(given))
        return error_set(error, BERTH_ERROR_USAGE, "--advertise-address takes an IP address, not \"%s\"", given);
    *address = !is_unspecified(given) ? given : !is_unspecified(bound) ? bound : own_address(arena);
    return true;
}
