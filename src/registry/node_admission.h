/* A node's own say on a pod that is bound to it: what the kubelet checks before it starts one. */
#pragma once
#include "api/pod.h"

/* What the pods that a node has accepted hold. It lives in its arena, and borrows the node and their specs. */
typedef struct {
    Arena *arena;
    const Node *node;
    int64_t pods;
    int64_t *requested; /* Beside each of the node's allocatable amounts. */
    SPAN(const PodSpec *) with_ports;
} NodeLoad;

typedef struct {
    const char *reason; /* The kubelet's: "OutOfcpu", "NodePorts". NULL when it accepts the pod. */
    const char *message;
    const char *kubelet_message; /* The same in the kubelet's words, which name less. */
    const Taint *taint;          /* Set when a NoExecute taint is the reason. */
} NodeRefusal;

NodeLoad node_load_new(Arena *arena, const Node *node);
void node_load_add(NodeLoad *load, const Pod *pod);

NodeRefusal node_admission_check(const NodeLoad *load, const Pod *pod);

/* The one part that the scheduler has not checked already for a pod that it placed. */
NodeRefusal node_admission_check_os(const Node *node, const Pod *pod, Arena *arena);

/* What a node that is short of memory, disk or process ids says, before all of the above. */
NodeRefusal node_admission_check_pressure(NodeConditions pressures, const Pod *pod, Arena *arena);
