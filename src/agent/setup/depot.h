/* The PersistentVolumes that berth has provisioned on this node, each a folder of its name. When one is released and
 * its policy is Delete, the node removes the folder and then the object. Nothing else removes a folder. */
#pragma once
#include "agent/setup/subject.h"

typedef struct Depot Depot;

/* Borrows site. */
Depot *depot_new(Client *client, const Site *site);
void depot_free(Depot *depot); /* Accepts NULL. */

/* Makes the folder of a volume that is kept here. Does nothing for any other. */
bool depot_provide(const Depot *depot, const Value *volume, GError **error);
