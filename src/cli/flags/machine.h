/* The flags of a real node, spelled as the kubelet spells its own. */
#pragma once
#include "agent/machine/machine.h"
#include "cli/settings.h"

extern const Setting machine_settings[];

/* Also reads the tables of timings and evictions, and the health port's certificates. What options holds lives in
 * arena. */
bool machine_settings_read(Settings settings, Arena *arena, MachineOptions *options, GError **error);
