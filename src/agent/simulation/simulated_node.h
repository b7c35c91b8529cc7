/* All that a simulation keeps under one node's name. The node may be simulated, someone else's, or not there at all. */
#pragma once
#include "agent/agent.h"
#include "agent/lease.h"
#include "agent/simulation/node_status.h"
#include "agent/simulation/runtime.h"
#include "agent/simulation/simulation.h"

struct Simulation {
    Client *client;
    SimulationOptions options;
    Agency *agency;
    Simulator *simulator;
    Addresses *addresses; /* Of nodes. */
    AddressRange range;
    GHashTable *by_name; /* Of SimulatedNode. */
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
} SimulatedNode;

SimulatedNode *simulated_node_new(Simulation *simulation, const char *name);
void simulated_node_free(SimulatedNode *simulated);

/* node is NULL when it is gone. */
void simulated_node_put(SimulatedNode *simulated, const Value *node);

/* Does what is due. Nothing is, until the simulation has heard of all nodes and pods. */
void simulated_node_tend(SimulatedNode *simulated);

/* Nothing would be lost by freeing it. */
bool simulated_node_is_idle(const SimulatedNode *simulated);
