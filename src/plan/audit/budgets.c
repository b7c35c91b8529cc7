#include "api/policy.h"
#include "api/workload.h"
#include "plan/audit/mistakes.h"
#include "plan/outcome_parts.h"

static const char *portion_text(Arena *arena, Portion portion)
{
    return arena_printf(arena, "%d%s", portion.value, portion.is_percent ? "%" : "");
}

/* How many pods the budget covers once all are up: a StatefulSet that waits for one has not made the rest yet. */
static int64_t count_at_best(const Catalog *catalog, Pods pods)
{
    g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
    int64_t count = 0;
    SPAN_EACH (pod, pods) {
        Key key = key_of_owner(&(*pod)->meta);
        const Workload *set =
            key.kind == KIND_STATEFUL_SET ? catalog_get(catalog, key.kind, key.namespace, key.name) : NULL;
        count += pod_is_active(*pod);
        if (set && g_hash_table_add(counted, (Workload *)set))
            count += MAX(set->replicas - (int64_t)catalog_owned_by(catalog, KIND_POD, &set->meta)->n, 0);
    }
    return count;
}

/* NULL for a budget that allows an eviction while all its pods are healthy. */
static const char *why_it_never_allows(Arena *arena, const Catalog *catalog, const Budget *budget, Pods pods)
{
    Portion least = budget->min_available, most = budget->max_unavailable;
    if (most.given && most.value == 0)
        return arena_printf(arena, "maxUnavailable is %s", portion_text(arena, most));
    if (least.is_percent && least.value >= 100)
        return "minAvailable is 100%";
    int64_t count = count_at_best(catalog, pods);
    if (count == 0)
        return NULL;
    if (!least.given && !most.given)
        return "it sets neither minAvailable nor maxUnavailable";
    if (budget->expected_pods == 0 && (most.given || least.is_percent))
        return arena_printf(arena, "%s needs a number of replicas, which bare pods, Jobs and DaemonSets do not have",
                            most.given ? "maxUnavailable" : "a percentage");
    if (!least.given || budget->desired_healthy < count)
        return NULL;
    const char *rounding =
        least.is_percent ? arena_printf(arena, ", which rounds up to %d", budget->desired_healthy) : "";
    return arena_printf(arena, "minAvailable is %s%s, and it covers %" G_GINT64_FORMAT " pod%s",
                        portion_text(arena, least), rounding, count, count == 1 ? "" : "s");
}

/* first_budgets maps each pod seen so far to the first budget that covers it. */
static void check_overlap(const Catalog *catalog, Ledger *ledger, const Budget *budget, const Pod *pod,
                          GHashTable *first_budgets, Arena *arena)
{
    const Budget *first = g_hash_table_lookup(first_budgets, pod);
    if (!first)
        g_hash_table_insert(first_budgets, (Pod *)pod, (Budget *)budget);
    else if (pod_is_active(pod) && !survey_belongs_to_node(pod))
        ledger_add(ledger, RULE_BUDGET_OVERLAP, survey_subject_of(arena, catalog, pod), "", SEVERITY_ERROR,
                   arena_printf(arena, "budgets %s and %s both cover its pods", first->meta.name, budget->meta.name),
                   "the API server refuses to evict a pod that has more than one budget");
}

void budgets_check(const Catalog *catalog, Ledger *ledger)
{
    g_auto(Arena) arena = {0}, scratch = {0};
    g_autoptr(GHashTable) first_budgets = g_hash_table_new(NULL, NULL);
    Objects budgets = survey_by_name(catalog, KIND_BUDGET, &arena);
    SPAN_EACH (object, budgets) {
        const Budget *budget = (const Budget *)*object;
        const Object *meta = &budget->meta;
        Pods pods = catalog_pods_selected(catalog, meta->namespace, &budget->selector, &scratch);
        const char *cause = why_it_never_allows(&scratch, catalog, budget, pods);
        if (cause)
            ledger_add(ledger, RULE_BUDGET_NEVER_ALLOWS,
                       ledger_subject(&scratch, meta->namespace, kind_name(meta->kind), meta->name), "", SEVERITY_ERROR,
                       "it allows no eviction even while all its pods are healthy", cause);
        SPAN_EACH (pod, pods)
            check_overlap(catalog, ledger, budget, *pod, first_budgets, &scratch);
        arena_reset(&scratch);
    }
}
