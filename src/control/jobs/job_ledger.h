/* Counts each pod of a live Job exactly once, though pods are deleted and controllers restart, by the protocol that
 * kube-controller-manager follows. A pod is made with a finalizer. When it ends it is listed in the status as
 * uncounted; then it loses the finalizer; and only when that has been seen does it move from the list to the count. */
#pragma once
#include "control/draft.h"
#include "control/jobs/indexes.h"
#include "control/jobs/job_endings.h"

typedef SPAN(Ending) Endings;

typedef struct {
    Draft draft;
    const Workload *job;
    const Value *spec;
    int64_t limit_per_index; /* Or -1. */

    Pods pods, active;
    int64_t ready, terminating, tracked;
    Endings fresh; /* The tracked pods that have ended and are not listed yet, by index. */
    Pods to_release;
    Memory streak;

    /* With those listed and those fresh. */
    int64_t succeeded, failed;
    Indexes completed_indexes, failed_indexes;
} JobLedger;

JobLedger job_ledger_open(Pass *pass, const Workload *job);

/* With backoffLimitPerIndex, the failed pod that the next of its index takes its counts from; or NULL. */
const Ending *job_ledger_predecessor(const JobLedger *ledger, int64_t index);

typedef enum { COURSE_RUNNING, COURSE_SUCCEEDING, COURSE_FAILING } Course;

/* Enters the fresh endings and the counts in the draft. A Job that is ending lets go of its other pods too. */
void job_ledger_enter(JobLedger *ledger, Course course);

/* Takes the finalizer off the pods that the draft accounts for. Call after writing it. */
void job_ledger_release(const JobLedger *ledger);
