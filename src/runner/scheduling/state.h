/* What the files of the scheduler share.
 *
 *   scheduler.c    follows the cluster, and gives out the turns in slices
 *   waiter.c       a pod that waits for a node, and what is assumed of it
 *   backlog.c      the queues
 *   attempt.c      one turn: asks the engine, and starts what follows
 *   placement.c    binds a pod, or undoes that
 *   volumes.c      reserves its volumes first
 *   preemption.c   makes room
 *   condition.c    writes PodScheduled and the nomination
 *   meters.c       the metrics
 *   advisor.c      chooses which Pending pod to explain, and when; diagnosis.c and model.c do it
 *
 * Every write about a waiting pod or its volumes is made on condition that the object is still the version last seen.
 * So a write that comes late, from this process or from a leader before it, changes nothing; and once the watch shows a
 * later version, it is known what became of every write before. */
#pragma once
#include "base/table.h"
#include "client/mirror.h"
#include "engine/engine.h"
#include "runner/scheduler.h"
#include "runner/scheduling/backlog.h"
#include "runner/scheduling/pace.h"

typedef struct Placement Placement;
typedef struct Reservation Reservation;
typedef struct Preemption Preemption;
typedef struct Advisor Advisor;
typedef struct Cohort Cohort;

/* What a pod's status says of its scheduling. The first two are NULL unless PodScheduled is False. */
typedef struct {
    Symbol reason, message, nominated_node;
    int64_t generation;
} Report;

typedef struct {
    int64_t attempts;
    Duration first_tried, last_tried;
} History;

/* An unbound pod of one of the profiles, from when the server first shows it until it shows it bound or gone. */
typedef struct {
    Ticket ticket;
    Scheduler *scheduler;
    const Profile *profile;
    const Pod *pod;      /* As the server last showed it. */
    Symbol assumed_node; /* Where the catalog has it meanwhile, or empty. */
    Placement *placement;
    Preemption *preemption;

    History history;
    Duration quiet_until;
    PluginSet objectors; /* Those that the metrics count it under. */

    struct {
        Report seen, wanted;              /* The catalog has the nomination that is wanted. */
        bool is_owed;                     /* What is wanted has yet to be written. */
        bool is_forced;                   /* It must make a new version, even if it says nothing new. */
        int64_t written_over, refused_at; /* Versions of the pod. */
        Pending *call;
        GQueue *line; /* The owed, the resting, or NULL. */
        GList link;
    } status;

    Cohort *cohort;
    GList cohort_link;
} Waiter;

struct Scheduler {
    SchedulerOptions options;
    Client *client;
    Mirror *mirror;
    const Catalog *catalog;
    Engine *engine; /* From when it is synced. */
    Rng rng;
    Arena scratch; /* Until the next turn. */

    bool should_lead, is_stopping;
    const Election *election;
    Callback *on_stopped;
    void *stop_context;

    Timer *turn;
    Pace early_retries;
    Table waiters;
    size_t n_assumed;
    Backlog *backlog;
    size_t n_ahead; /* Writes that follow from decisions, and are not yet done with. */
    GQueue placements, reservations, preemptions;
    Timer *volume_review;
    Duration volume_review_at;
    struct {
        GQueue owed, resting; /* The second have failed, and rejoin the first after the pause. */
        size_t n_writing, n_failed;
        Timer *pause;
    } statuses;
    Advisor *advisor; /* NULL if it omits explanations. */
};

#define REASON_UNSCHEDULABLE "Unschedulable"
#define REASON_ERROR "SchedulerError"

/* scheduler.c */
bool scheduler_may_act(const Scheduler *scheduler);
void scheduler_soon(Scheduler *scheduler); /* Has it look for work. */

/* waiter.c. The first two follow the mirror; waiters_adjust takes arrived, and returns the view to hold. */
const Pod *waiters_adjust(Scheduler *scheduler, const Pod *arrived, const Value *document);
void waiters_forget(Scheduler *scheduler, const Pod *gone);
void waiters_clear(Scheduler *scheduler);
Waiter *waiters_find(const Scheduler *scheduler, const Pod *pod);
const Pod *waiter_view(const Waiter *waiter);    /* With what is assumed. The caller owns the reference. */
void waiter_assume(Waiter *waiter, Symbol node); /* Changes no catalog: see the next. */
void waiter_publish(const Waiter *waiter);       /* Not from within the mirror's callbacks. */

/* attempt.c. attempt_run returns false if the pod is no nearer to a node. */
bool attempt_run(Waiter *waiter);
void attempt_report_error(Waiter *waiter, const char *message);

/* placement.c. placement_review is for each new version of the pod, and placement_orphan for its last, or NULL. */
void placement_begin(Waiter *waiter, const Decision *decision);
void placement_review(Placement *placement);
void placement_orphan(Placement *placement, const Pod *last);
void placements_lose_node(Scheduler *scheduler, Symbol node);
bool placements_are_calling(const Scheduler *scheduler);
void placements_clear(Scheduler *scheduler);

/* volumes.c. on_done is called once, on a later turn, unless the reservation is abandoned first. failure is NULL when
 * all the claims are bound. */
typedef void VolumesHandler(void *context, const char *failure);
Reservation *volumes_reserve(Waiter *waiter, VolumeChoices choices, VolumesHandler *on_done, void *context);
void volumes_abandon(Reservation *reservation);
void volumes_observe(Scheduler *scheduler, Kind kind);
void volumes_review(void *context);
void volumes_clear(Scheduler *scheduler);

/* preemption.c */
void preemption_begin(Waiter *waiter, const Decision *decision, Help needs);
void preemption_orphan(Preemption *preemption);
void preemptions_observe(Scheduler *scheduler, const Pod *leaving);
void preemptions_review(Scheduler *scheduler);
bool preemptions_are_calling(const Scheduler *scheduler);
void preemptions_clear(Scheduler *scheduler);

/* condition.c */
void condition_see(Waiter *waiter, const Value *document);
void condition_want(Waiter *waiter, const char *reason, const char *message);
void condition_nominate(Waiter *waiter, Symbol node);
void condition_write_now(Waiter *waiter); /* Ahead of the others. */
void condition_withdraw(Waiter *waiter);  /* What is not yet sent is not. */
void condition_clear(Waiter *waiter);
void conditions_write(Scheduler *scheduler);
void conditions_resume(void *context);

/* advisor.c. advisor_run returns when it next has work, or INSTANT_NEVER. */
Advisor *advisor_new(Scheduler *scheduler);
void advisor_free(Advisor *advisor); /* Accepts NULL. */
void advisor_note_misfit(Waiter *waiter);
void advisor_forget(Waiter *waiter);
Duration advisor_run(Advisor *advisor);
