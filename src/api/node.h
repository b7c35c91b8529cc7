/* A node, as scheduling sees it. */
#pragma once
#include "api/object.h"
#include "api/resources.h"
#include "api/taint.h"

typedef struct {
    Symbol name;
    int64_t size;
} NodeImage;

typedef enum {
    NODE_READY,
    NODE_MEMORY_PRESSURE,
    NODE_DISK_PRESSURE,
    NODE_PID_PRESSURE,
    NODE_KUBELET_CONDITIONS, /* Each kubelet states those above. */
    NODE_NETWORK_UNAVAILABLE = NODE_KUBELET_CONDITIONS,
    NODE_CONDITION_COUNT,
} NodeCondition;

/* A set of them. */
typedef unsigned NodeConditions;
#define NODE_CONDITION_BIT(condition) (1u << (condition))

typedef enum { TRUTH_UNSTATED, TRUTH_TRUE, TRUTH_FALSE, TRUTH_UNKNOWN } Truth;

typedef struct {
    Object meta;
    const Object *model; /* The node whose document and lists a replica borrows; else NULL. */
    bool unschedulable;
    Taints taints;
    Amounts allocatable;
    SPAN(NodeImage) images; /* One for each name of each image. */
    Truth conditions[NODE_CONDITION_COUNT];
    Instant ready_changed;
    Instant ready_reported; /* By the node's own clock. */
} Node;

/* In the namespace below, it is the heartbeat of the node that has its name. */
typedef struct {
    Object meta;
    Instant renewed;
} Lease;

#define NAMESPACE_OF_NODE_LEASES "kube-node-lease"

const char *node_condition_name(NodeCondition condition);
const char *truth_name(Truth truth);

/* A node that does not say, as one written by hand, counts as Ready. */
static inline bool node_is_ready(const Node *node)
{
    return node->conditions[NODE_READY] <= TRUTH_TRUE;
}

/* Its kubelet is silent, so no pod starts or ends there. Accepts NULL. */
static inline bool node_is_lost(const Node *node)
{
    return node && node->conditions[NODE_READY] == TRUTH_UNKNOWN;
}

/* It has the NoExecute taint of a node that is not Ready, or of one that is lost. */
bool node_sheds_pods(const Node *node);

void node_read(Object *object, const Value *document);
void lease_read(Object *object, const Value *document);
