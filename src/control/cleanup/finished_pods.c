/* Deletes the oldest of too many finished pods, those that were evicted first. For a live cluster only. */
#include "control/controller.h"

/* Stands for all the pods that have finished. */
#define FINISHED_PODS ((Key){KIND_POD, SYMBOL_EMPTY, SYMBOL_EMPTY, DUTY_EXPIRY})

typedef struct {
    const Pod *pod;
    bool was_evicted;
} Finished;

static int compare_finished(const void *a, const void *b)
{
    const Finished *x = a, *y = b;
    return x->was_evicted != y->was_evicted ? y->was_evicted - x->was_evicted
                                            : object_compare_age(&x->pod->meta, &y->pod->meta);
}

static bool counts_as_finished(const Pod *pod)
{
    return pod && pod_is_finished(pod) && !pod->meta.deleted;
}

static size_t count_excess(const Control *control)
{
    int64_t most = control->timings.terminated_pod_gc_threshold;
    return most > 0 && control->finished_pods > (size_t)most ? control->finished_pods - (size_t)most : 0;
}

static void trim_finished(Pass *pass, G_GNUC_UNUSED const Object *none)
{
    if (!key_equal(pass->batch.key, FINISHED_PODS) || count_excess(pass->control) == 0 || !pass_has_rested(pass))
        return;
    SPAN(Finished) all;
    span_reserve(pass->arena, all, pass->control->finished_pods);
    g_auto(Arena) scratch = {0};
    CATALOG_EACH (Pod, pod, catalog_all(pass->catalog, KIND_POD)) {
        if (counts_as_finished(pod))
            *span_next(all) =
                (Finished){pod, value_text_is(value_at(pod_details(&scratch, pod), "status.reason"), "Evicted")};
        arena_reset(&scratch);
    }
    qsort(all.items, all.n, sizeof(Finished), compare_finished);
    for (size_t i = 0; i < count_excess(pass->control); i++)
        pass_delete(pass, &all.items[i].pod->meta, CAUSE_CLEANUP, "")->is_forced = true;
    pass->memory->since = pass->now + timings_pod_gc_period(&pass->control->timings);
}

static void count_finished(Control *control, const Object *before, const Object *after)
{
    int step = counts_as_finished((const Pod *)after) - counts_as_finished((const Pod *)before);
    control->finished_pods += step;
    if (step > 0 && count_excess(control) > 0)
        agenda_mark(control->agenda, FINISHED_PODS);
}

const Controller finished_pod_controller = {KIND_POD, trim_finished, count_finished, WATCH(KIND_POD), DUTY_EXPIRY};
