/* Labels and taints as a command line has them: KEY[=VALUE] and KEY[=VALUE][:EFFECT]. */
#pragma once
#include <stdbool.h>

#include "base/arena.h"

typedef struct {
    const char *key;
    const char *value, *effect; /* NULL for one that is not given. */
} PairText;

PairText pair_split(Arena *arena, const char *text);
PairText pair_split_taint(Arena *arena, const char *text);

/* NULL if key and value could be a label's; else what is wrong: "its key is too long". */
const char *pair_check(Arena *arena, PairText pair);

/* Whether it has one of the three effects of a taint. */
bool pair_has_effect(PairText pair);
