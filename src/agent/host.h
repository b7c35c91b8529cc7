/* All that a simulation keeps under one node's name. The node may be simulated, someone else's, or not there at all. */
#pragma once
#include "agent/agent.h"
#include "agent/lease.h"
#include "agent/node_status.h"
#include "agent/runtime/simulated.h"
#include "agent/simulation.h"

struct Simulation {
    Client *client;
    SimulationOptions options;
    Agency *agency;
    Simulator *simulator;
    Addresses *addresses; /* Of nodes. */
    AddressRange range;
    GHashTable *hosts; /* By name. */
    struct Following *nodes, *pods;
    int n_unsynced;   /* Of those two. */
    size_t n_awaited; /* The nodes that on_synced waits for. */
    size_t n_leases;  /* How many were begun, to spread their beats. */
    Timer *synced;
    Bucket warnings; /* What troubles one node troubles all, so only a few say so. */
};

typedef struct {
    Simulation *simulation;
    Symbol name;
    Agent *agent;
    SimulatedRuntime runtime;
    const Object *wanted; /* To be created, or NULL. */
    const Node *node;     /* NULL unless it is simulated. */
    NodeScript script;
    uint64_t annotations; /* The digest of those that have had their complaints. */
    Address address;
    NodeLease *lease;
    Pending *request;
    Timer *timer;
    Duration retry;
    bool is_stale; /* A write was made on top of node, so a newer one is on its way. */
    bool is_awaited;
} Host;

Host *host_new(Simulation *simulation, const char *name);
void host_free(Host *host);

/* node is NULL when it is gone. */
void host_put_node(Host *host, const Value *node);

/* Does what is due. Nothing is, until the simulation has heard of all nodes and pods. */
void host_tend(Host *host);

/* Nothing would be lost by freeing it. */
bool host_is_idle(const Host *host);
