/* The plugins that have a say on a pod's score, ready to be asked. */
#pragma once
#include "engine/cycle.h"

typedef struct {
    PluginId id;
    const Plugin *plugin;
    const void *state;
    Bitset audience;
    int32_t weight;
} Scorer;

typedef struct {
    Scorer items[PLUGIN_COUNT];
    size_t n;
} Scorers;

/* Those of BASIS_REQUESTS, which speak of every node, feasible or not. */
void scorers_of_resources(Cycle *cycle, Scorers *scorers);

/* All the others, less those that surely score all nodes alike. */
void scorers_of_rules(Cycle *cycle, Bitset feasible, Scorers *scorers);
