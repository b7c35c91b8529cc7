/* Looks up the storage behind a pod's volumes, for the four volume plugins. */
#pragma once
#include "engine/plugin.h"

/* Their study_filter. Claims and their users change as pods come, so all else is prepared for each pod. */
const void *study_volumes(Cycle *cycle);

/* Each is NULL when there is no such object. */
const Claim *claim_of(const Cycle *cycle, const Pod *pod, const ClaimUse *use);
const Volume *volume_named(const Cycle *cycle, Symbol name);
const StorageClass *class_of(const Cycle *cycle, const Claim *claim);

/* As cycle_refuse. */
const void *refuse_missing_claim(Cycle *cycle, PluginId plugin, const ClaimUse *use);
