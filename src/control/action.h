/* What a controller asks of the API server. */
#pragma once
#include "control/key.h"

typedef enum {
    VERB_CREATE,
    VERB_DELETE,
    VERB_PATCH, /* A merge patch, which fails if the object is no longer the version in target. */
    VERB_PATCH_STATUS,
    VERB_SET_OWNER,   /* Replaces or removes the controller reference, and leaves the others. */
    VERB_SET_UNREADY, /* Makes a pod's Ready condition False, and leaves the others. */
    /* The rest are for a live cluster only. */
    VERB_DROP_FINALIZER, /* The one that detail names, whatever else has changed. */
    VERB_CONFIRM_GONE,   /* Fails unless the server says that it lacks target, or has another uid by its name. */
    VERB_CONFIRM_UNUSED, /* Fails if the server has a pod that uses a claim among document's keys, unknown so far. */
    VERB_EVENT,          /* Only what on_success says. */
} Verb;

/* Why a pod is removed. */
typedef enum {
    /* Someone asked for these... */
    CAUSE_SCALE_DOWN,
    CAUSE_ROLLOUT,
    CAUSE_CLEANUP,
    CAUSE_DELETION,
    CAUSE_OWNER_DELETED,
    CAUSE_TERMINATING,
    /* ...and nobody for the rest. */
    CAUSE_JOB_FAILED,
    CAUSE_DRAIN,
    CAUSE_PREEMPTION,
    CAUSE_TAINT_EVICTION,
    CAUSE_NODE_ADMISSION,
    CAUSE_MISSING_NODE,
} Cause;

static inline bool cause_is_voluntary(Cause cause)
{
    return cause <= CAUSE_TERMINATING;
}

typedef enum { PROPAGATE_BACKGROUND, PROPAGATE_FOREGROUND, PROPAGATE_ORPHAN } Propagation;

/* An event. In its note, {name} stands for the object acted on and {error} for the API server's message. */
typedef struct {
    const Object *about; /* NULL for no event. */
    const char *source, *reason, *note;
    bool is_warning;
} Tidings;

const char *tidings_note(Arena *arena, const Tidings *tidings, const char *name, const char *error);

typedef struct {
    Verb verb;
    Kind kind;
    const Object *target;  /* For all but VERB_CREATE. */
    const Value *document; /* The new object or the patch. */

    size_t count; /* How many to create. */
    /* NULL, or a list of count merge patches: one for each new pod. They differ only in what admission ignores. */
    const Value *variants;

    const Object *owner; /* NULL to release target. */
    Cause cause;
    const char *detail; /* Of a deletion. With VERB_SET_OWNER, a finalizer to add, or NULL. */
    bool is_forced;     /* The deletion does not wait for the pod's node. */

    /* The rest are for a live cluster only. */
    bool is_strategic;     /* The patch merges lists by their keys. */
    bool is_unconditional; /* The patch is for target, whatever its version. */
    bool is_exact;         /* The deletion is for this version of target only. */
    Propagation propagation;
    Tidings on_success, on_failure; /* For each object. A conflict is no failure. */
} Action;

/* The result of one reconcile. Carry its actions out in order, and stop at the first that fails. Neighbours with the
 * same verb and kind, and different targets, may go at once. */
typedef struct {
    Key key;
    SPAN(Action) actions;
    const Object *origin; /* On a live cluster, what key named then; or NULL. */
} Batch;

typedef enum {
    BATCH_DONE,
    BATCH_REFUSED, /* By admission or quota: it is tried again when those change, and live as one that failed. */
    BATCH_FAILED,  /* For a passing reason: it is tried again after a delay that doubles. */
} BatchEnd;
