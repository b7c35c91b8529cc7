/* Keeps the logs of running containers within bounds. */
#pragma once
#include "agent/port/port.h"

typedef struct Rotation Rotation;

Rotation *rotation_new(Loop *loop, const NodePortOptions *options);
void rotation_free(Rotation *rotation); /* Accepts NULL. */
