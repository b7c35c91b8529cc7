/* An object that runs pods from a template: Deployment, ReplicaSet, ReplicationController, StatefulSet, DaemonSet, Job.
 */
#pragma once
#include "api/object.h"
#include "api/portion.h"
#include "api/selector.h"

#define ANNOTATION_TEMPLATE_GENERATION "deprecated.daemonset.template.generation"

#define LABEL_TEMPLATE_HASH "pod-template-hash"
#define LABEL_REVISION_HASH "controller-revision-hash"
#define ANNOTATION_REVISION "deployment.kubernetes.io/revision"
#define ANNOTATION_DESIRED_REPLICAS "deployment.kubernetes.io/desired-replicas"
#define ANNOTATION_MAX_REPLICAS "deployment.kubernetes.io/max-replicas"

typedef enum { UPDATE_ROLLING, UPDATE_RECREATE, UPDATE_ON_DELETE } UpdateStrategy;

typedef struct Workload {
    Object meta;
    Selector selector;
    const LabelSet *template_labels;
    uint64_t template_hash;
    int32_t replicas; /* A Job's parallelism. */
    int32_t min_ready_seconds;
    int32_t history_limit;
    UpdateStrategy strategy;
    Portion max_surge, max_unavailable;
    bool paused; /* For a Job, suspended. */

    /* The version in a dump that this one was applied over, or NULL. See workload_set_applied_over. */
    const struct Workload *applied_over;

    /* What a Deployment last wrote on its ReplicaSet; -1 where it wrote nothing. */
    struct {
        int64_t revision, desired_replicas, max_replicas;
    } deployed;

    /* A ReplicaSet's status. */
    struct {
        int64_t generation;
        int32_t replicas, ready, available;
        bool is_failing;
    } reported;

    int64_t template_generation; /* A DaemonSet's: the API server counts the changes to its template. Else -1. */

    struct {
        int32_t first_ordinal, partition;
        bool is_parallel;
        bool takes_claims_along, sheds_claims; /* They are deleted with it, and when it is scaled down. */
        Symbol current_revision, update_revision;
        Symbols claim_templates;
    } stateful;

    struct {
        int32_t completions; /* -1 when any one success ends it. */
        int32_t backoff_limit, succeeded, failed;
        bool is_indexed, is_finished, is_managed_elsewhere;
        bool ignores_disruptions, awaits_termination;
        Instant closed; /* When it became Complete or Failed. is_finished comes earlier, when that is decided. */
    } job;
} Workload;

/* A ControllerRevision: one version of the template of a StatefulSet or a DaemonSet. */
typedef struct {
    Object meta;
    uint64_t template_hash;
    int64_t number;
} Revision;

static inline bool kind_is_workload(Kind kind)
{
    return kind >= KIND_REPLICATION_CONTROLLER && kind <= KIND_JOB;
}

/* Equal for templates that mean the same: the order of members, empty ones and pod-template-hash do not count. */
uint64_t template_hash(const Value *template);

/* The spec.template of a workload or a revision, as a tree to read or change. */
Value *template_of(Arena *arena, const Object *holder);

/* A dump without ReplicaSets or ControllerRevisions tells what its pods were made from only through the workload as
 * it stood there. workload must not be shared yet. */
void workload_set_applied_over(const Workload *workload, const Workload *earlier);

void workload_read(Object *object, const Value *document);
void revision_read(Object *object, const Value *document);
