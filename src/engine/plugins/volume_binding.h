/* The part of VolumeBinding that outlasts the filter. */
#pragma once
#include "engine/plugin.h"

/* What the pod's waiting claims get on a node that passed. state is the plugin's, and may be NULL. */
VolumeChoices volume_binding_choices(const void *state, const Host *host, Arena *arena);
