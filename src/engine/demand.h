/* What is kept for all the pods that have the same requests: which nodes have room, and how each scores on resources.
 * Keeping that up costs a little for each node that changes, so it is done only for requests that come often. */
#pragma once
#include "engine/key.h"
#include "engine/planes.h"
#include "engine/plugin.h"

struct Demand {
    CacheEntry entry;
    const PodSpec *spec; /* It holds the names in the key. */
    uint64_t asked_at;
    int64_t credit; /* What keeping up would have saved of late. */
    bool is_frequent;

    int32_t *scores;                /* By slot, on the heap. NULL until it is first needed. */
    Planes planes;                  /* The same. */
    Bitset fitting;                 /* The nodes that have room. No words until it is first needed. */
    uint64_t scores_at, fitting_at; /* Each has seen the first so many changes of hosts. */
};

/* All that a plugin of BASIS_REQUESTS reads of the cycle. Who keeps the key must hold the spec. */
void key_demand(KeyWriter *writer, const Cycle *cycle);

/* NULL for requests that have not come of late. */
Demand *demand_of(Cycle *cycle);

/* Whether what has seen so many changes should catch up node by node, rather than start again. */
bool demand_is_worth_patching(const Cluster *cluster, uint64_t seen);
