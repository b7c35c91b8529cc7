/* What the plugins make of a shape, as far as no pod's coming or going can change it: which of them have a say, and
 * their notes. The replicas of a shape share one dossier, until the cluster's setting changes. */
#pragma once
#include "engine/plugin.h"

typedef struct {
    PluginId id;
    bool is_uniform; /* For a score: all nodes surely get the same. */
    const void *notes;
} Study;

typedef SPAN(Study) Studies;

struct Dossier {
    Studies filters;     /* Those that may have something to check, in the order in which they are prepared. */
    PluginIds filtering; /* Those of them that run at the filter, in that order. */

    /* Only a pod that fits somewhere is scored, so these are studied when first needed. */
    bool has_scores;
    Studies resource_scores, rule_scores; /* Those of BASIS_REQUESTS, and the others. */
    int64_t resource_weights;             /* The sum of their magnitudes. */
    const Formula *formula; /* The weighted sum of the resource scores; NULL where a formula cannot express it. */

    CacheHint demand, allowed;
};

/* Sets cycle->dossier, with its filters studied, and cycle->lasting. */
void dossier_open(Cycle *cycle);

/* The cycle's dossier, with its scores studied too. */
const Dossier *dossier_with_scores(Cycle *cycle);
