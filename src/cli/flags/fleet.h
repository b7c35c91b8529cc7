/* The flags of `up` that make real nodes. */
#pragma once
#include "cli/settings.h"
#include "fleet/fleet.h"

extern const Setting fleet_settings[];

/* options has its data folder and pod range. Also checks that the machine has what the nodes need. */
bool fleet_settings_read(Settings settings, Arena *arena, FleetOptions *options, GError **error);
