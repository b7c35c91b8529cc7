/* A node's own cgroup: one of the same name at the top of each hierarchy, of version 1 or 2. */
#pragma once
#include <glib.h>
#include <stdbool.h>

bool node_cgroup_is_possible(void);

/* Makes the cgroup and moves this process into it. */
bool node_cgroup_join(const char *name, GError **error);

/* For a process that has joined, in a mount namespace of its own: mounts /sys anew, with the cgroup as the root. */
bool node_cgroup_become_root(const char *name, GError **error);

/* With all below it, once its processes have ended. One that is not there counts as removed. */
bool node_cgroup_remove(const char *name, GError **error);
