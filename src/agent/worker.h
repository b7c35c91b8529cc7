/* The inside of an agent: a worker for each pod joins its life to the runtime, the clock and the API server. */
#pragma once
#include "agent/agent.h"
#include "agent/life/fittings.h"
#include "agent/life/status.h"
#include "client/pace.h"
#include "registry/node_admission.h"

struct Agency {
    Client *client;
    Recorder *recorder;
    const Resource *pods;
    Backoff backoff;
    GHashTable *workers; /* By the symbol of their pod's uid. */
    GQueue reports;      /* The workers that have something to write, and wait for a turn. */
    GQueue errands;      /* The requests in flight. */
    Bucket routine;      /* For the events of pods that are well. */
    bool is_failing;
    Arena scratch; /* For one worker's step. */
};

struct Agent {
    Agency *agency;
    Runtime *runtime;
    Symbol name, ip;
    const Node *node;
    bool is_paused;
    NodeConditions pressures;
    GQueue workers;
    NodeLoad load; /* Of the admitted pods. Its node is NULL while it has to be added up again. */
    Arena load_arena;
};

/* What the API server has of a pod's status, and the write that is under way. */
typedef struct {
    StatusSummary stored;
    int64_t version; /* Of the pod that stored comes from. */
    /* A server may drop or change fields. What it made of the last write counts as that write. */
    uint64_t sent, echo;
    bool is_ahead_of_watch;
    struct Errand *errand;
    GList turn;       /* In the agency's queue while its data is set. */
    Instant due;      /* No write before this. */
    Instant repaired; /* When it last wrote the same status again. */
    Duration retry;
    bool has_removed;
} Report;

typedef struct {
    Agent *agent;
    GList link;
    Life *life;
    Sandbox *sandbox;
    Timer *timer;
    Turn *turn;           /* While it steps. */
    Pending *second_look; /* At the node, before the pod is refused. */
    Report report;
} Worker;

static inline bool agent_is_active(const Agent *agent)
{
    return agent->node && !agent->is_paused;
}

/* worker.c */
Worker *worker_new(Agent *agent, const Value *pod);
void worker_free(Worker *worker, bool is_pod_gone);
bool worker_update(Worker *worker, const Value *pod); /* False if it has to be replaced. */
void worker_wake(Worker *worker);
void worker_publish(const Worker *worker, const Turn *turn);

/* admission.c */
void admission_judge(Worker *worker);
Instant admission_judge_resize(Worker *worker, Turn *turn); /* Returns when to judge it again, or INSTANT_NEVER. */
void admission_forget_load(Agent *agent);

/* report.c */
void report_observe(Worker *worker, const Value *pod);
Instant report_consider(Worker *worker, Arena *arena); /* Returns when to consider it again, or INSTANT_NEVER. */
void report_forget(Worker *worker);
void report_cancel_all(Agency *agency);
