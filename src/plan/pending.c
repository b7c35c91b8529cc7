#include "plan/pending.h"

static const char *likeness(Arena *arena, const PodOutcome *outcome)
{
    const Object *meta = &outcome->pod->meta;
    if (*meta->owner.name)
        return arena_printf(arena, "%s/%s/%s %s", meta->namespace, meta->owner.kind_name, meta->owner.name,
                            outcome->message);
    return arena_printf(arena, "%s %p %p %s", meta->namespace, (const void *)meta->labels,
                        (const void *)outcome->pod->spec, outcome->message);
}

static GHashTable *workloads_by_pending_pod(const Outcome *outcome)
{
    GHashTable *workloads = g_hash_table_new(NULL, NULL);
    SPAN_EACH (workload, outcome->workloads) {
        SPAN_EACH (pod, workload->pods) {
            if (!*(*pod)->node)
                g_hash_table_insert(workloads, (void *)*pod, workload);
        }
    }
    return workloads;
}

PendingGroups pending_groups(const Outcome *outcome, Arena *arena)
{
    PendingGroups groups = {0};
    if (outcome->pending == 0)
        return groups;
    g_auto(Arena) keys = {0};
    g_autoptr(GHashTable) workloads = workloads_by_pending_pod(outcome);
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal); /* From 1. */
    SPAN_EACH (pod, outcome->pods) {
        if (*pod->pod->node)
            continue;
        const char *key = likeness(&keys, pod);
        size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(numbers, key));
        if (number == 0) {
            const WorkloadOutcome *workload = g_hash_table_lookup(workloads, pod->pod);
            span_append(arena, groups, (PendingGroup){{0}, workload, pod->message, pod->decision});
            number = groups.n;
            g_hash_table_insert(numbers, (void *)key, GSIZE_TO_POINTER(number));
        }
        span_append(arena, groups.items[number - 1].pods, pod->pod);
    }
    return groups;
}
