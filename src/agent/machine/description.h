/* What a real node says of itself, and how its Node has to change to say so. This does no I/O and reads no clock. */
#pragma once
#include "agent/machine/pressure.h"
#include "agent/node_rules.h"

/* Lists those that came from a flag, so that they go again with the flag. */
#define ANNOTATION_EXTENDED_RESOURCES "berth/extended-resources"

typedef struct {
    const char *name, *address;
    int port;
    const Value *labels, *taints; /* For a Node that is new. */
    Value *annotations;
    const Value *capacity, *allocatable;
    const Value *info, *images;
    NodeConditions pressures;
    const char *fault; /* Why it is not Ready, or NULL. */
    bool is_starting;  /* It is too early to tell from a fault that a Ready node no longer is. */
    bool is_news;      /* It is to be written even if nothing has changed. */
} Description;

/* What is left for pods beside reserved, a list of resources, and above the hard thresholds.
 * NULL with *error set if that is less than nothing. */
Value *description_allocatable(Arena *arena, const Value *capacity, const Value *reserved, const PressureRules *rules,
                               GError **error);

typedef struct {
    Value *body; /* A new Node, or a strategic merge patch of the stored one's status. NULL when nothing is due. */
    NodeReport report;
} NodeChange;

/* stored is NULL where there is no Node. */
NodeChange description_compare(Arena *arena, const Description *description, const Value *stored, Instant now);
