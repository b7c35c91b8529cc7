#include "control/jobs/job_pods.h"

#include "api/names.h"
#include "control/documents.h"

#define COMPLETION_INDEX "batch.kubernetes.io/job-completion-index"
#define INDEX_VARIABLE "JOB_COMPLETION_INDEX"

enum { FIRST_BACKOFF_SECONDS = 10, LONGEST_BACKOFF_SECONDS = 600 };

int64_t job_pod_index(const Workload *job, const Pod *pod)
{
    Symbol label = labels_find(pod->meta.labels, COMPLETION_INDEX);
    int64_t index = label && g_ascii_isdigit(*label) ? g_ascii_strtoll(label, NULL, 10) : -1;
    return index < job->job.completions ? index : -1;
}

Value *job_index_variant(Arena *arena, const Workload *job, int64_t index)
{
    Value *patch = value_new(arena, VALUE_MAP);
    const char *name = job->meta.name, *text = arena_printf(arena, "%" G_GINT64_FORMAT, index);
    int room = LONGEST_NAME_PREFIX - (int)strlen(text) - 2; /* The name is cut, and never the index. */
    document_label(arena, patch, COMPLETION_INDEX, text);
    document_annotate(arena, patch, COMPLETION_INDEX, text);
    value_set_text(arena, value_get(patch, "metadata"), "generateName",
                   arena_printf(arena, "%.*s-%s-", room, name, text));
    value_set_text(arena, document_map(arena, patch, "spec"), "hostname", arena_printf(arena, "%s-%s", name, text));
    return patch;
}

static void tell_index(Arena *arena, const Value *containers)
{
    VALUE_EACH (container, containers) {
        if (value_find(value_get(container, "env"), "name", INDEX_VARIABLE))
            continue;
        Value *variable = document_append_map(arena, container, "env");
        value_set_text(arena, variable, "name", INDEX_VARIABLE);
        value_set_text(arena, document_map(arena, variable, "valueFrom.fieldRef"), "fieldPath",
                       "metadata.labels['" COMPLETION_INDEX "']");
    }
}

static void track(Arena *arena, Value *pod)
{
    Value *finalizers = value_ensure(arena, value_get(pod, "metadata"), "finalizers", VALUE_LIST);
    VALUE_EACH (finalizer, finalizers) {
        if (value_text_is(finalizer, FINALIZER_JOB_TRACKING))
            return;
    }
    value_append(finalizers, value_new_text(arena, FINALIZER_JOB_TRACKING));
}

void job_create_pods(Pass *pass, const Workload *job, size_t count, const Value *variants)
{
    if (count == 0)
        return;
    Arena *arena = pass->arena;
    Value *pod = document_from_template(arena, KIND_POD, template_of(arena, &job->meta), NULL, &job->meta);
    if (pass_is_live(pass))
        track(arena, pod);
    if (pass_is_live(pass) && job->job.is_indexed) {
        tell_index(arena, value_at(pod, "spec.initContainers"));
        tell_index(arena, value_at(pod, "spec.containers"));
    }
    pass_create(pass, KIND_POD, pod, count)->variants = variants;
    pass_tell_of_pods(pass, job);
}

int64_t job_pods_wanted(const Workload *job, int64_t succeeded, int64_t active)
{
    if (job->paused)
        return 0;
    if (job->job.completions < 0)
        return succeeded > 0 ? active : job->replicas;
    return CLAMP(job->job.completions - succeeded, 0, job->replicas);
}

bool job_has_enough(const Workload *job, int64_t succeeded)
{
    return succeeded >= (job->job.completions < 0 ? 1 : job->job.completions);
}

Instant job_backoff_end(Instant latest, int64_t failures)
{
    return instant_after(latest, MIN(FIRST_BACKOFF_SECONDS << CLAMP(failures - 1, 0, 6), LONGEST_BACKOFF_SECONDS));
}
