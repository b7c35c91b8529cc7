/* Kept counts of the nodes that are Ready in each zone, and the brake on eviction that follows from them. */
#pragma once
#include "api/node.h"
#include "base/table.h"
#include "control/key.h"
#include "control/timings.h"

typedef struct {
    Key key;                /* Its region stands for the namespace. */
    int64_t ready, unready; /* Less the nodes that are labelled not to count. */
    size_t members;
    GTree *waiting; /* The nodes that are not Ready and have no NoExecute taint for it yet, in the order of arrival. */
} Zone;

/* A zeroed one is empty. */
typedef struct {
    Table table;
    int64_t ready, unready;
    size_t waiting;
} Zones;

void zones_observe(Zones *zones, const Node *before, const Node *after);
void zones_clear(Zones *zones);

/* Nodes with no such labels share one zone. */
Key zone_key(const Node *node);
const Zone *zones_find(const Zones *zones, Key key);

/* NULL when none waits. */
const Node *zone_first_waiting(const Zone *zone);

/* With no node Ready, the fault is taken to be the control plane's own. */
static inline bool zones_are_all_down(const Zones *zones)
{
    return zones->ready == 0;
}

/* The time from one node's NoExecute taint to the next in the same zone, or -1 while none is given. */
Duration zone_pace(const Zones *zones, const Zone *zone, const Timings *timings);
