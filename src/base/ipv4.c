#include "base/ipv4.h"

#include <arpa/inet.h>
#include <glib.h>

Address address_parse(const char *text)
{
    struct in_addr address;
    return inet_pton(AF_INET, text, &address) == 1 ? ntohl(address.s_addr) : 0;
}

bool subnet_parse(const char *text, Subnet *subnet)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    struct in_addr address;
    guint64 prefix;
    if (g_strv_length(parts) != 2 || inet_pton(AF_INET, parts[0], &address) != 1 ||
        !g_ascii_string_to_unsigned(parts[1], 10, 0, 32, &prefix, NULL))
        return false;
    subnet->prefix = (int)prefix;
    subnet->first = ntohl(address.s_addr) & (Address) ~(subnet_size(*subnet) - 1);
    return true;
}

const char *address_format(char text[static 16], Address address)
{
    return inet_ntop(AF_INET, &(struct in_addr){htonl(address)}, text, 16);
}

const char *subnet_format(char text[static 19], Subnet subnet)
{
    g_snprintf(text, 19, "%s/%d", ADDRESS_TEXT(subnet.first), subnet.prefix);
    return text;
}
