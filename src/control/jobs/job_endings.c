#include "control/jobs/job_endings.h"

#include "api/condition.h"
#include "control/documents.h"
#include "control/jobs/job_pods.h"

#define ANNOTATION_FAILURES "batch.kubernetes.io/job-index-failure-count"
#define ANNOTATION_IGNORED_FAILURES "batch.kubernetes.io/job-index-ignored-failure-count"

static const char *const status_lists[] = {"containerStatuses", "initContainerStatuses"};

bool job_pod_has_ended(const Workload *job, const Pod *pod)
{
    return pod_is_finished(pod) || (pod->meta.deleted && !job->job.awaits_termination);
}

/* INSTANT_UNSET while any container has not ended. */
static Instant last_exit(const Value *status)
{
    Instant last = INSTANT_UNSET;
    for (size_t i = 0; i < G_N_ELEMENTS(status_lists); i++) {
        VALUE_EACH (container, value_get(status, status_lists[i])) {
            Instant finished = value_instant(value_at(container, "state.terminated.finishedAt"));
            if (!finished)
                return INSTANT_UNSET;
            last = MAX(last, finished);
        }
    }
    return last;
}

static Instant end_time(const Pod *pod, const Value *details)
{
    Instant exited = last_exit(value_get(details, "status"));
    if (exited)
        return exited;
    if (pod->meta.deleted)
        return pod->meta.deleted -
               CLAMP(value_int(value_at(details, "metadata.deletionGracePeriodSeconds"), 0), 0, INT32_MAX) *
                   INSTANT_SECOND;
    const Value *ready = condition_of(details, "Ready");
    Instant unready_since = pod->unready ? value_instant(value_get(ready, "lastTransitionTime")) : INSTANT_UNSET;
    return unready_since ? unready_since : pod->meta.created;
}

static bool matches_exit(const Value *wanted, const Value *container)
{
    const Value *name = value_get(wanted, "containerName");
    int64_t code = value_int(value_at(container, "state.terminated.exitCode"), 0);
    if (code == 0 || (name && !value_equal(name, value_get(container, "name"))))
        return false;
    bool is_listed = false;
    VALUE_EACH (listed, value_get(wanted, "values"))
        is_listed = is_listed || value_int(listed, 0) == code;
    return is_listed == value_text_is(value_get(wanted, "operator"), "In");
}

/* What about the pod matches rule, or NULL. */
static const char *match(Arena *arena, const Value *rule, const Pod *pod, const Value *status)
{
    const Value *exits = value_get(rule, "onExitCodes");
    for (size_t i = 0; exits && i < G_N_ELEMENTS(status_lists); i++) {
        VALUE_EACH (container, value_get(status, status_lists[i])) {
            if (matches_exit(exits, container))
                return arena_printf(arena, "Container %s for pod %s failed with exit code %" G_GINT64_FORMAT,
                                    value_text_at(container, "name"), object_key(arena, &pod->meta),
                                    value_int(value_at(container, "state.terminated.exitCode"), 0));
        }
    }
    VALUE_EACH (pattern, value_get(rule, "onPodConditions")) {
        const char *type = value_text_at(pattern, "type");
        const Value *condition = condition_find(status, type);
        if (condition && value_text_is(value_get(condition, "status"), value_text_at(pattern, "status")))
            return arena_printf(arena, "Pod %s has condition %s", object_key(arena, &pod->meta), type);
    }
    return NULL;
}

static void apply_policy(Arena *arena, Ending *ending, const Value *policy, const Value *status)
{
    static const char *const actions[] = {"Count", "Ignore", "FailIndex", "FailJob"};
    int position = 0;
    VALUE_EACH (rule, value_get(policy, "rules")) {
        const char *matched = match(arena, rule, ending->pod, status);
        for (Ruling ruling = 0; matched && ruling < G_N_ELEMENTS(actions); ruling++) {
            if (value_text_is(value_get(rule, "action"), actions[ruling])) {
                ending->ruling = ruling;
                ending->ground =
                    arena_printf(arena, "%s matching %s rule at index %d", matched, actions[ruling], position);
                return;
            }
        }
        position++;
    }
}

static int64_t read_count(const Value *details, const char *annotation)
{
    const char *text = value_text(value_get(value_at(details, "metadata.annotations"), annotation));
    int64_t count;
    return g_ascii_string_to_signed(text, 10, 0, INT32_MAX, &count, NULL) ? count : 0;
}

Ending job_ending(Arena *arena, const Workload *job, const Value *policy, const Pod *pod)
{
    const Value *details = pod_details(arena, pod);
    Ending ending = {
        pod,
        job_pod_index(job, pod),
        pod->phase == PHASE_SUCCEEDED,
        end_time(pod, details),
        .failures = read_count(details, ANNOTATION_FAILURES),
        .ignored_failures = read_count(details, ANNOTATION_IGNORED_FAILURES),
    };
    if (!ending.has_succeeded)
        apply_policy(arena, &ending, policy, value_get(details, "status"));
    return ending;
}

void job_pass_on_failures(Arena *arena, Value *pod, const Ending *predecessor)
{
    bool is_ignored = predecessor && predecessor->ruling == RULING_IGNORE;
    document_annotate_number(arena, pod, ANNOTATION_FAILURES, predecessor ? predecessor->failures + !is_ignored : 0);
    if (predecessor && predecessor->ignored_failures + is_ignored > 0)
        document_annotate_number(arena, pod, ANNOTATION_IGNORED_FAILURES, predecessor->ignored_failures + is_ignored);
}

int64_t job_pod_restarts(Arena *arena, const Pod *pod)
{
    const Value *status = value_get(pod_details(arena, pod), "status");
    int64_t restarts = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(status_lists); i++) {
        VALUE_EACH (container, value_get(status, status_lists[i]))
            restarts += value_int(value_get(container, "restartCount"), 0);
    }
    return restarts;
}

void job_streak_add(Memory *streak, const Ending *ending)
{
    if (!ending->has_succeeded) {
        streak->failed += streak->failed < INT32_MAX;
        streak->since = MAX(streak->since, ending->at);
    } else if (ending->at >= streak->since) {
        streak->failed = 0;
        streak->since = INSTANT_UNSET;
    }
}
