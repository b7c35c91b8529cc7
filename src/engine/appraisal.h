/* Finds, among a set of nodes, those that score best on resources, by the cheapest of four ways that give one answer:
 * the scores that are kept for frequent requests, the plain rule for a few nodes, a search of the load tree, or a pass
 * over all nodes. */
#pragma once
#include "engine/scorer.h"

/* For one cycle, whose dossier has its scores and suits columns. It begins with all else zeroed. */
typedef struct {
    Cycle *cycle;
    const int32_t *column; /* This and the next hold every node's score, once it is at hand in that form. */
    Planes *planes;
    size_t n_searches, n_scans;
} Appraisal;

/* Keeps those of nodes, which are feasible and not empty, that have the highest sum of weighted scores, and returns it.
 * Where that is below floor, it may return any number that is, and leave anything in nodes. */
int64_t appraisal_keep_best(Appraisal *appraisal, Bitset nodes, int64_t floor);
