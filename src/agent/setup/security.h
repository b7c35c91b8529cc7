/* Who a container runs as, and what it may do. */
#pragma once
#include "agent/setup/subject.h"

typedef SPAN(int64_t) GroupIds;

/* volume_groups are those that the pod's PersistentVolumes grant. */
Runtime__V1__LinuxSandboxSecurityContext *security_of_sandbox(const Subject *pod, GroupIds volume_groups);
Runtime__V1__LinuxContainerSecurityContext *security_of_container(const Subject *pod, const Value *container,
                                                                  const char *image_user, GroupIds volume_groups,
                                                                  GError **error);

/* NULL, or which of the pod's security settings this node cannot enforce. Then it may change *reason. */
const char *security_refusal(const Subject *pod, const char **reason);

/* With dots between its parts. */
const char *security_sysctl_name(Arena *arena, const char *name);

/* Whether a name, or a pattern that ends in *, lies within a namespace of the pod's own. */
bool security_sysctl_is_namespaced(const char *name);
