/* IPv4 addresses and subnets, as numbers. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef uint32_t Address; /* In the host's byte order; 0 for none. */

typedef struct {
    Address first;
    int prefix;
} Subnet;

/* 0 for what is not IPv4. */
Address address_parse(const char *text);

/* Reads ADDRESS/PREFIX, and clears the host's bits. Leaves *subnet alone for any other text. */
bool subnet_parse(const char *text, Subnet *subnet);

/* The text lives to the end of the enclosing block. */
#define ADDRESS_TEXT(address) address_format((char[16]){0}, (address))
#define SUBNET_TEXT(subnet) subnet_format((char[19]){0}, (subnet))
const char *address_format(char text[static 16], Address address);
const char *subnet_format(char text[static 19], Subnet subnet);

static inline uint64_t subnet_size(Subnet subnet)
{
    return UINT64_C(1) << (32 - subnet.prefix);
}

static inline bool subnet_holds(Subnet subnet, Address address)
{
    return address - subnet.first < subnet_size(subnet);
}

static inline bool subnets_overlap(Subnet a, Subnet b)
{
    return subnet_holds(a, b.first) || subnet_holds(b, a.first);
}

static inline bool subnets_equal(Subnet a, Subnet b)
{
    return a.first == b.first && a.prefix == b.prefix;
}

static inline bool address_is_loopback(Address address)
{
    return address >> 24 == 127;
}
