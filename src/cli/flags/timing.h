/* The flags that set the controllers' timings, for `controllers` and `up`. */
#pragma once
#include "cli/settings.h"
#include "control/timings.h"

extern const Setting timing_settings[];

/* Leaves alone root_ca, and each duration whose flag is not given. */
bool timing_settings_read(Settings settings, Timings *timings, GError **error);
