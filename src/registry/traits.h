/* The ways in which the API treats some kinds unlike the rest, and which the schema does not tell. */
#pragma once
#include <stdbool.h>

typedef enum {
    TRAIT_COUNTS_GENERATIONS,
    TRAIT_UPDATE_CREATES,       /* A PUT of an object that is not there makes it. */
    TRAIT_UPDATE_NEEDS_VERSION, /* A PUT must name the resourceVersion that it replaces. */
    TRAIT_STATUS_LEAVES_METADATA,
    TRAIT_DELETE_ORPHANS,        /* Unless the request names another policy. */
    TRAIT_DELETE_RETURNS_OBJECT, /* In place of a Status. */
} Trait;

bool kind_has_trait(const char *kind, Trait trait);
