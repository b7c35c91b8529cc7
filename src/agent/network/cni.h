/* The file that tells the runtime how to give a pod its network: a link of its own to the node, which routes. */
#pragma once
#include <glib.h>

#include "base/ipv4.h"

/* The name of another network's file in the folder, or NULL. */
char *cni_find_other(const char *folder);

/* Leaves a file alone that is right. The addresses in use are noted under root_dir. */
bool cni_write(const char *folder, const char *root_dir, Subnet subnet, int mtu, GError **error);

/* The runtime uses the first file by name, and another network has put one before berth's. */
bool cni_is_overridden(const char *folder);
