/* What the files of the world share.
 *
 *   world.c        stores each change, tells all who follow the catalog, and journals it
 *   settle.c       gives the nodes, the controllers, the scheduler and the clock their turns
 *   requests.c     the API server: carries out the controllers' actions
 *   scheduling.c   the scheduler: acts on the engine's decisions
 *   nodes.c        the kubelets
 *   provisioner.c  the storage drivers
 *   departure.c    takes pods away, and stands in for owners that the input lacks
 *   history.c      rebuilds the ReplicaSets and revisions that a dump leaves out */
#pragma once
#include "api/workload.h"
#include "control/control.h"
#include "engine/queue.h"
#include "plan/outcome.h"
#include "plan/precedents.h"
#include "plan/watchdog.h"
#include "registry/quota.h"
#include "registry/registry.h"

/* On a template that was rebuilt from the view of a pod, and on the pods made from it. */
#define ANNOTATION_REBUILT_FROM "berth/rebuilt-from"

typedef struct {
    const Pod *pod;
    Cause cause;
    Symbol detail;
    int64_t after_seconds;
    bool has_stand_in; /* berth itself made a pod in its place. */
    bool had_owner;    /* Its workload was in the catalog. */
} Departure;

/* An assumption that the run had to make. */
typedef struct {
    Key subject;
    Symbol message;
} Remark;

/* One entry of the journal. Either may be NULL. */
typedef struct {
    const Object *before, *after;
} Change;

/* How long the journal and each part of the record were at some moment. */
typedef struct {
    size_t changes, placed, departures, remarks, blockages;
    const Watchdog *watchdog;
} Position;

struct World {
    const SchedulerConfig *config;
    bool scheduler_only;
    Catalog *catalog;
    Engine *engine;      /* From the first change or question on: see nodes_start_early. */
    uint64_t last_given; /* The serial of the last object of the input. */

    /* From the first world_settle on. With scheduler_only, just the queue. */
    Queue *queue;
    QuotaLedger *quota;
    Control *control;

    Instant now;
    Instant began; /* When the latest settling did. */
    Rng rng;
    bool is_too_large;
    bool never_preempts;  /* For a trial that must cost no other pod its place. */
    GPtrArray *for_nodes; /* Pods to start or let go, and nodes that are back. */
    Watchdog *watchdog;   /* Of the latest settling. */

    /* The record, which only grows. */
    GPtrArray *placed;
    GArray *departures, *remarks, *blockages;

    Precedents precedents;
    GArray *journal, *marks;
    Arena scratch; /* For one turn. */
};

/* world.c */
bool world_is_untouched(const World *world); /* Nothing has followed, changed or marked it yet. */
void world_start(World *world);
void world_store(World *world, const Object *object);              /* world_put, taking the caller's reference. */
void world_remark(World *world, Key subject, const char *message); /* Drops a repeat of a recent one. */
void world_block(World *world, Blockage blockage);
Position world_marked_position(const World *world); /* At the latest mark. */

/* settle.c. Runs one lane of the controllers until it is idle or the nodes have work. False if it did nothing. */
bool settle_controllers(World *world, Lane lane);

/* world_settle, for a step that is under way: its time goes on counting. */
void settle_further(World *world);

/* requests.c */
void requests_carry_out(World *world, const Batch *batch);
void requests_patch(World *world, const Object *object, const Value *patch);
Request requests_new(World *world, Faults *faults);

/* Stores a new pod like model, with a name and a uid of its own. name is a prefix unless is_exact.
 * Returns the reason when quota refuses it, or NULL. */
const char *requests_create_replica(World *world, const Pod *model, const char *name, bool is_exact);

/* scheduling.c. Decides on pods until one's fate gives the controllers urgent work. False when no pod waited. */
bool scheduling_run(World *world);

/* nodes.c. The first does what it can of the nodes' first turn while nothing follows the catalog yet, so that the pods
 * which a manifest puts on nodes are indexed once, as running, and not again for the change. */
void nodes_start_early(World *world);
bool nodes_have_work_on(const Pod *pod);
void nodes_observe(World *world, const Node *before, const Node *after); /* before may be NULL. */
bool nodes_run(World *world);                                            /* False when they had nothing to do. */
void nodes_bind(World *world, const Pod *pod, const Node *node);

/* provisioner.c. node is NULL for a claim that waits for no consumer. */
void provisioner_serve(World *world, const Claim *claim, const Node *node);

/* departure.c. The first removes the pod, or leaves it Terminating if its node is lost. The second removes it
 * regardless, as `kubectl delete --force` does. The third leaves it on its node, Failed. */
void departure_remove(World *world, const Pod *pod, Cause cause, const char *detail);
void departure_force(World *world, const Pod *pod, Cause cause, const char *detail);
void departure_fail(World *world, const Pod *pod, const char *detail);
