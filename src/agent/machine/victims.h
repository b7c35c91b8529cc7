/* Which pod a node evicts, and what it says of that, by the kubelet's rules. This does no I/O and reads no clock. */
#pragma once
#include "agent/machine/pod_use.h"
#include "agent/machine/pressure.h"

/* First a pod that uses more than it has requested, then the lower priority, then the larger excess. Nobody requests
 * process ids, so there the priority comes first. NULL if all are critical. */
const PodUse *victim_choose(PodUses uses, Scarcity scarcity);

const char *victim_message(Arena *arena, const PodUse *victim, const Shortage *shortage);

/* Whether it has a limit on its ephemeral storage, or on an emptyDir on disk. */
bool victim_has_storage_limit(const Pod *pod);

/* Why the pod has to go for breaking such a limit, or NULL. */
const char *victim_broken_limit(Arena *arena, const PodUse *use);
