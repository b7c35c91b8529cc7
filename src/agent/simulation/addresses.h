/* IPv4 addresses for simulated pods and nodes. No two holders are given the same one. */
#pragma once
#include <glib.h>

#include "base/ipv4.h"

typedef struct Addresses Addresses;

/* Addresses are handed out in turn, so one that was released rests as long as it can before it is used again. */
typedef struct {
    Address first;
    uint32_t size; /* 0 for no range. */
    uint32_t cursor;
} AddressRange;

Addresses *addresses_new(void);
void addresses_free(Addresses *addresses);

/* 0 when the range is used up. */
Address addresses_take(Addresses *addresses, AddressRange *range);

/* Counts one more holder of an address that was given elsewhere. Both accept 0. */
void addresses_claim(Addresses *addresses, Address address);
void addresses_release(Addresses *addresses, Address address);

/* Zero for what is not IPv4. */
AddressRange address_range_parse(const char *cidr);
