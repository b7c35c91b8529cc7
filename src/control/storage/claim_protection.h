/* In a plan, lets a deleted claim go once no pod uses it. Anywhere, has a StatefulSet look again when a claim goes. */
#pragma once
#include "api/catalog.h"

/* Whether a pod that has a node uses the claim. Passes over the pods of its namespace. */
bool claim_is_in_use(const Catalog *catalog, const Object *claim, Arena *arena);
