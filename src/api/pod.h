/* A pod: its metadata, a shared spec, and the little status that scheduling and the controllers read. */
#pragma once
#include "api/pod_spec.h"

#define ANNOTATION_MIRROR "kubernetes.io/config.mirror"

#define FINALIZER_JOB_TRACKING "batch.kubernetes.io/job-tracking"

enum { PRIORITY_LEAST_CRITICAL = 2000000000 };

typedef enum { PHASE_PENDING, PHASE_RUNNING, PHASE_SUCCEEDED, PHASE_FAILED, PHASE_UNKNOWN } Phase;

typedef struct {
    Object meta;
    const PodSpec *spec;
    Symbol node; /* Empty until it is bound. */
    Symbol nominated_node;
    Symbol last_applied; /* kubectl apply's annotation, or NULL. */
    Instant started;
    Instant ready_since;
    int32_t deletion_cost;
    int32_t restarts; /* Of the container that has most. */
    Phase phase;
    bool is_disruption_target;
    bool ready;
    bool unready;    /* Its node says that it is not Ready. With neither, nothing has said. */
    bool preempted;  /* It has the condition DisruptionTarget, from the scheduler. */
    bool lingers;    /* In a plan: its removal is on record, but its node is lost and cannot confirm it. */
    bool is_mirror;  /* It stands for a static pod, which its node runs by itself. */
    bool is_tracked; /* It has FINALIZER_JOB_TRACKING. Known only with its details. */
} Pod;

const char *pod_phase_name(Phase phase);

static inline bool pod_is_finished(const Pod *pod)
{
    return pod->phase == PHASE_SUCCEEDED || pod->phase == PHASE_FAILED;
}

/* Its node takes it under any pressure, and never evicts it. */
static inline bool pod_is_critical(const Pod *pod)
{
    return pod->is_mirror || pod->spec->priority >= PRIORITY_LEAST_CRITICAL;
}

/* Neither finished nor terminating. */
static inline bool pod_is_active(const Pod *pod)
{
    return !pod_is_finished(pod) && !pod->meta.deleted;
}

/* Kubernetes stops charging for a pod that is still Terminating after its grace period. */
static inline bool pod_uses_quota(const Pod *pod)
{
    return !pod_is_finished(pod) && !pod->lingers;
}

static inline const Pod *pod_ref(const Pod *pod)
{
    return (const Pod *)object_ref(&pod->meta);
}

static inline void pod_unref(const Pod *pod)
{
    object_unref((const Object *)pod);
}

/* As object_new, with a spec in place of the document's. Takes that reference. */
Pod *pod_new(const Value *document, const PodSpec *spec);

/* The next version of a pod, to change until it is shared. Set its symbols with symbol_assign. */
Pod *pod_copy(const Pod *pod);

/* For the controllers of a live cluster, which read more than the view holds. Keeps the status of the
 * document that a pod was made from, and a little of its metadata and spec. pod must not be shared yet. */
void pod_keep_details(const Pod *pod, const Value *document);

/* That document, as a tree to read or change; NULL if none was kept. */
static inline Value *pod_details(Arena *arena, const Pod *pod)
{
    return packed_open(arena, pod->meta.document);
}

/* The name of the claim behind one of its volumes. */
const char *pod_claim_name(Arena *arena, const Pod *pod, const ClaimUse *use);

/* For object.c and replica.c. */
void pod_read(Object *object, const Value *document);
void pod_retain(Pod *copy); /* What a bitwise copy points at beyond its metadata. */
void pod_release(Pod *pod);
Value *pod_document(Arena *arena, const Pod *pod);
