/* Deletes what a deleted object leaves behind, and lets a deleted claim go once no pod uses it. */
#pragma once
#include "api/catalog.h"

/* Whether a pod that has a node uses the claim. Passes over the pods of its namespace. */
bool garbage_claim_is_in_use(const Catalog *catalog, const Object *claim, Arena *arena);
