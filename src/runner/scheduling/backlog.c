#include "runner/scheduling/backlog.h"

/* A net for the changes that help in a way that nobody has thought of. */
#define LONGEST_PARKING (300 * INSTANT_SECOND)

static const Metric pending_pods = {"scheduler_pending_pods", "Pods that wait, by queue.", METRIC_GAUGE, {"queue"}};
static const Metric incoming_pods = {"scheduler_queue_incoming_pods_total",
                                     "Pods that entered a queue, by what sent them there.",
                                     METRIC_COUNTER,
                                     {"event", "queue"}};
static const char *const queue_names[] = {NULL, "active", "backoff", "unschedulable", "gated"};

struct Backlog {
    const SchedulerConfig *config;
    Metrics *metrics;
    GSequence *active, *early; /* By rank. */
    GSequence *timed;          /* Those in back-off or unschedulable, by when they are due. */
    GQueue parked[HELP_SETS];  /* The unschedulable, by what they need. */
    size_t counts[QUEUE_NAMES];
    Series *gauges[QUEUE_NAMES];
    uint64_t serial, offers, offered_at[HELP_SETS];
    Instant latest;
};

Backlog *backlog_new(const SchedulerConfig *config, Metrics *metrics)
{
    Backlog *backlog = g_new(Backlog, 1);
    *backlog =
        (Backlog){config, metrics, g_sequence_new(NULL), g_sequence_new(NULL), g_sequence_new(NULL), .offers = 1};
    for (QueueName queue = QUEUE_ACTIVE; queue < QUEUE_NAMES; queue++)
        backlog->gauges[queue] = metrics_series(metrics, &pending_pods, queue_names[queue]);
    return backlog;
}

void backlog_free(Backlog *backlog)
{
    g_sequence_free(backlog->active);
    g_sequence_free(backlog->early);
    g_sequence_free(backlog->timed);
    g_free(backlog);
}

