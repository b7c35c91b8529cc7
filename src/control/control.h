/* The controllers of kube-controller-manager, as pure functions over a catalog: they read no clock and do no I/O.
 *
 * The caller tells of each change, asks for the next batch of actions, carries it out and reports back. That may take
 * any time, may fail, and may reach the catalog late: a key rests until all that it asked for has been seen. */
#pragma once
#include "api/catalog.h"
#include "control/action.h"
#include "control/timings.h"

typedef struct Control Control;
typedef struct Agenda Agenda;

/* Marks all that catalog holds now. catalog must outlive the controllers. */
Control *control_new(const Catalog *catalog);
void control_free(Control *control); /* Accepts NULL. */

/* For a live cluster: these also write status, emit events and prune history. Each pod in catalog has its details. */
Control *control_new_live(const Catalog *catalog, const Timings *timings, Instant now);

/* Whether a live catalog must hold a kind. Sets *field_selector, to NULL when it must hold all of it. */
bool control_follows(Kind kind, const char **field_selector);

/* Call before control_observe on a live cluster, where changes come between the calls of control_next. */
void control_set_time(Control *control, Instant now);

/* Call after each change to the catalog. before is NULL for a new object, after for a removed one. */
void control_observe(Control *control, const Object *before, const Object *after);

/* Has key reconciled although nothing changed. */
void control_mark(Control *control, Key key);

/* Budgets cost a pass over their pods and start nothing, so they wait in a lane of their own. */
typedef enum { LANE_MAIN, LANE_BUDGETS, LANE_COUNT } Lane;

/* Reconciles the keys that are due until one asks for something. NULL when none does, and on a live cluster also when
 * many have not, so that the caller keeps its slices short. The batch lives in arena. */
const Batch *control_next(Control *control, Lane lane, Instant now, Arena *arena);

/* When control_next will next have work, if nothing changes: INSTANT_NEVER, or a time that may have passed. */
Instant control_wake_time(const Control *control, Lane lane);

/* Call for each object that an action creates, changes or deletes; name is that object's. Calling before the request is
 * sent also catches an effect that comes and goes before the answer. Retract it then if it has none. */
void control_report(Control *control, const Batch *batch, const Action *action, const char *name);
void control_retract(Control *control, const Batch *batch, const Action *action, const char *name);

/* Whether the batch's workload has since been changed or deleted, so that its other pods are better left alone. */
bool control_has_moved_on(const Control *control, const Batch *batch);

/* Call once for each batch, last. message is the API server's, or NULL. */
void control_end(Control *control, const Batch *batch, BatchEnd end, const char *message, Instant now);

/* Why the API server refused the last batch of key, or NULL. */
const char *control_refusal(const Control *control, Key key);

/* The pods that one ReplicaSet, StatefulSet or the like controls, whether or not the catalog has that workload. */
typedef struct {
    int64_t active, ready, pending, terminating;
    int64_t wanted;  /* The nodes that should run a DaemonSet's pod, or -1 if that is not at hand. */
    bool is_rolling; /* A StatefulSet or a DaemonSet has pods yet to update. */
} PodCounts;

/* Passes over nothing. Call when the controllers are idle. */
PodCounts control_count_pods(const Control *control, Key key);

/* For a trial, when no batch is out: save, change the catalog, change it back, and restore, which takes the agenda.
 * All else that the controllers remember follows from the catalog. */
Agenda *control_save(const Control *control);
void control_restore(Control *control, Agenda *saved);
void control_discard(Agenda *saved); /* In place of restoring it. Accepts NULL. */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Control, control_free)
