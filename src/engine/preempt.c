#include "engine/preempt.h"

#include "api/policy.h"
#include "engine/cycle.h"

typedef struct {
    Residents victims;
    size_t budgets_broken;
    bool had_candidates;
} Trial;

/* A pod that has not started counts as starting now. */
static Instant start_of(const Pod *pod)
{
    return pod->started ? pod->started : INSTANT_NEVER;
}

static int compare_importance(const void *a, const void *b)
{
    const Pod *x = (*(Resident *const *)a)->pod, *y = (*(Resident *const *)b)->pod;
    if (x->spec->priority != y->spec->priority)
        return x->spec->priority > y->spec->priority ? -1 : 1;
    if (start_of(x) != start_of(y))
        return start_of(x) < start_of(y) ? -1 : 1;
    return object_compare_age(&x->meta, &y->meta);
}

static void sort_by_importance(Residents residents)
{
    if (residents.n > 1)
        qsort(residents.items, residents.n, sizeof *residents.items, compare_importance);
}

typedef struct {
    const Budget *budget;
    int32_t left;
} Allowance;

typedef SPAN(Allowance) Allowances;

static int32_t *allowance_of(Allowances *allowances, const Budget *budget, Arena *arena)
{
    SPAN_EACH (allowance, *allowances) {
        if (allowance->budget == budget)
            return &allowance->left;
    }
    span_append(arena, *allowances, (Allowance){budget, budget->disruptions_allowed});
    return &allowances->items[allowances->n - 1].left;
}

/* Charges the pod to its budgets, and tells whether that overdraws one. */
static bool breaks_a_budget(const Catalog *catalog, const Pod *pod, Allowances *allowances, Arena *arena)
{
    if (catalog_all(catalog, KIND_BUDGET)->n == 0)
        return false;
    bool breaks = false;
    Objects budgets = catalog_selecting(catalog, KIND_BUDGET, pod->meta.namespace, pod->meta.labels, arena);
    SPAN_EACH (object, budgets) {
        const Budget *budget = (const Budget *)*object;
        /* Unlike eviction, preemption takes an empty selector to match nothing, and passes over a pod with no labels.
         */
        if (budget->selector.n > 0 && pod->meta.labels->n > 0 &&
            !symbols_contain(budget->disrupted_pods, pod->meta.name))
            breaks |= --*allowance_of(allowances, budget, arena) < 0;
    }
    return breaks;
}

static Residents take_off_lower(const Cycle *cycle, Site *site, Arena *arena)
{
    Residents lower;
    span_reserve(arena, lower, site->residents.n);
    site->residents.n = 0;
    SPAN_EACH (resident, site->host->residents) {
        if ((*resident)->pod->spec->priority >= cycle->spec->priority) {
            *span_next(site->residents) = *resident;
        } else {
            *span_next(lower) = *resident;
            *span_next(site->changes) = (Change){*resident, -1};
        }
    }
    return lower;
}

static bool has_lower(const Cycle *cycle, const Host *host)
{
    if (cycle->cluster->lowest_priority >= cycle->spec->priority)
        return false;
    SPAN_EACH (resident, host->residents) {
        if ((*resident)->pod->spec->priority < cycle->spec->priority)
            return true;
    }
    return false;
}

/* Puts the pod back if the newcomer still fits beside it. */
static bool spare(Cycle *cycle, Site *site, Resident *resident, Trial *trial)
{
    site_add(site, resident);
    if (cycle_judge(cycle, site) == VERDICT_FITS)
        return true;
    site_take_back(site);
    *span_next(trial->victims) = resident;
    return false;
}

/* Takes off every pod of lower priority, then spares as many as it can: first those that a budget protects.
 * With no victims, cycle->findings says what still fails. */
