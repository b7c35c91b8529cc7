/* The garbage collector of a live cluster: deletes what has lost all its owners, and serves the finalizers orphan and
 * foregroundDeletion. An owner is gone only once the server has said so, and one that cannot be looked up never is.
 * Each deletion holds only for the version that it was decided on. */
#pragma once
#include "control/cleanup/errand.h"
#include "control/cleanup/inventory.h"

typedef struct Collector Collector;

Collector *collector_new(void);
void collector_free(Collector *collector); /* Accepts NULL. */

/* Tell it of every change, and of all that exists before the first collector_next. */
Inventory *collector_inventory(const Collector *collector);

/* NULL when nothing is due. The errand lives in arena. Any number may be out; call collector_end once for each. */
const Errand *collector_next(Collector *collector, Instant now, Arena *arena);
void collector_end(Collector *collector, const Errand *errand, const Reply *reply, Instant now);

/* When collector_next will next have work, if nothing changes: INSTANT_NEVER, or a time that may have passed. */
Instant collector_wake_time(const Collector *collector);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collector, collector_free)
