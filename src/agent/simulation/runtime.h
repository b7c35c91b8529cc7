/* A runtime that starts nothing. A container does what its pod's annotations say, and by default runs on. */
#pragma once
#include "agent/runtime.h"
#include "agent/simulation/addresses.h"
#include "client/client.h"

/* The start of its containers' IDs, and of the version that its nodes report. */
#define SIMULATED_SCHEME "berth-simulated://"

/* What the runtimes of all simulated nodes share. */
typedef struct Simulator Simulator;

Simulator *simulator_new(Client *client);
void simulator_free(Simulator *simulator); /* Detach every sandbox first. */

/* One node's. It needs no freeing, and its settings may be changed at any time. */
typedef struct {
    Runtime runtime;
    Simulator *simulator;
    AddressRange pod_range; /* With none, its pods get addresses from a range that all nodes share. */
    bool assumes_config;    /* Pods start without the ConfigMaps and Secrets that they name. */
} SimulatedRuntime;

SimulatedRuntime simulated_runtime(Simulator *simulator);

/* Has the pods that wait for a ConfigMap or a Secret look again. */
void simulator_recheck(Simulator *simulator);
