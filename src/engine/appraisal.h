/* Finds, among a set of nodes, those that score best on resources, by the cheapest of five ways that give one answer:
 * the scores that are kept for frequent requests, scoring a few nodes one by one, a search of the load tree, a sweep,
 * or a column of all scores. */
#pragma once
#include "engine/scorer.h"

/* For one cycle, whose dossier has its scores and suits columns. It begins with all else zeroed. */
typedef struct {
    Cycle *cycle;
    const int32_t *column; /* Every node's score, or NULL. */
    size_t n_searches;
} Appraisal;

/* Keeps those of nodes, which are feasible and not empty, that have the highest sum of weighted scores, and returns it.
 * Where that is below floor, it may return any number that is, and leave anything in nodes. */
int64_t appraisal_keep_best(Appraisal *appraisal, Bitset nodes, int64_t floor);
