/* The plugins that have a say on a pod's score, ready to be asked. */
#pragma once
#include "engine/cycle.h"
#include "engine/dossier.h"

typedef struct {
    PluginId id;
    const Plugin *plugin;
    const void *state;
    Bitset audience; /* Only to be read. */
    int32_t weight;
} Scorer;

typedef struct {
    Scorer items[PLUGIN_COUNT];
    size_t n;
} Scorers;

/* Returns false where the plugin has no opinion now. */
bool scorer_prepare(Scorer *scorer, Cycle *cycle, const Study *study, Bitset feasible);

/* Those that are not of BASIS_REQUESTS, less those that surely score all nodes alike. */
void scorers_of_rules(Cycle *cycle, Bitset feasible, Scorers *scorers);

/* Writes its normalized scores on its audience into column. */
void scorer_score_plainly(const Scorer *scorer, Cycle *cycle, int32_t *column);

/* Every score of every feasible node, by the plain rules. */
typedef struct {
    int32_t *scores[PLUGIN_COUNT]; /* Normalized, not weighted. NULL for a plugin that had no say. */
    int64_t *totals;
} Scorecard;

Scorecard scorecard_of(Cycle *cycle, Bitset feasible);
