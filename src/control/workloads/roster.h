/* Kept counts of each workload's pods, so that a reconcile need not walk them. They follow from the catalog alone. */
#pragma once
#include "control/key.h"
#include "control/workloads/slots.h"

typedef struct {
    Key key;
    int64_t active, ready, pending; /* Of the active ones. */
    int64_t terminating, succeeded, failed;
    bool has_workload;
    bool is_claimed; /* It is known to own just the objects that its selector should give it. */
    Slots *slots;    /* A StatefulSet's or a DaemonSet's, from its first reconcile until it changes. */
    Instant last_census;
} Roster;

/* A zeroed one is empty. */
typedef struct {
    Table table;
    bool trusts_generations; /* A workload that keeps its generation has kept its spec. */
} Rosters;

void rosters_observe(Rosters *rosters, const Object *before, const Object *after);
void rosters_clear(Rosters *rosters);

/* Never NULL for a workload in the catalog. */
Roster *rosters_find(const Rosters *rosters, Key key);

void roster_forget_slots(Roster *roster); /* Accepts NULL. */
