/* The order in which waiting pods get their turns: kube-scheduler's four queues.
 *
 *   active         has its turn as soon as those ahead have had theirs
 *   unschedulable  did not fit, and waits for a change that can help, or for five minutes
 *   back-off       has had that change, or an error, but failed too lately
 *   gated          has a scheduling gate
 *
 * It reads no clock: `now` is any time that never goes back. */
#pragma once
#include "engine/wake.h"
#include "net/metrics.h"

typedef enum { QUEUE_NONE, QUEUE_ACTIVE, QUEUE_BACKOFF, QUEUE_UNSCHEDULABLE, QUEUE_GATED, QUEUE_NAMES } QueueName;

/* A pod's place. The owner zeroes it and sets the first two. */
typedef struct {
    int32_t priority;
    Instant since; /* Of equal priorities, the earliest goes first. */

    QueueName queue;
    uint64_t serial;
    int misfits, errors; /* Attempts that failed; errors only since the last misfit. */
    Duration backoff_ends, due;
    Help needs;
    uint64_t taken_at; /* How many offers had been made when it was popped; 0 if the pod itself has changed since. */
    GSequenceIter *by_rank, *by_due;
    GList parked;
} Ticket;

typedef struct Backlog Backlog;

Backlog *backlog_new(const SchedulerConfig *config, Metrics *metrics);
void backlog_free(Backlog *backlog); /* Remove its tickets first. */

/* Each cause is a name for the metrics, of which there must be few. */

/* Puts a ticket that is new, popped or gated in the active queue, or the gated one. */
void backlog_add(Backlog *backlog, Ticket *ticket, bool is_gated, const char *cause);
void backlog_remove(Backlog *backlog, Ticket *ticket); /* It need not be in a queue. */

/* Moves on the tickets whose time has come, and returns when the next one's will, or INSTANT_NEVER. */
Duration backlog_advance(Backlog *backlog, Duration now);

/* Each takes out the first of a kind, or returns NULL. The second is for when none is active: it takes one that could
 * be helped and only sits out its back-off. */
Ticket *backlog_pop(Backlog *backlog);
Ticket *backlog_pop_early(Backlog *backlog);
bool backlog_has_early(const Backlog *backlog);

/* For a popped ticket. Help that was offered since it was popped counts. */
void backlog_park(Backlog *backlog, Ticket *ticket, Help needs, Duration now);
void backlog_back_off(Backlog *backlog, Ticket *ticket, Duration now);

/* The cause comes in two halves, which are joined only if a ticket moves. */
void backlog_offer(Backlog *backlog, Help help, const char *subject, const char *verb, Duration now);

/* The pod itself has changed, which can help whatever it needs. */
void backlog_renew(Backlog *backlog, Ticket *ticket, Duration now);

void backlog_measure(const Backlog *backlog);
