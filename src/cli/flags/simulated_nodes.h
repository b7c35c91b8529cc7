/* The flags that create simulated nodes, for `up` and `agent`. */
#pragma once
#include "agent/simulation/simulation.h"
#include "cli/settings.h"

#define FLAG_SIMULATED_NODES "simulated-nodes"

extern const Setting simulated_node_settings[];

/* Sets the nodes, which live in arena, and the timings. usual_count applies without --simulated-nodes. */
bool simulated_nodes_read(Settings settings, int64_t usual_count, Arena *arena, SimulationOptions *options,
                          GError **error);
