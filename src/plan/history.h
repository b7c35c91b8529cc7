/* What a dump leaves out and its pods tell of: ReplicaSets, ControllerRevisions and priority classes. */
#pragma once
#include "plan/world.h"

/* Adds them to the world. world_settle does so first, so this is for a caller that does not settle. */
void history_rebuild(World *world);
