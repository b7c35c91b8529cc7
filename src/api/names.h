/* Names as the API server makes, orders and prints them. */
#pragma once
#include "api/catalog.h"
#include "base/rng.h"

enum { NAME_SUFFIX_LENGTH = 5, LONGEST_NAME_PREFIX = 63 - NAME_SUFFIX_LENGTH };

/* prefix, cut to fit, and a random suffix. No object of that kind in catalog has the name. */
const char *names_generate(Arena *arena, const Catalog *catalog, Kind kind, const char *namespace, const char *prefix,
                           Rng *rng);

/* For qsort on Objects: by namespace and then by name, as a list has them. */
int names_compare_objects(const void *a, const void *b);

/* As kubectl, RBAC and quotas spell it: "pods", "poddisruptionbudgets.policy". */
const char *resource_full_name(Arena *arena, const Resource *resource);
