/* Finds the PersistentVolume behind a pod's claim, and checks that this node may use it. It tries until it has. */
#pragma once
#include "agent/setup/subject.h"

typedef struct ClaimSearch ClaimSearch;

/* volume is a persistentVolumeClaim or an ephemeral one. wake is started at each outcome. */
ClaimSearch *claim_search_new(Client *client, const Subject *pod, const Value *volume, Timer *wake);
void claim_search_free(ClaimSearch *search); /* Accepts NULL. */

/* The PersistentVolume. Else NULL, with *failure set unless the first try is still under way. */
const Value *claim_search_result(const ClaimSearch *search, Arena *arena, const char **failure);
