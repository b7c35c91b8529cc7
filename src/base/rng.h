/* A seeded generator, so that the same input and seed give the same output. */
#pragma once
#include "base/hash.h"

typedef struct {
    uint64_t state; /* Any seed will do. */
} Rng;

static inline uint64_t rng_next(Rng *rng)
{
    rng->state += 0x9e3779b97f4a7c15U;
    return hash_mix(hash_mix(0, rng->state), rng->state);
}

/* In [0, bound). */
static inline size_t rng_below(Rng *rng, size_t bound)
{
    return (size_t)((unsigned __int128)rng_next(rng) * bound >> 64);
}
