/* Turns the objects of the input into a catalog, as applying them to an API server would.
 * Their order matters only between versions of one object: a pod may come before its PriorityClass. */
#pragma once
#include "api/catalog.h"
#include "doc/fault.h"
#include "doc/likeness.h"
#include "registry/quota.h"

typedef struct Intake Intake;

/* A cluster that is there already, to apply manifests to. No object may have a uid. */
typedef struct {
    Catalog *catalog;
    QuotaLedger *ledger; /* May be NULL. */
    Instant now;
    void (*put)(void *context, const Object *object); /* Stores it in both. */
    void *context;
} IntakeHost;

typedef struct {
    const char *namespace; /* For objects that name none. */
    /* The pod that the caller asks about, or NULL. If it states `namespace` itself, that was given to pick it out: then
     * a file with Nodes, which describes a cluster and is no manifest to apply, keeps its objects in default. */
    const char *asked_pod;
    uint64_t seed;
    /* If set, gets each accepted object of every kind as it would be stored, in the order of the input. */
    void (*on_stored)(void *context, const Value *object);
    void *context;
    bool
        keeps_manifests; /* As kubectl apply does, in an annotation, so that a later one can tell what it leaves out. */
    const IntakeHost *host;   /* NULL to start from nothing. */
    const Likeness *likeness; /* If set, it tells of each object while that is added. */
} IntakeOptions;

Intake *intake_new(const IntakeOptions *options, Faults *faults);
void intake_free(Intake *intake); /* Accepts NULL. */

/* An ObjectSink, whose context is the Intake. faults->file names the object's file. False once a limit is passed. */
bool intake_add(void *intake, Value *object, Arena *arena);

/* For a LookalikeSink beside that. Takes only what cannot have a fault yet. */
bool intake_add_lookalike(void *intake, const Lookalike *object, Arena *arena);

/* Admits what was added. The caller owns the catalog, which lacks whatever had an error. NULL with a host. */
Catalog *intake_finish(Intake *intake);

/* The present, as far as the input tells: just after the latest time in it. */
Instant intake_now(const Intake *intake);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Intake, intake_free)
