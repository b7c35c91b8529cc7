/* The work of a node's process 1, in the node's folder. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Keeps containerd and the agent running until standard input ends, and then asks them and the containers to stop.
 * Fails if one of the two does not get going. folder is the name that the user knows. */
bool supervisor_run(const char *folder, const char *const *agent, GError **error);
