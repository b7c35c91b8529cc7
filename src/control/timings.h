/* The controllers' settings, named after kube-controller-manager's flags. Each that is 0 has its default, and a rate or
 * a threshold that is to be zero is negative. */
#pragma once
#include "base/instant.h"
#include "base/ipv4.h"

typedef struct {
    Duration node_monitor_grace_period; /* 50 s */
    Duration node_monitor_period;       /* A tenth of that, from a node's fall to its NoExecute taint. */
    Duration node_startup_grace_period; /* 60 s */
    Duration missing_node_grace_period; /* 60 s, until the pods of a node that does not exist are deleted. */
    Duration namespace_deletion_delay;  /* 5 s, until a deleted namespace is emptied. */

    double node_eviction_rate;            /* 0.1 nodes a second in each zone... */
    double secondary_node_eviction_rate;  /* ...and 0.01 in one that is unhealthy and large. */
    double unhealthy_zone_threshold;      /* 0.55 of its nodes are not Ready. */
    int64_t large_cluster_size_threshold; /* It has more than 50 nodes. */

    int64_t terminated_pod_gc_threshold; /* 12,500. Negative keeps all. */

    Subnet cluster_cidr;      /* 10.42.0.0/16, which is cut into the nodes' pod subnets... */
    int node_cidr_mask_size;  /* ...with a prefix of 24. */
    bool allocate_node_cidrs; /* To every node, and not only to those that ask. */

    const char *root_ca; /* In PEM, for the kube-root-ca.crt of each namespace. Borrowed. */
} Timings;

Timings timings_with_defaults(Timings given);

/* kube-controller-manager looks for pods to remove every 20 s, and a node must have been missing for 40 s: three looks
 * in all. */
static inline Duration timings_pod_gc_period(const Timings *timings)
{
    return timings->missing_node_grace_period / 3;
}