static Trial try_host(Cycle *cycle, const Host *host, Arena *arena)
{
    Trial trial = {.had_candidates = has_lower(cycle, host)};
    if (!trial.had_candidates)
        return trial;
    Site site = site_open(arena, host, 2 * host->residents.n);
    Residents lower = take_off_lower(cycle, &site, arena), unprotected;
    if (cycle_judge(cycle, &site) != VERDICT_FITS)
        return trial;

    sort_by_importance(lower);
    span_reserve(arena, trial.victims, lower.n);
    span_reserve(arena, unprotected, lower.n);
    Allowances allowances = {0};
    SPAN_EACH (resident, lower) {
        if (breaks_a_budget(cycle->cluster->catalog, (*resident)->pod, &allowances, arena))
            trial.budgets_broken += !spare(cycle, &site, *resident, &trial);
        else
            *span_next(unprotected) = *resident;
    }
    SPAN_EACH (resident, unprotected)
        spare(cycle, &site, *resident, &trial);
    if (trial.budgets_broken > 0)
        sort_by_importance(trial.victims);
    return trial;
}

Harm preempt_harm(Cycle *cycle, const Host *host, Arena *scratch)
{
    Harm harm = {0};
    if (!has_lower(cycle, host) || cycle_judge_host(cycle, host) != VERDICT_BLOCKED)
        return harm;
    arena_reset(scratch);
    Trial trial = try_host(cycle, host, scratch);
    if (trial.victims.n == 0)
        return harm;
    const Pod *top = trial.victims.items[0]->pod;
    harm.by[HARM_BUDGETS_BROKEN] = (int64_t)trial.budgets_broken;
    harm.by[HARM_TOP_PRIORITY] = top->spec->priority;
    harm.by[HARM_VICTIMS] = (int64_t)trial.victims.n;
    harm.by[HARM_TOP_AGE] = -start_of(top);
    /* Each counts from the lowest priority there is, so that more victims never sum to less. */
    SPAN_EACH (victim, trial.victims)
        harm.by[HARM_PRIORITY_SUM] += (int64_t)(*victim)->pod->spec->priority - INT32_MIN;
    return harm;
}

Pods preempt_victims(Cycle *cycle, const Host *host, Arena *arena)
{
    Pods victims = {0};
    Trial trial = try_host(cycle, host, cycle->arena);
    SPAN_EACH (victim, trial.victims)
        span_append(arena, victims, (*victim)->pod);
    return victims;
}

const char *preempt_obstacle(Cycle *cycle)
{
    if (cycle->spec->never_preempts)
        return "not eligible due to preemptionPolicy=Never.";
    const Host *host = cluster_host(cycle->cluster, cycle->pod->nominated_node);
    if (!host || cycle->refusal.reason || cycle_judge_host(cycle, host) == VERDICT_HOPELESS)
        return NULL;
    SPAN_EACH (resident, host->residents) {
        const Pod *pod = (*resident)->pod;
        if (pod->meta.deleted && pod->preempted && pod->spec->priority < cycle->spec->priority)
            return "not eligible due to a terminating pod on the nominated node.";
    }
    return NULL;
}

Histogram preempt_reasons(Cycle *cycle, Bitset blocked)
{
    const Cluster *cluster = cycle->cluster;
    Histogram reasons = {0};
    size_t n_blocked = bitset_count(blocked), n_tried = 0;
    g_auto(Arena) scratch = {0};
    if (cluster->lowest_priority < cycle->spec->priority) {
        BITSET_EACH (slot, blocked) {
            arena_reset(&scratch);
            if (!try_host(cycle, &cluster->hosts[slot], &scratch).had_candidates)
                continue;
            histogram_add_findings(&reasons, cycle, 1);
            n_tried++;
        }
    }
    histogram_add(&reasons, "No preemption victims found for incoming pod", NULL, n_blocked - n_tried, cycle->arena);
    histogram_add(&reasons, "Preemption is not helpful for scheduling", NULL, cluster->n_nodes - n_blocked,
                  cycle->arena);
    return reasons;
}
