/* What the engine asks of NodeAffinity beside filtering and scoring. */
#pragma once
#include "engine/plugin.h"

/* For a pod with a preference that the API server accepts and kube-scheduler cannot parse. That ends a cycle that
 * comes to scoring, so this refuses the cycle with kube-scheduler's error. */
void node_affinity_fail_scoring(Cycle *cycle);
