/* Simulated nodes: an agent for each, over a runtime that starts nothing. They share one client and its watches. */
#pragma once
#include "client/client.h"
#include "client/events.h"

/* A node with this label set to "true" is simulated, whoever created it. */
#define LABEL_SIMULATED "berth/simulated"

typedef struct Simulation Simulation;

typedef struct {
    Recorder *recorder;
    Duration heartbeat;  /* 0 for ten seconds. */
    Callback *on_synced; /* Once the simulated nodes that there were at the start are Ready. May be NULL. */
    void *context;
} SimulationOptions;

/* Runs every simulated node of the cluster, now and later. */
Simulation *simulation_new(Client *client, const SimulationOptions *options);
void simulation_free(Simulation *simulation); /* Accepts NULL. */
