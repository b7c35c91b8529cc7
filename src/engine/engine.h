/* Decides where a pod goes, as kube-scheduler 1.34.3 does when it scores every node.
 * The engine follows a catalog and changes nothing in it. It reads no clock and does no I/O. */
#pragma once
#include "api/catalog.h"
#include "api/storage.h"
#include "base/rng.h"
#include "engine/config.h"

typedef struct Engine Engine;

/* Indexes what catalog holds now. catalog and config must outlive the engine. */
Engine *engine_new(const Catalog *catalog, const SchedulerConfig *config);
void engine_free(Engine *engine); /* Accepts NULL. */

/* Call after each change to the catalog. before is NULL for a new object, after for a removed one. */
void engine_observe(Engine *engine, const Object *before, const Object *after);

typedef enum {
    DECISION_PLACE,
    DECISION_PREEMPT, /* It fits on node once victims are gone. */
    DECISION_NO_FIT,
    DECISION_GATED,
    DECISION_NOT_MODELLED, /* It names another scheduler, has resource claims or depends on an extender. */
} DecisionKind;

/* A claim that waited for its first consumer, and what it gets on the chosen node. */
typedef struct {
    const Claim *claim;
    const Volume *volume; /* NULL when one is to be provisioned. */
} VolumeChoice;

typedef SPAN(VolumeChoice) VolumeChoices;

/* It borrows the catalog's objects: take references before changing the catalog. */
typedef struct {
    DecisionKind kind;
    const Node *node;
    VolumeChoices volumes;
    Pods victims;          /* Most important first. */
    Pods displaced;        /* With DECISION_PREEMPT: pods of lower priority that lose their nomination to node. */
    bool keeps_nomination; /* With DECISION_NO_FIT: its victims are still on their way out. */
} Decision;

/* pod is unbound, and need not be in the catalog. rng breaks ties. */
Decision engine_decide(Engine *engine, const Pod *pod, Rng *rng, Arena *arena);

typedef struct {
    const char *message; /* kube-scheduler's, or berth's note on what it does not model. NULL for a pod that fits. */
    PluginSet objectors; /* Those that were the first to turn it away from some node. */
    bool is_error;       /* To kube-scheduler it is no verdict on the pod, but a failure of its own. */
} Rejection;

/* Why a pod cannot be placed. Replicas share the work. */
Rejection engine_rejection(Engine *engine, const Pod *pod, Arena *arena);

static inline const char *engine_message(Engine *engine, const Pod *pod, Arena *arena)
{
    return engine_rejection(engine, pod, arena).message;
}

/* The requests of the unfinished pods on a node. */
int64_t engine_requested(const Engine *engine, const Node *node, Symbol resource);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Engine, engine_free)
