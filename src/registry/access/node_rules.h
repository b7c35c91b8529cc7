/* What a node may ask for, whatever RBAC says (Kubernetes' Node authorizer), and what it may then write, whatever RBAC
 * says (its NodeRestriction). */
#pragma once
#include "registry/access/deed.h"

#define NAMESPACE_NODE_LEASES "kube-node-lease"

/* Whether the object that a deed names is one of the node's pods, or is needed by one. */
typedef bool NodeConcern(void *context, const char *node, const Deed *deed);

Ruling node_judge(Arena *arena, const char *node, const Deed *deed, NodeConcern *concerns, void *context);

/* A write that has been authorized. */
typedef struct {
    const char *node, *node_uid; /* Of the writer. The uid is NULL while it has no Node. */
    const char *kind, *subresource;
    const Value *object; /* NULL for a deletion or an eviction. */
    const Value *old;    /* NULL for a new object. */
} NodeWrite;

/* Each gives why not, or NULL. pod is the one that the TokenRequest names, or NULL. */
const char *node_restrict(Arena *arena, const NodeWrite *write);
const char *node_restrict_token(Arena *arena, const char *node, const Value *request, const Value *pod);

/* Whether a node may give itself the label. */
bool node_may_set_label(const char *key);
