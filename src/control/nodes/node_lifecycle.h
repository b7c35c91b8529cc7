/* What the caller tells the node-lifecycle controller, and may ask of it. */
#pragma once
#include "control/control.h"

/* The node's latest heartbeat came at that moment: with no other, it is lost when its grace period ends.
 * A node that was never heard from is taken to be as its conditions say. */
void control_hear_from(Control *control, const Node *node, Instant moment);

/* A zone in which the brake on mass eviction keeps pods on nodes that are not Ready. */
typedef struct {
    const Node *node; /* The first of them. */
    const char *reason;
} Brake;

typedef SPAN(Brake) Brakes;

/* In the order of their nodes' arrival. When all zones are down, the first stands for all. */
Brakes control_brakes(const Control *control, Arena *arena);
