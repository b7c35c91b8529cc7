/* Where each claim that waits for its first consumer could get a volume: an existing one, or a new one. */
#pragma once
#include "engine/plugin.h"

typedef struct {
    const Claim *claim;
    const StorageClass *class;
    const Volume **volumes; /* By slot, the existing volume that it would take. NULL when none suits it. */
    Bitset matched;         /* The nodes for which that is set. */
    Bitset provisionable;   /* Where its class can make a volume... */
    Bitset with_capacity;   /* ...and where the driver has room for it. */
} Supply;

typedef SPAN(Supply) Supplies;

/* Each has its claim and class set. Fills in the rest, and puts them in the order in which they choose. */
void supplies_survey(Cycle *cycle, Supplies supplies);

/* As volume_affinity_reaches, for the volume's own affinity. */
void keep_reached(Cycle *cycle, Bitset nodes, const Volume *volume);
