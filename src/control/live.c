/* What runs on a live cluster, and what it must be told of. */
#include "control/controller.h"

const Controller *const live_controllers[] = {
    /* Workloads. */
    &replication_controller,
    &replica_set_controller,
    &deployment_controller,
    &stateful_set_controller,
    &daemon_set_controller,
    &job_controller,

    /* The cluster around them. */
    &volume_controller,
    &claim_controller,
    &budget_controller,
    &eviction_controller,
    &ephemeral_controller,
    &garbage_collector,
    &claim_protection,
    &pod_gc_controller,
    &node_controller,
    &zone_controller,
    NULL,
};

bool control_follows(Kind kind, const char **field_selector)
{
    const uint64_t unread = WATCH(KIND_CSI_DRIVER) | WATCH(KIND_CSI_NODE) | WATCH(KIND_CSI_STORAGE_CAPACITY) |
                            WATCH(KIND_VOLUME_ATTACHMENT) | WATCH(KIND_AUTOSCALER);
    *field_selector = NULL;
    return kind < KIND_OTHER && !(unread & WATCH(kind));
}
