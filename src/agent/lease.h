/* A node's heartbeat: renews its Lease, and creates it if it is not there. */
#pragma once
#include "api/node.h"
#include "client/client.h"
#include "client/pace.h"

typedef struct NodeLease NodeLease;

/* The first beat comes after delay. Borrows warnings, the limit on what it logs. */
NodeLease *node_lease_new(Client *client, const Node *node, Duration period, Duration delay, Bucket *warnings);

/* Accepts NULL. The Lease stays, and goes stale. */
void node_lease_free(NodeLease *lease);