static int compare_ranks(const void *first, const void *second, G_GNUC_UNUSED void *context)
{
    const Ticket *a = first, *b = second;
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    if (a->since != b->since)
        return a->since < b->since ? -1 : 1;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

static int compare_dues(const void *first, const void *second, G_GNUC_UNUSED void *context)
{
    const Ticket *a = first, *b = second;
    return (a->due > b->due) - (a->due < b->due);
}

static Ticket *first_of(GSequence *tickets)
{
    return g_sequence_is_empty(tickets) ? NULL : g_sequence_get(g_sequence_get_begin_iter(tickets));
}

void backlog_remove(Backlog *backlog, Ticket *ticket)
{
    g_clear_pointer(&ticket->by_rank, g_sequence_remove);
    g_clear_pointer(&ticket->by_due, g_sequence_remove);
    if (ticket->queue == QUEUE_UNSCHEDULABLE)
        g_queue_unlink(&backlog->parked[ticket->needs], &ticket->parked);
    if (ticket->queue != QUEUE_NONE)
        backlog->counts[ticket->queue]--;
    ticket->queue = QUEUE_NONE;
}

static void count_arrival(Backlog *backlog, QueueName queue, const char *cause)
{
    /* To kube-scheduler's counter, the gated are among the unschedulable. */
    const char *name = queue_names[MIN(queue, QUEUE_UNSCHEDULABLE)];
    series_add(metrics_series(backlog->metrics, &incoming_pods, cause, name), 1);
}

/* due is when it leaves back-off or the unschedulable by itself. */
static void move(Backlog *backlog, Ticket *ticket, QueueName queue, Duration due, const char *cause)
{
    backlog_remove(backlog, ticket);
    ticket->queue = queue;
    ticket->due = due;
    backlog->counts[queue]++;
    count_arrival(backlog, queue, cause);
    if (queue == QUEUE_ACTIVE)
        ticket->by_rank = g_sequence_insert_sorted(backlog->active, ticket, compare_ranks, NULL);
    /* After an error, the back-off is there to spare the API server. */
    if (queue == QUEUE_BACKOFF && ticket->errors == 0)
        ticket->by_rank = g_sequence_insert_sorted(backlog->early, ticket, compare_ranks, NULL);
    if (queue == QUEUE_BACKOFF || queue == QUEUE_UNSCHEDULABLE)
        ticket->by_due = g_sequence_insert_sorted(backlog->timed, ticket, compare_dues, NULL);
    if (queue == QUEUE_UNSCHEDULABLE)
        g_queue_push_tail_link(&backlog->parked[ticket->needs], &ticket->parked);
}

void backlog_add(Backlog *backlog, Ticket *ticket, bool is_gated, const char *cause)
{
    if (!ticket->serial)
        ticket->serial = ++backlog->serial;
    ticket->parked.data = ticket;
    backlog->latest = MAX(backlog->latest, ticket->since);
    move(backlog, ticket, is_gated ? QUEUE_GATED : QUEUE_ACTIVE, 0, cause);
}

static void wake(Backlog *backlog, Ticket *ticket, Duration now, const char *cause)
{
    move(backlog, ticket, ticket->backoff_ends > now ? QUEUE_BACKOFF : QUEUE_ACTIVE, ticket->backoff_ends, cause);
}

Duration backlog_advance(Backlog *backlog, Duration now)
{
    Ticket *next;
    while ((next = first_of(backlog->timed)) && next->due <= now)
        wake(backlog, next, now, next->queue == QUEUE_BACKOFF ? "BackoffComplete" : "UnschedulableTimeout");
    return next ? next->due : INSTANT_NEVER;
}

static Ticket *pop(Backlog *backlog, GSequence *tickets)
{
    Ticket *ticket = first_of(tickets);
    if (ticket) {
        backlog_remove(backlog, ticket);
        ticket->taken_at = backlog->offers;
    }
    return ticket;
}

Ticket *backlog_pop(Backlog *backlog)
{
    return pop(backlog, backlog->active);
}

Ticket *backlog_pop_early(Backlog *backlog)
{
    Ticket *ticket = pop(backlog, backlog->early);
    if (ticket)
        count_arrival(backlog, QUEUE_ACTIVE, "PopFromBackoffQ");
    return ticket;
}

bool backlog_has_early(const Backlog *backlog)
{
    return !g_sequence_is_empty(backlog->early);
}

/* It goes behind its equals, so that pods that never fit cannot keep the others waiting. */
static void note_failure(Backlog *backlog, Ticket *ticket, int failures, Duration now)
{
    Duration backoff = backlog->config->first_backoff, longest = backlog->config->longest_backoff;
    for (int i = 1; i < failures && backoff < longest; i++)
        backoff *= 2;
    ticket->backoff_ends = now + MIN(backoff, longest);
    ticket->since = backlog->latest;
    ticket->serial = ++backlog->serial;
}

static int one_more(int count)
{
    return count + (count < INT_MAX);
}

static bool has_missed_help(const Backlog *backlog, const Ticket *ticket)
{
    for (Help help = 1; help < HELP_SETS; help++) {
        if (help & ticket->needs && backlog->offered_at[help] > ticket->taken_at)
            return true;
    }
    return ticket->taken_at == 0;
}

void backlog_park(Backlog *backlog, Ticket *ticket, Help needs, Duration now)
{
    ticket->errors = 0;
    ticket->misfits = one_more(ticket->misfits);
    ticket->needs = needs;
    note_failure(backlog, ticket, ticket->misfits, now);
    if (has_missed_help(backlog, ticket))
        wake(backlog, ticket, now, "ScheduleAttemptFailure");
    else
        move(backlog, ticket, QUEUE_UNSCHEDULABLE, now + LONGEST_PARKING, "ScheduleAttemptFailure");
}

void backlog_back_off(Backlog *backlog, Ticket *ticket, Duration now)
{
    ticket->errors = one_more(ticket->errors);
    note_failure(backlog, ticket, ticket->errors, now);
    wake(backlog, ticket, now, "ScheduleAttemptFailure");
}

void backlog_offer(Backlog *backlog, Help help, const char *subject, const char *verb, Duration now)
{
    backlog->offered_at[help] = ++backlog->offers;
    g_autofree char *cause = NULL;
    for (Help needs = 1; needs < HELP_SETS; needs++) {
        while (needs & help && backlog->parked[needs].head) {
            cause = cause ? cause : g_strconcat(subject, verb, NULL);
            wake(backlog, backlog->parked[needs].head->data, now, cause);
        }
    }
}

void backlog_renew(Backlog *backlog, Ticket *ticket, Duration now)
{
    ticket->taken_at = 0;
    if (ticket->queue == QUEUE_UNSCHEDULABLE)
        wake(backlog, ticket, now, "UnschedulablePodUpdate");
}

void backlog_measure(const Backlog *backlog)
{
    for (QueueName queue = QUEUE_ACTIVE; queue < QUEUE_NAMES; queue++)
        series_set(backlog->gauges[queue], (double)backlog->counts[queue]);
}
