/* Binds claims to volumes: those that name each other, those reserved by the scheduler or a provisioner, and, where
 * the class does not wait for a consumer, the smallest that suits. Asks a provisioner when there is none. */
#pragma once
#include "api/storage.h"

#define ANNOTATION_BOUND_BY_CONTROLLER "pv.kubernetes.io/bound-by-controller"
#define VOLUME_BINDER_SOURCE "persistentvolume-controller"

/* Writes into a volume, or a patch of one, the claimRef that reserves it. */
void volume_binder_reserve(Arena *arena, Value *volume, const Claim *claim);
