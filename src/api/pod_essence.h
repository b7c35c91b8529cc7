/* Cuts a pod's spec down to what bears on placing and evicting it. */
#pragma once
#include "doc/value.h"

/* A read-only tree that borrows from spec. Where status (may be NULL) shows that a resize has not taken effect, the
 * containers' requests are those that the scheduler counts. */
Value *pod_essence(Arena *arena, const Value *spec, const Value *status);
