/* Makes the digest of a draft. Pods of one form that agree in all but their local parts are a family: one is
 * created in full, and the others are its variants. It touches nothing shared, so each thread may have a Digester. */
#pragma once
#include "plan/intake_state.h"

typedef struct Digester Digester;

/* setting has the catalog, the time and the names for each request, which must outlast the digester. */
Digester *digester_new(const Request *setting);
void digester_free(Digester *digester);

/* Zero for an object that has a fault, no name, or several versions. */
Digest digester_digest(Digester *digester, const Entry *entry, Arena *arena);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Digester, digester_free)
