/* The cluster's names, as the Kubernetes DNS specification 1.1.0 lays them out. No I/O. */
#pragma once
#include "agent/network/directory.h"
#include "agent/network/dns_wire.h"

typedef struct {
    const Directory *directory;
    const char *domain; /* In lower case, with no final dot. */
    bool is_known;      /* The directory is whole. Until then no name is denied. */
} DnsZone;

/* Fills a zeroed reply. Returns NULL if that is all, or else the name to ask other servers for: name itself, or the one
 * that the aliases in reply lead to. */
const char *dns_zone_answer(const DnsZone *zone, const char *name, uint16_t type, Arena *arena, DnsReply *reply);
