/* The flags that say when a real node is under pressure, and when it removes images. */
#pragma once
#include "agent/machine/machine.h"
#include "cli/settings.h"

extern const Setting eviction_settings[];

bool eviction_settings_read(Settings settings, Arena *arena, MachineOptions *options, GError **error);
