/* The volume that a storage driver would make for a claim. A plan assumes it; the simulated provisioner creates it. */
#pragma once
#include "api/storage.h"

/* The provisioner that berth itself is, of folders on real nodes and of volumes that hold nothing on others. It also
 * stands in for the provisioner of a class that has LABEL_SIMULATED. */
#define PROVISIONER_SIMULATED "berth/simulated"

const char *provisioning_name(Arena *arena, const Claim *claim);

/* Lets the volume be used on the nodes that have this label. */
void provisioning_pin(Arena *arena, Value *volume, const char *label, const char *value);

/* node is the one chosen for the claim's first pod, or NULL. *reach gets where the volume can be used, in words. */
Value *provisioning_volume(Arena *arena, const Claim *claim, const StorageClass *class, const Node *node,
                           const char **reach);
