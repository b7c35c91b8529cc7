/* Empties each namespace that is being deleted, says in its conditions what is left, and then lets it go.
 * It goes by the server's own lists and by no cache, and takes in the resources of CustomResourceDefinitions. */
#pragma once
#include "control/cleanup/errand.h"

typedef struct Sweeper Sweeper;

/* It leaves a namespace alone for delay, in which every API server comes to refuse new objects there. */
Sweeper *sweeper_new(Duration delay);
void sweeper_free(Sweeper *sweeper); /* Accepts NULL. */

/* Call for each new version of a Namespace. */
void sweeper_see(Sweeper *sweeper, const Value *namespace, Instant now);

/* Call when the last object of a resource has gone from a namespace, so that one that waited for it is tried again
 * soon. */
void sweeper_nudge(Sweeper *sweeper, const char *namespace, Instant now);

/* As the collector's. */
const Errand *sweeper_next(Sweeper *sweeper, Instant now, Arena *arena);
void sweeper_end(Sweeper *sweeper, const Errand *errand, const Reply *reply, Instant now);
Instant sweeper_wake_time(const Sweeper *sweeper);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sweeper, sweeper_free)
