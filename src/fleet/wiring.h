/* The network between the nodes of `up`: a namespace for each, and one for the bridge that joins them. The caller's own
 * network gets one link to that bridge. Only descriptors hold the namespaces, so all this ends with the processes. */
#pragma once
#include "net/routing.h"

enum { MOST_REAL_NODES = 200 };

typedef struct Wiring Wiring;

typedef struct {
    const char *folder; /* Remembers the subnet, so that nodes keep their addresses where they can. */
    size_t n_nodes;
    Subnet pods, services; /* To keep clear of. */
} WiringOptions;

Wiring *wiring_new(const WiringOptions *options, GError **error);
void wiring_free(Wiring *wiring); /* Accepts NULL. */

/* Waits until the kernel has taken apart what a killed process had made from this folder. */
void wiring_await_end(const char *folder);

/* Of a node, or for 0 of the caller. */
Address wiring_address(const Wiring *wiring, size_t number);

/* Moves this thread into a node's network, or for 0 back. Sockets and children stay where they were made. */
void wiring_enter(const Wiring *wiring, size_t number);
