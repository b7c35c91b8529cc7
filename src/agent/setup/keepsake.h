/* The part of an object that has to be remembered, packed and counted. */
#pragma once
#include "doc/value.h"

/* Of the members at these paths, each with at most one dot. The list ends in NULL. */
GBytes *keepsake_new(const Value *object, const char *const *paths);

/* The arena holds a reference, so the tree outlives a newer version. */
Value *keepsake_open(Arena *arena, GBytes *keepsake);
