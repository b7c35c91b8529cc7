/* The grammar of image references. */
#pragma once
#include "base/arena.h"

#define DEFAULT_REGISTRY "docker.io" /* Of an image whose name has none. */

bool image_is_well_formed(const char *image);

/* Whether image is a well-formed reference whose tag is `latest`, or that has neither tag nor digest. */
bool image_is_latest(const char *image);

/* The name that a runtime looks for: with a registry, and a tag or a digest. NULL if image is malformed. */
const char *image_full_name(Arena *arena, const char *image);

/* Puts the registry in front of a name that has none, and "library/" if it is of one part. image may be malformed. */
const char *image_with_registry(Arena *arena, const char *image);
