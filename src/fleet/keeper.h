/* One node of `up`, as a tree of processes:
 *
 *   keeper         in the node's network namespace; outlives the rest, and removes their cgroup
 *     init         process 1 of the node's pid namespace, with mounts and cgroups of its own
 *       containerd, the agent, and every container
 *
 * Their standard input is a pipe from `up`. However `up` ends, the pipe closes, init ends, and with it the kernel ends
 * every process of the node and drops its mounts, links and rules. */
#pragma once

/* berth KEEPER_COMMAND FOLDER AGENT-COMMAND..., which is not for people. */
#define KEEPER_COMMAND "keep-node"

/* Returns the exit status. */
int keeper_run(const char *folder, const char *const *agent);
