/* The tuned path to the feasible nodes: by sets and columns, with what earlier pods worked out. */
#pragma once
#include "engine/cycle.h"

Bitset search_feasible(Cycle *cycle);

/* The nodes that pass the filters that no pod's coming or going can change. */
Bitset search_allowed(Cycle *cycle);

/* Each keeps the nodes that pass, nominees aside: one of the cycle's filters, or all that have this basis. */
void search_narrow_by(Cycle *cycle, PluginId filter, Bitset nodes);
void search_narrow(Cycle *cycle, Basis basis, Bitset nodes);
