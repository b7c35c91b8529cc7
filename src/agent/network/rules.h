/* What a node does to packets, as kube-proxy would: the way to each Service's pods, and the pods' way out. No I/O. */
#pragma once
#include "agent/network/directory.h"
#include "agent/network/ruleset.h"

typedef SPAN(Subnet) PodSubnets;

typedef struct {
    PodSubnets subnets; /* Of all nodes; no two overlap. */
    Subnet own; /* Its pods leave the cluster under the node's address. Zeroed where another CNI sees to that. */
} PodRanges;

Ruleset *rules_for(Offerings offerings, PodRanges ranges);
