#include "control/jobs/job_verdict.h"

#include "api/condition.h"
#include "control/jobs/job_pods.h"

static const struct {
    const char *interim, *final;
} conditions[] = {
    [COURSE_SUCCEEDING] = {"SuccessCriteriaMet", "Complete"},
    [COURSE_FAILING] = {"FailureTarget", "Failed"},
};

static const JobVerdict none = {COURSE_RUNNING};

static JobVerdict by_record(const JobLedger *ledger)
{
    for (Course course = COURSE_SUCCEEDING; course <= COURSE_FAILING; course++) {
        const Value *condition = draft_condition(&ledger->draft, conditions[course].interim);
        if (condition_is_true(condition))
            return (JobVerdict){course, value_text_at(condition, "reason"), value_text_at(condition, "message")};
    }
    return none;
}

static JobVerdict by_failure_policy(const JobLedger *ledger)
{
    SPAN_EACH (ending, ledger->fresh) {
        if (ending->ruling == RULING_FAIL_JOB)
            return (JobVerdict){COURSE_FAILING, "PodFailurePolicy", ending->ground};
    }
    return none;
}

/* Where containers are restarted in place, no pod fails, and the restarts count instead. */
static bool has_restarted_too_often(const JobLedger *ledger)
{
    if (!value_text_is(value_at(ledger->spec, "template.spec.restartPolicy"), "OnFailure"))
        return false;
    g_auto(Arena) scratch = {0};
    int64_t restarts = 0;
    SPAN_EACH (pod, ledger->pods) {
        restarts += (*pod)->phase <= PHASE_RUNNING ? job_pod_restarts(&scratch, *pod) : 0;
        arena_reset(&scratch);
    }
    return restarts >= MAX(ledger->job->job.backoff_limit, 1);
}

static JobVerdict by_backoff_limit(const JobLedger *ledger)
{
    if (ledger->failed <= ledger->job->job.backoff_limit && !has_restarted_too_often(ledger))
        return none;
    return (JobVerdict){COURSE_FAILING, "BackoffLimitExceeded", "Job has reached the specified backoff limit"};
}

static JobVerdict by_deadline(const JobLedger *ledger)
{
    const Value *seconds = value_get(ledger->spec, "activeDeadlineSeconds");
    Instant started = value_instant(value_get(ledger->draft.status, "startTime"));
    if (!seconds || ledger->job->paused ||
        !pass_has_reached(ledger->draft.pass, instant_after(started, value_int(seconds, 0))))
        return none;
    return (JobVerdict){COURSE_FAILING, "DeadlineExceeded", "Job was active longer than specified deadline"};
}

static JobVerdict by_failed_indexes(const JobLedger *ledger)
{
    int64_t failed = indexes_count(ledger->failed_indexes);
    if (failed > value_int(value_get(ledger->spec, "maxFailedIndexes"), INT64_MAX))
        return (JobVerdict){COURSE_FAILING, "MaxFailedIndexesExceeded",
                            "Job has exceeded the specified maximal number of failed indexes"};
    if (failed > 0 && failed + ledger->succeeded >= ledger->job->job.completions)
        return (JobVerdict){COURSE_FAILING, "FailedIndexes", "Job has failed indexes"};
    return none;
}

static bool meets(const JobLedger *ledger, const Value *rule)
{
    const Value *named = value_get(rule, "succeededIndexes"), *count = value_get(rule, "succeededCount");
    if (!named)
        return count && ledger->succeeded >= value_int(count, 0);
    Indexes wanted = {0};
    indexes_read(ledger->draft.pass->arena, &wanted, value_text(named));
    indexes_settle(&wanted, ledger->job->job.completions);
    return wanted.n > 0 &&
           indexes_count_common(wanted, ledger->completed_indexes) >= value_int(count, indexes_count(wanted));
}

static JobVerdict by_success_policy(const JobLedger *ledger)
{
    int position = 0;
    VALUE_EACH (rule, value_at(ledger->spec, "successPolicy.rules")) {
        if (meets(ledger, rule))
            return (JobVerdict){COURSE_SUCCEEDING, "SuccessPolicy",
                                arena_printf(ledger->draft.pass->arena, "Matched rules at index %d", position)};
        position++;
    }
    return none;
}

static JobVerdict by_completions(const JobLedger *ledger)
{
    if (!job_has_enough(ledger->job, ledger->succeeded) || ledger->active.n > 0)
        return none;
    return (JobVerdict){COURSE_SUCCEEDING, "CompletionsReached", "Reached expected number of succeeded pods"};
}

JobVerdict job_verdict(const JobLedger *ledger)
{
    static JobVerdict (*const judges[])(const JobLedger *) = {
        by_record,         by_failure_policy, by_backoff_limit, by_deadline,
        by_failed_indexes, by_success_policy, by_completions,
    };
    JobVerdict verdict = none;
    for (size_t i = 0; i < G_N_ELEMENTS(judges) && verdict.course == COURSE_RUNNING; i++)
        verdict = judges[i](ledger);
    return verdict;
}

static void declare(const JobLedger *ledger, const char *type, JobVerdict verdict)
{
    if (!draft_condition_is_true(&ledger->draft, type))
        draft_set_condition(&ledger->draft, (Condition){type, "True", verdict.reason, verdict.message},
                            "lastProbeTime");
}

bool job_pronounce(const JobLedger *ledger, JobVerdict verdict)
{
    if (verdict.course == COURSE_RUNNING)
        return false;
    declare(ledger, conditions[verdict.course].interim, verdict);
    if (ledger->active.n > 0 || ledger->terminating + ledger->tracked > 0)
        return false;
    declare(ledger, conditions[verdict.course].final, verdict);
    const Draft *draft = &ledger->draft;
    Instant started = value_instant(value_get(draft->status, "startTime")); /* By a clock that may be ahead. */
    if (verdict.course == COURSE_SUCCEEDING)
        draft_set_text(draft, "completionTime", instant_format(draft->pass->arena, MAX(draft->pass->now, started)));
    return true;
}
