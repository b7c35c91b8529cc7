/* One pod's life on its node, by the kubelet's rules: what to start, probe, stop and start again.
 * It does no I/O and reads no clock: it takes the pod and the runtime's news, and gives orders and events. */
#pragma once
#include "agent/runtime.h"
#include "api/pod.h"

typedef struct Life Life;

/* The wait before a container that failed is tried again. It doubles from first to longest. */
typedef struct {
    Duration first, longest;
} Backoff;

/* An event about the pod. */
typedef struct {
    const char *container; /* Its field path, or NULL. */
    const char *reason, *note;
    bool is_warning;
} Notice;

typedef SPAN(Order) Orders;

/* What one call is told, and what it adds. */
typedef struct {
    Arena *arena;
    Instant now;
    Orders orders;
    SPAN(Notice) notices;
    Instant wake; /* Set by life_decide: when to call it again if nothing happens before. May be INSTANT_NEVER. */
} Turn;

/* Carries on from what the pod's status says. Borrows backoff. */
Life *life_new(const Value *pod, const Backoff *backoff, Instant now);
void life_free(Life *life);

/* For a real runtime: nothing is decided, and the status is not to be trusted, until NEWS_RECOUNT. */
void life_await_recount(Life *life);

/* It is not yet admitted, or awaits a recount. */
bool life_is_undecided(const Life *life);

/* Takes the pod's next version. False if that no longer fits this life, because someone else has ended the pod. */
bool life_update(Life *life, const Value *pod);

const Pod *life_pod(const Life *life);
const Recipe *life_recipe(const Life *life);

/* A new pod waits for one of these two. */
bool life_awaits_admission(const Life *life);
void life_admit(Life *life, Instant now);
void life_refuse(Life *life, const char *reason, const char *message, Turn *turn);

typedef struct {
    const char *message;
    Duration longest_grace;
    bool is_disruption; /* The node is to blame, not the pod, which gets a DisruptionTarget condition. */
} NodeEviction;

void life_evict(Life *life, const NodeEviction *eviction, Turn *turn);

/* Adds notices only. Orders come from life_decide, which is due after any of the calls above and this one. */
void life_hear(Life *life, const News *news, Turn *turn);
void life_decide(Life *life, Turn *turn);

/* It is being stopped, or is over. */
bool life_is_ending(const Life *life);

/* Nothing of it runs, or ever will. */
bool life_is_over(const Life *life);

/* It is over and its user has deleted it, so the node must delete it for good. */
bool life_awaits_removal(const Life *life);
