/* The controllers' settings, named after kube-controller-manager's flags. Each that is 0 has its default. */
#pragma once
#include "base/instant.h"

typedef struct {
    Duration node_monitor_grace_period; /* 50 s */
    Duration node_startup_grace_period; /* 60 s */
    Duration missing_node_grace_period; /* Until the pods of a node that does not exist are deleted. */
} Timings;

Timings timings_with_defaults(Timings given);
