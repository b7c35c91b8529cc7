/* The controllers against a mock API server, whose changes may reach their catalog late. It has no scheduler and no
 * admission. Objects are YAML with just a kind, a name and what matters; all are in one namespace. */
#pragma once
#include "api/workload.h"
#include "control/control.h"
#include "support/test.h"

/* The selector and the template of a workload's spec. */
#define PODS_OF(image) \
    "selector: {matchLabels: {app: a}}, " \
    "template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: " image "}]}}"

typedef struct {
    Catalog *server, *cache;
    Control *control;
    Instant now;
    bool lags;     /* Changes then wait for rig_deliver. */
    GQueue events; /* Those that wait. */
    bool is_live;
    Timings timings;
    GString *told; /* A line for each event: "Warning FailedCreate web: the note". */
    GString *log;  /* Of the pods created and deleted: "+a-0 -a-1 ". */
    int made, version, version_before_batch;
    Arena arena;
} Rig;

Rig *rig_new(void);
/* Its server also keeps versions, generations and whole pods, and honours finalizers. */
Rig *rig_new_live(Timings timings);
void rig_free(Rig *rig);

/* Creates an object, or merges into the one of that kind and name. */
void rig_apply(Rig *rig, const char *format, ...) G_GNUC_PRINTF(2, 3);
void rig_remove(Rig *rig, Kind kind, const char *name);

/* Hands the oldest waiting change to the controllers. False when there is none. */
bool rig_deliver(Rig *rig);

const Batch *rig_next(Rig *rig);

/* Carries out up to most objects' worth of a batch, and fails the rest. */
void rig_carry_out(Rig *rig, const Batch *batch, size_t most);

/* Carries out batches until there is none. Returns the log since the last call. */
const char *rig_run(Rig *rig);

/* Lets time pass, and runs at each moment at which a controller wakes. Returns the log. */
const char *rig_wait(Rig *rig, int seconds);

/* Other controllers take over a live rig: they list the cluster afresh, and remember nothing. */
void rig_restart(Rig *rig);

/* The events since the last call. */
const char *rig_told(Rig *rig);

/* An object as the server has it, or NULL. A pod is whole only in a live rig. */
Value *rig_document(Rig *rig, Kind kind, const char *name);

/* Makes every unready pod Ready, on the node that it is held to or else on n1. False when there is none. */
bool rig_start_pods(Rig *rig);

/* Runs and starts pods in turn until neither has work. Returns the log. */
const char *rig_settle(Rig *rig);

const void *rig_get(const Rig *rig, Kind kind, const char *name);
size_t rig_count_pods(const Rig *rig, const char *image); /* NULL for any. */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, rig_free)
