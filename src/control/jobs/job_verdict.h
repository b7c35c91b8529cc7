/* Whether a live Job has succeeded or failed, and why. */
#pragma once
#include "control/jobs/job_ledger.h"

typedef struct {
    Course course;
    const char *reason, *message;
} JobVerdict;

/* One that is in the status stands. Wakes the key when activeDeadlineSeconds runs out. */
JobVerdict job_verdict(const JobLedger *ledger);

/* Puts into the draft FailureTarget or SuccessCriteriaMet, and once all pods have stopped and are counted, Failed or
 * Complete. Returns whether it came to that. */
bool job_pronounce(const JobLedger *ledger, JobVerdict verdict);
