/* The names that generateName stands for. */
#pragma once
#include "api/catalog.h"
#include "base/rng.h"

enum { NAME_SUFFIX_LENGTH = 5, LONGEST_NAME_PREFIX = 63 - NAME_SUFFIX_LENGTH };

/* prefix, cut to fit, and a random suffix. No object of that kind in catalog has the name. */
const char *names_generate(Arena *arena, const Catalog *catalog, Kind kind, const char *namespace, const char *prefix,
                           Rng *rng);
