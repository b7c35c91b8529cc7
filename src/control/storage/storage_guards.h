/* The finalizers that keep a deleted claim while a pod uses it, and a deleted volume while it is bound. */
#pragma once
#include "api/catalog.h"
#include "control/action.h"

/* For VERB_CONFIRM_UNUSED: whether a pod of the server's list uses one of the claims, unknown to the catalog. */
bool storage_guards_missed(const Catalog *catalog, const Action *action, const Pod *listed);
