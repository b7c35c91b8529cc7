#include "agent/simulation/addresses.h"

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

/* As with CNI's host-local plugin, the network's, the gateway's and the broadcast address are left out. */
AddressRange address_range_parse(const char *cidr)
{
    Subnet subnet;
    if (!subnet_parse(cidr, &subnet) || subnet.prefix < 1 || subnet.prefix > 30)
        return (AddressRange){0};
    return (AddressRange){subnet.first + 2, (uint32_t)subnet_size(subnet) - 3};
}
