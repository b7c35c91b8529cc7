/* What a simulated node says of itself. It fills in what is missing, and leaves what a user has written.
 * This does no I/O and reads no clock. */
#pragma once
#include "agent/node_rules.h"
#include "agent/simulation/annotations.h"

#define ANNOTATION_HEARTBEAT ANNOTATION_PREFIX "heartbeat"
#define ANNOTATION_ASSUME_CONFIG ANNOTATION_PREFIX "assume-config"

/* What the node's annotations ask for. */
typedef struct {
    int64_t has_heartbeat, is_ready, assumes_config;
    int64_t pressures; /* A bit for each NodeCondition after NODE_READY. */
} NodeScript;

/* Sets the reader's rules, and leaves its complaints there. */
NodeScript node_script_read(AnnotationReader *reader, const Value *node);

/* Whether a simulation has filled in all that it takes to run pods. */
bool node_status_is_complete(const Value *node);

/* Its InternalIP, or "". */
const char *node_status_address(const Value *node);

/* The labels that a kubelet gives its node and this one lacks, or NULL. Only a node that is taken over gets any. */
Value *node_missing_labels(Arena *arena, const Value *node);

/* address is for a node that has none; it may be NULL. */
NodeReport node_status_report(Arena *arena, const Value *node, const NodeScript *script, const char *address,
                              Instant now);
