/* What the caller tells the controller of ResourceQuotas about the kinds that the catalog does not hold. */
#pragma once
#include "control/cleanup/inventory.h"
#include "control/control.h"

/* Call once the inventory is whole; until then no quota gets a status. It must outlive control. */
void control_use_inventory(Control *control, const Inventory *inventory);

/* Call when the number of objects that the inventory has in a namespace changes. */
void control_recount(Control *control, const char *namespace, bool has_fallen);
