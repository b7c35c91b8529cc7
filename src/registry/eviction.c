#include "registry/eviction.h"

static const char *name_all(Objects budgets, Arena *arena)
{
    g_autoptr(GString) names = g_string_new(NULL);
    SPAN_EACH (budget, budgets)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", (*budget)->name);
    return arena_printf(
        arena, "it has more than one PodDisruptionBudget (%s), which the eviction subresource does not support",
        names->str);
}

/* A pod that is not Ready adds nothing to its budget, and so may go while the budget is met without it. */
static bool is_spare(const Budget *budget, const Pod *pod)
{
    return !pod->ready && (budget->always_evicts_unhealthy ||
                           (budget->desired_healthy > 0 && budget->current_healthy >= budget->desired_healthy));
}

static const char *why_refused(const Budget *budget, Arena *arena)
{
    if (budget->expected_pods == 0)
        return arena_printf(arena,
                            "the disruption budget %s allows no eviction, as it cannot tell how many pods to expect",
                            budget->meta.name);
    return arena_printf(arena, "the disruption budget %s needs %d healthy %s and has %d, so none may go",
                        budget->meta.name, budget->desired_healthy, budget->desired_healthy == 1 ? "pod" : "pods",
                        budget->current_healthy);
}

Eviction eviction_judge(const Catalog *catalog, const Pod *pod, Arena *arena)
{
    if (!pod_is_active(pod) || pod->phase == PHASE_PENDING)
        return (Eviction){EVICTION_FREE};
    Objects budgets = catalog_selecting(catalog, KIND_BUDGET, pod->meta.namespace, pod->meta.labels, arena);
    const Budget *budget = budgets.n > 0 ? (const Budget *)budgets.items[0] : NULL;
    if (budgets.n > 1)
        return (Eviction){EVICTION_AMBIGUOUS, budget, name_all(budgets, arena)};
    if (!budget || is_spare(budget, pod))
        return (Eviction){EVICTION_FREE, budget};
    if (budget->disruptions_allowed > 0)
        return (Eviction){EVICTION_CHARGED, budget};
    return (Eviction){EVICTION_REFUSED, budget, why_refused(budget, arena)};
}
