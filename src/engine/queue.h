/* The pods that wait for a node: highest priority first, then oldest first.
 * A pod that did not fit is parked, and woken only by a change that could help it. Replicas wait behind
 * the first of them, and wake when that one leaves the queue. */
#pragma once
#include "api/pod.h"
#include "engine/config.h"

typedef struct Queue Queue;

/* config must outlive the queue. */
Queue *queue_new(const SchedulerConfig *config);
void queue_free(Queue *queue); /* Accepts NULL. */

/* Call after each change to the catalog, and with before NULL for each object that it starts with.
 * A pod joins while it is unbound, unfinished and not terminating; a new spec, label or nomination wakes it. */
void queue_observe(Queue *queue, const Object *before, const Object *after);

/* Makes active each parked pod that the changes since the last call could help. Returns whether any pod is active. */
bool queue_wake(Queue *queue);

/* Parks the first active pod and returns it, borrowed; NULL when there is none. Binding it takes it off the queue. */
const Pod *queue_pop(Queue *queue);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Queue, queue_free)
