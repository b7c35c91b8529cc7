/* Gives pods that stay Pending a second event, which says why and what to do. That costs a thousand decisions' time, so
 * it is done once for a cohort of replicas, only while no pod is active, and in a hundredth of the time. */
#include "base/hash.h"
#include "runner/scheduling/diagnosis.h"
#include "runner/scheduling/messages.h"
#include "runner/scheduling/state.h"

#define FIRST_DELAY INSTANT_SECOND /* Most pods that do not fit at once soon do. */
#define LEAST_INTERVAL (30 * INSTANT_SECOND)
#define REFRESH (1800 * INSTANT_SECOND) /* The server drops an event after an hour. */

static const Allowance for_advice = {.one_in = 100, .credit = INSTANT_SECOND / 10};

/* Pods that did not fit, and have one spec and one owner; or with no owner, the same labels. */
struct Cohort {
    GQueue members; /* The first gets the event. */
    uint64_t hash;
    GSequenceIter *in_line;
    Duration due, explained_at;
    Symbol explained; /* The message that the first member had then, or NULL. */
};

struct Advisor {
    Scheduler *scheduler;
    Table cohorts;
    GSequence *line; /* By when they are due. */
    Pace pace;
};

Advisor *advisor_new(Scheduler *scheduler)
{
    Advisor *advisor = g_new(Advisor, 1);
    *advisor = (Advisor){scheduler, .line = g_sequence_new(NULL)};
    return advisor;
}

void advisor_free(Advisor *advisor)
{
    if (!advisor)
        return;
    g_sequence_free(advisor->line);
    g_free(advisor);
}

static Waiter *first_of(const Cohort *cohort)
{
    return cohort->members.head->data;
}

static const void *kinship_of(const Pod *pod)
{
    return *pod->meta.owner.uid ? (const void *)pod->meta.owner.uid : pod->meta.labels;
}

static bool is_cohort_of(const void *cohort, const void *pod)
{
    const Pod *a = first_of(cohort)->pod, *b = pod;
    return a->spec == b->spec && a->meta.namespace == b->meta.namespace && kinship_of(a) == kinship_of(b);
}

static int compare_dues(const void *first, const void *second, G_GNUC_UNUSED void *context)
{
    const Cohort *a = first, *b = second;
    return (a->due > b->due) - (a->due < b->due);
}

static void line_up(Advisor *advisor, Cohort *cohort)
{
    if (cohort->in_line)
        return;
    cohort->due = MAX(loop_uptime() + FIRST_DELAY, cohort->explained_at ? cohort->explained_at + LEAST_INTERVAL : 0);
    cohort->in_line = g_sequence_insert_sorted(advisor->line, cohort, compare_dues, NULL);
}

static void join(Advisor *advisor, Waiter *waiter)
{
    const Pod *pod = waiter->pod;
    uint64_t hash = hash_pointer(hash_pointer(hash_pointer(0, pod->spec), pod->meta.namespace), kinship_of(pod));
    Cohort *cohort = table_find(&advisor->cohorts, hash, is_cohort_of, pod);
    if (!cohort) {
        cohort = g_new0(Cohort, 1);
        cohort->hash = hash;
        table_add(&advisor->cohorts, hash, cohort);
    }
    waiter->cohort = cohort;
    waiter->cohort_link.data = waiter;
    g_queue_push_tail_link(&cohort->members, &waiter->cohort_link);
}

void advisor_note_misfit(Waiter *waiter)
{
    Advisor *advisor = waiter->scheduler->advisor;
    if (!advisor)
        return;
    if (!waiter->cohort)
        join(advisor, waiter);
    Cohort *cohort = waiter->cohort;
    if (waiter == first_of(cohort) &&
        (cohort->explained != waiter->status.wanted.message || loop_uptime() - cohort->explained_at > REFRESH))
        line_up(advisor, cohort);
}

void advisor_forget(Waiter *waiter)
{
    Advisor *advisor = waiter->scheduler->advisor;
    Cohort *cohort = g_steal_pointer(&waiter->cohort);
    if (!cohort)
        return;
    bool was_first = waiter == first_of(cohort);
    g_queue_unlink(&cohort->members, &waiter->cohort_link);
    if (!was_first)
        return;
    g_clear_pointer(&cohort->explained, symbol_unref);
    if (cohort->members.head) {
        line_up(advisor, cohort);
        return;
    }
    g_clear_pointer(&cohort->in_line, g_sequence_remove);
    table_remove(&advisor->cohorts, cohort->hash, cohort);
    g_free(cohort);
}

static void explain(Scheduler *scheduler, Cohort *cohort)
{
    const Waiter *waiter = first_of(cohort);
    g_auto(Arena) arena = {0};
    AUTO_UNREF const Pod *pod = waiter_view(waiter);
    Patient patient = {scheduler->engine, scheduler->catalog, scheduler->options.config, pod, cohort->members.length};
    const char *note = diagnosis_write(&patient, loop_now(), &arena);
    if (!note)
        return;
    Event event = message_event(pod, "Explaining", "SchedulingExplained", note);
    recorder_add(scheduler->options.recorder, &event);
    symbol_assign(&cohort->explained, waiter->status.wanted.message);
    cohort->explained_at = loop_uptime();
}

Duration advisor_run(Advisor *advisor)
{
    if (g_sequence_is_empty(advisor->line))
        return INSTANT_NEVER;
    Cohort *cohort = g_sequence_get(g_sequence_get_begin_iter(advisor->line));
    Duration now = loop_uptime(), due = MAX(cohort->due, pace_ready_at(&advisor->pace, for_advice));
    if (due > now)
        return due;
    g_clear_pointer(&cohort->in_line, g_sequence_remove);
    explain(advisor->scheduler, cohort);
    pace_charge(&advisor->pace, for_advice, now, loop_uptime());
    return now;
}
