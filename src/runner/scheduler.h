/* Schedules the pods of a live cluster. */
#pragma once
#include "client/client.h"
#include "client/election.h"
#include "client/events.h"
#include "engine/config.h"

typedef struct Scheduler Scheduler;

typedef struct {
    const SchedulerConfig *config; /* It has no extenders. */
    Recorder *recorder;
    Metrics *metrics;        /* Or NULL. */
    bool shares_pod_watch;   /* Follow finished pods too, as the client's other users do. */
    bool omits_explanations; /* A Pending pod gets kube-scheduler's event, and no other. */
    Callback *on_synced;     /* May be NULL. */
    void *context;
} SchedulerOptions;

/* Follows the cluster at once, and changes nothing in it until scheduler_lead. All that it is given must outlive it. */
Scheduler *scheduler_new(Client *client, const SchedulerOptions *options);
void scheduler_free(Scheduler *scheduler); /* Accepts NULL. Cancels its calls. */

/* Schedules from when it is synced. With an election it must be synced already, and decides nothing unless that is
 * leading. */
void scheduler_lead(Scheduler *scheduler, const Election *election);

/* Decides no more, and calls on_done once the calls under way have ended. */
void scheduler_stop(Scheduler *scheduler, Callback *on_done, void *context);
