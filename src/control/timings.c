#include "control/timings.h"

#define DEFAULT(setting, value) ((setting) = (setting) ? (setting) : (value))

Timings timings_with_defaults(Timings given)
{
    DEFAULT(given.node_monitor_grace_period, 50 * INSTANT_SECOND);
    DEFAULT(given.node_monitor_period, given.node_monitor_grace_period / 10);
    DEFAULT(given.node_startup_grace_period, 60 * INSTANT_SECOND);
    DEFAULT(given.missing_node_grace_period, 60 * INSTANT_SECOND);
    DEFAULT(given.namespace_deletion_delay, 5 * INSTANT_SECOND);
    DEFAULT(given.node_eviction_rate, 0.1);
    DEFAULT(given.secondary_node_eviction_rate, 0.01);
    DEFAULT(given.unhealthy_zone_threshold, 0.55);
    DEFAULT(given.large_cluster_size_threshold, 50);
    DEFAULT(given.terminated_pod_gc_threshold, 12500);
    if (!given.cluster_cidr.prefix)
        subnet_parse("10.42.0.0/16", &given.cluster_cidr);
    DEFAULT(given.node_cidr_mask_size, 24);
    DEFAULT(given.root_ca, "");
    return given;
}
