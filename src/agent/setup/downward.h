/* The downward API: what a pod may read of itself, in its environment and in files. */
#pragma once
#include "agent/setup/subject.h"

/* source has a fieldRef or a resourceFieldRef. container is the one that asks, or NULL for a volume. */
const char *downward_text(const Subject *pod, const Value *container, const Value *source, GError **error);
