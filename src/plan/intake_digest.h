/* Makes the digest of a draft of a pod. Pods of one form that agree in all but their local parts are a family: one is
 * created in full, and the others are its variants. It touches nothing shared, so each thread may have a Digester. */
#pragma once
#include "plan/intake_state.h"

typedef struct Digester Digester;

/* setting has the catalog, the time and the names for each request, which must outlast the digester. */
Digester *digester_new(const Request *setting);
void digester_free(Digester *digester);

/* What creating the pod would give, but for its identity. Zero where that has a fault, or there are more versions. */
PodDigest digester_digest(Digester *digester, const Entry *entry, Arena *arena);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Digester, digester_free)
