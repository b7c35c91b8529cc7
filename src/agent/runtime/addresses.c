#include "agent/runtime/addresses.h"

#include <arpa/inet.h>

struct Addresses {
    GHashTable *holders; /* How many hold each address. A dump may give two pods the same one. */
};

Addresses *addresses_new(void)
{
    Addresses *addresses = g_new(Addresses, 1);
    addresses->holders = g_hash_table_new(NULL, NULL);
    return addresses;
}

void addresses_free(Addresses *addresses)
{
    g_hash_table_unref(addresses->holders);
    g_free(addresses);
}

static void count(Addresses *addresses, Address address, int change)
{
    if (!address)
        return;
    void *key = GUINT_TO_POINTER(address);
    int holders = GPOINTER_TO_INT(g_hash_table_lookup(addresses->holders, key)) + change;
    if (holders > 0)
        g_hash_table_insert(addresses->holders, key, GINT_TO_POINTER(holders));
    else
        g_hash_table_remove(addresses->holders, key);
}

void addresses_claim(Addresses *addresses, Address address)
{
    count(addresses, address, 1);
}

void addresses_release(Addresses *addresses, Address address)
{
    count(addresses, address, -1);
}

Address addresses_take(Addresses *addresses, AddressRange *range)
{
    for (uint32_t tries = 0; tries < range->size; tries++) {
        Address address = range->first + range->cursor;
        range->cursor = (range->cursor + 1) % range->size;
        if (!g_hash_table_contains(addresses->holders, GUINT_TO_POINTER(address))) {
            addresses_claim(addresses, address);
            return address;
        }
    }
    return 0;
}

Address address_parse(const char *text)
{
    struct in_addr address;
    return inet_pton(AF_INET, text, &address) == 1 ? ntohl(address.s_addr) : 0;
}

/* As with CNI's host-local plugin, the network's, the gateway's and the broadcast address are left out. */
AddressRange address_range_parse(const char *cidr)
{
    g_auto(GStrv) parts = g_strsplit(cidr, "/", 2);
    guint64 prefix;
    if (g_strv_length(parts) != 2 || !address_parse(parts[0]) ||
        !g_ascii_string_to_unsigned(parts[1], 10, 1, 30, &prefix, NULL))
        return (AddressRange){0};
    uint32_t size = UINT32_C(1) << (32 - prefix);
    return (AddressRange){(address_parse(parts[0]) & ~(size - 1)) + 2, size - 3};
}

const char *address_format(char text[static 16], Address address)
{
    return inet_ntop(AF_INET, &(struct in_addr){htonl(address)}, text, 16);
}
