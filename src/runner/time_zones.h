#pragma once
#include <glib.h>

/* From the system's database, by a name such as Europe/Paris; this process's own for "". NULL for an unknown one. */
GTimeZone *time_zone_load(const char *name);
