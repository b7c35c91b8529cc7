/* Seeded random objects from a small vocabulary, so that they often bear on each other. Each is YAML in arena. */
#pragma once
#include "base/arena.h"
#include "base/rng.h"

typedef struct {
    Rng rng;
    Arena *arena;
    size_t n_node_names;
} Dice;

static inline bool dice_chance(Dice *dice, size_t percent)
{
    return rng_below(&dice->rng, 100) < percent;
}

const char *random_node_name(Dice *dice);
const char *random_node(Dice *dice, const char *name);
const char *random_pod_spec(Dice *dice); /* Its members, each followed by a comma. */

/* node and nominated_node may be "". */
const char *random_pod(Dice *dice, const char *name, const char *spec, const char *node, const char *nominated_node);

/* A Namespace, Service, budget or storage object. */
const char *random_other(Dice *dice);

const char *random_scheduler_config(Dice *dice);
