/* What one plugin thinks of the feasible nodes: each score that it gives, with the set of nodes that get it. */
#pragma once
#include "engine/scorer.h"

typedef struct {
    int64_t score; /* Normalized and weighted. */
    Bitset nodes;
} Rung;

typedef SPAN(Rung) Ladder; /* From the highest score down. */

Ladder ladder_of(Cycle *cycle, const Scorer *scorer, Bitset feasible);
