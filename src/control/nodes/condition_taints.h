/* The taints that Kubernetes keeps in step with a node's conditions and its cordon.
 * In a plan, a condition that a node does not state governs nothing, so a hand-written node keeps the taints that it is
 * given. On a live cluster it counts as being in good order. */
#pragma once
#include "api/node.h"

typedef enum { MANDATE_NONE, MANDATE_DUE, MANDATE_STRAY } Mandate;

/* Whether the node must have a taint of this key and effect, must not, or may do as it likes. */
Mandate condition_taints_mandate(const Node *node, const Taint *taint);

/* "its DiskPressure condition is False", for a taint with a mandate. */
const char *condition_taints_ground(Arena *arena, const Node *node, const Taint *taint);

/* Whether to give the NoExecute taint to a node that is not Ready. */
typedef enum { SHEDDING_AS_IS, SHEDDING_ON, SHEDDING_OFF } Shedding;

bool condition_taints_are_right(const Node *node, Shedding shedding, bool is_live);

/* All of spec.taints, put right. */
Value *condition_taints_list(Arena *arena, const Node *node, Shedding shedding, bool is_live, Instant now);

/* The condition that a taint of this key follows, or NODE_CONDITION_COUNT. */
NodeCondition condition_taints_cause(const char *key);

/* Whether Kubernetes or an autoscaler sets a taint of this key for the state that one node is in, and takes it away
 * again. Any other is a choice of whoever runs the node's pool. */
bool taint_is_transient(const char *key);
