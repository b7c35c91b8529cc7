/* The nodes of the cluster, as far as the way to their pods goes. */
#pragma once
#include "agent/network/rules.h"

typedef struct Peers Peers;

/* Borrows own_name. */
Peers *peers_new(const char *own_name, Address own_address);
void peers_free(Peers *peers);

/* Each says whether anything has changed. */
bool peers_put(Peers *peers, const Value *node);
bool peers_drop(Peers *peers, const Value *node);

Subnet peers_own_subnet(const Peers *peers); /* Zeroed for none. */
PodSubnets peers_subnets(const Peers *peers, Arena *arena);

/* Makes the kernel's routes lead to each node's pods, and removes berth's other routes. Logs what fails, once. */
void peers_route(Peers *peers);
