/* The parts of reading one profile of a decoded configuration. For config.c. */
#pragma once
#include "engine/config.h"

#define CONFIG_API_VERSION "kubescheduler.config.k8s.io/v1"

/* PLUGIN_COUNT for a name that berth does not know. */
PluginId config_plugin_named(const char *name);

/* Says that name is no plugin, and what may have been meant. */
const char *config_unknown_plugin(Arena *arena, const char *name);

/* Each takes a field that may be absent, and then gives kube-scheduler's defaults. */
void config_read_plugins(Arena *arena, Profile *profile, const Field *field, Faults *faults);
void config_read_args(Arena *arena, Profile *profile, const Field *plugin_config, Faults *faults);

/* The field's number, or fallback if it is absent. One outside the range is an error. */
int64_t config_number(const Field *field, int64_t fallback, int64_t least, int64_t most, Faults *faults);

/* Cut to a length that can be doubled, or added to a time. */
Duration config_seconds(int64_t seconds);
