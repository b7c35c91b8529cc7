/* What runs on a live cluster, and what it must be told of. */
#include "api/well_known.h"
#include "control/controller.h"

const Controller *const live_controllers[] = {
    /* Workloads. */
    &replication_controller,
    &replica_set_controller,
    &deployment_controller,
    &stateful_set_controller,
    &daemon_set_controller,
    &live_job_controller,
    &job_pod_releaser,
    &job_expiry,
    &replication_status,
    &replica_set_status,
    &deployment_status,
    &stateful_set_status,
    &daemon_set_status,

    /* The cluster around them. */
    &cron_job_controller,
    &cron_job_history,
    &account_controller,
    &root_ca_controller,
    &quota_controller,
    &budget_controller,
    &stale_disruption_controller,

    &endpoints_controller,
    &endpoint_slice_controller,
    &mirroring_controller,

    &volume_keeper,
    &claim_controller,
    &simulated_provisioner,
    &ephemeral_controller,
    &claim_protection,
    &claim_guard,
    &volume_guard,

    &heartbeat_monitor,
    &node_controller,
    &subnet_allocator,
    &zone_controller,
    &eviction_controller,
    &pod_gc_controller,
    &finished_pod_controller,
    NULL,
};

bool control_follows(Kind kind, const char **field_selector)
{
    const uint64_t unread = WATCH(KIND_CSI_DRIVER) | WATCH(KIND_CSI_NODE) | WATCH(KIND_CSI_STORAGE_CAPACITY) |
                            WATCH(KIND_VOLUME_ATTACHMENT) | WATCH(KIND_AUTOSCALER);
    static const char *const selectors[KIND_COUNT] = {
        [KIND_LEASE] = ("metadata.namespace=" NAMESPACE_OF_NODE_LEASES),
        [KIND_SERVICE_ACCOUNT] = ("metadata.name=" DEFAULT_ACCOUNT),
        [KIND_CONFIG_MAP] = ("metadata.name=" ROOT_CA_CONFIG_MAP),
    };
    *field_selector = selectors[kind];
    return kind != KIND_OTHER && !(unread & WATCH(kind));
}
