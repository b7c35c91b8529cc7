/* What one object counts for under a ResourceQuota, and which scopes it falls in. */
#pragma once
#include "api/object.h"
#include "api/resources.h"

typedef struct {
    Kind kind;
    Totals totals;     /* By the names that spec.hard uses. */
    const Value *spec; /* Of a pod or a claim. */
} Usage;

Usage usage_of(Arena *arena, const Object *object);

/* Zero when absent. */
Quantity usage_get(const Usage *usage, const char *name);

/* Whether the scopes and the scopeSelector of a quota's spec all take the object in. */
bool usage_in_scope(const Usage *usage, const Value *quota_spec);
