/* Looks up the storage behind a pod's volumes, for the four volume plugins. */
#pragma once
#include "engine/plugin.h"

/* Each is NULL when there is no such object. */
const Claim *claim_of(const Cycle *cycle, const Pod *pod, const ClaimUse *use);
const Volume *volume_named(const Cycle *cycle, Symbol name);
const StorageClass *class_of(const Cycle *cycle, const Claim *claim);

/* As cycle_refuse. */
const void *refuse_missing_claim(Cycle *cycle, PluginId plugin, const ClaimUse *use);
