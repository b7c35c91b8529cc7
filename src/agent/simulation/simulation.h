/* Simulated nodes: an agent for each, over a runtime that starts nothing. They share one client and its watches. */
#pragma once
#include "api/labels.h"
#include "client/client.h"
#include "client/events.h"

typedef struct Simulation Simulation;

typedef struct {
    Recorder *recorder;
    const Value *nodes; /* A list of nodes to create where none has the name, or NULL. It is copied. */
    /* The wait before a container that failed is tried again: 0 for ten seconds, doubling up to 0 for five minutes. */
    Duration first_backoff, longest_backoff;
    Duration heartbeat;  /* 0 for ten seconds. */
    Callback *on_synced; /* Once those, and the simulated nodes that there were, have reported. May be NULL. */
    void *context;
} SimulationOptions;

/* Runs every simulated node of the cluster, now and later. */
Simulation *simulation_new(Client *client, const SimulationOptions *options);
void simulation_free(Simulation *simulation); /* Accepts NULL. */
