#include "engine/preempt.h"

#include "api/policy.h"
#include "engine/search.h"

/* What preempting on one node costs: less is better, in this order. */
typedef enum {
    HARM_BUDGETS_BROKEN,
    HARM_TOP_PRIORITY,
    HARM_PRIORITY_SUM,
    HARM_VICTIMS,
    HARM_TOP_AGE, /* Of the oldest victim of the top priority. */
    HARM_COUNT,
} HarmKind;

typedef struct {
    int64_t by[HARM_COUNT]; /* No victims: preemption does not help there. */
} Harm;

/* For replicas whose filters look no further than the node, only the nodes that changed need another trial. */
typedef struct {
    CacheEntry entry;
    Harm *harms; /* By slot. */
    uint64_t revision, budget_revision;
} PreemptionMemo;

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

static Harm harm_on(Cycle *cycle, const Host *host, Arena *scratch)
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

static int compare_harm(const Harm *a, const Harm *b)
{
    for (HarmKind kind = 0; kind < HARM_COUNT; kind++) {
        if (a->by[kind] != b->by[kind])
            return a->by[kind] < b->by[kind] ? -1 : 1;
    }
    return 0;
}

/* A memo whose revision is 0 holds nothing. */
static PreemptionMemo *memo_for(Cycle *cycle)
{
    Cluster *cluster = cycle->cluster;
    CacheKey key = CACHE_KEY((uintptr_t)cycle->spec);
    PreemptionMemo *memo = cache_find(&cluster->preemption_memos, key);
    if (!memo) {
        memo = cache_add(&cluster->preemption_memos, key, sizeof *memo);
        arena_defer(&memo->entry.arena, (GDestroyNotify)pod_spec_unref, pod_spec_ref(cycle->spec));
        memo->harms = arena_take(&memo->entry.arena, cluster->width * sizeof(Harm));
    }
    if (memo->budget_revision != cluster->budget_revision)
        memo->revision = 0;
    memo->budget_revision = cluster->budget_revision;
    return memo;
}

Bitset preempt_best_nodes(Cycle *cycle)
{
    const Cluster *cluster = cycle->cluster;
    Bitset best = bitset_new(cycle->arena, cluster->width);
    if (cycle->refusal.reason || cluster->lowest_priority >= cycle->spec->priority)
        return best;

    PreemptionMemo *memo = memo_for(cycle);
    /* A nominated pod alone does not count itself among the nominees. */
    bool is_shareable = cycle->widest_basis <= BASIS_HOST && !*cycle->pod->nominated_node;
    uint64_t known_until = is_shareable ? memo->revision : 0;
    memo->revision = is_shareable ? cluster->revision : 0;

    g_auto(Arena) scratch = {0};
    const Harm *least = NULL;
    Bitset allowed = search_allowed(cycle);
    BITSET_EACH (slot, allowed) {
        Harm *harm = &memo->harms[slot];
        if (cluster->hosts[slot].changed_at > known_until)
            *harm = harm_on(cycle, &cluster->hosts[slot], &scratch);
        int order = harm->by[HARM_VICTIMS] == 0 ? 1 : least ? compare_harm(harm, least) : -1;
        if (order < 0) {
            least = harm;
            bitset_clear(best);
        }
        if (order <= 0)
            bitset_put(best, slot, true);
    }
    return best;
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

void preempt_add_reason(Cycle *cycle, const Host *host, bool is_hopeless, Histogram *reasons)
{
    static const char not_helpful[] = "Preemption is not helpful for scheduling";
    static const char no_victims[] = "No preemption victims found for incoming pod";
    g_auto(Arena) scratch = {0};
    if (is_hopeless)
        histogram_add(reasons, not_helpful, NULL, 1, cycle->arena);
    else if (!try_host(cycle, host, &scratch).had_candidates)
        histogram_add(reasons, no_victims, NULL, 1, cycle->arena);
    else
        histogram_add_findings(reasons, cycle);
}
