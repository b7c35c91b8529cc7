/* Proposals are tried cheapest first. One that falls short is extended from the state that it leaves, which finds the
 * obstacle behind an obstacle: the full node behind a gate, or the stuck rollout that a new template starts. */
#include "plan/fixes/remedy.h"
#include "plan/fixes/trial.h"
#include "plan/world_state.h"

enum { MOST_FIXES = 5, MOST_TRIALS = 48, MOST_TRIALS_OF_A_FAMILY = 10, MOST_ROUNDS = 4, MOST_NEW_NODES = 5000 };

/* Work is counted, not timed, so that the same input gives the same answer. A unit is about a microsecond. */
enum { WORK_OF_A_RUN = 2000000, WORK_OF_A_TRIAL = 300, WORK_OF_A_POD = 25, WORK_OF_A_NODE = 2, SHARES_OF_A_RUN = 8 };

/* What a fix's effects add to the cost of its changes. */
enum {
    COST_OF_RESTARTS = 5,
    COST_OF_AN_OUTAGE = 30,
    COST_OF_EVICTIONS = 15,
    COST_OF_LOSSES = 30,
    COST_OF_FALLING_SHORT = 40
};

typedef struct {
    const Proposal *proposal;
    uint32_t kinds, family;
    int cost;
    bool is_tried;
} Candidate;

typedef struct {
    Fix fix;
    uint32_t kinds, family;
    int cost;
} Finding;

typedef struct {
    World *world;
    Arena *arena;
    Subject subject;
    SubjectStanding before;
    SPAN(Candidate) candidates;
    SPAN(Finding) found; /* One for each family. */
    GHashTable *summaries;
    int64_t work;
} Search;

static int64_t count_of(const Search *search, Kind kind)
{
    return (int64_t)catalog_all(world_catalog(search->world), kind)->n;
}

static void enqueue(Search *search, const Proposal *proposal)
{
    if (proposal->clauses.n > 0 &&
        g_hash_table_add(search->summaries, (void *)proposal_summary(search->arena, proposal)))
        span_append(
            search->arena, search->candidates,
            (Candidate){proposal, proposal_kinds(proposal), proposal_family(proposal), proposal_cost(proposal)});
}

/* With family set, only what adds no other kind of change. */
static void extend(Search *search, const Proposal *base, const SubjectStanding *standing, uint32_t family)
{
    Scene scene = {search->world,    world_catalog(search->world), search->arena, &search->subject, standing,
                   standing->waiting};
    Proposals proposals = propose(&scene, base);
    search->work += WORK_OF_A_TRIAL + WORK_OF_A_NODE * count_of(search, KIND_NODE);
    SPAN_EACH (proposal, proposals) {
        (*proposal)->round++;
        if (!family || proposal_family(*proposal) == family)
            enqueue(search, *proposal);
    }
}

/* As many as it takes at the rate seen so far; twice as many if other pods took them all. */
static void add_more_nodes(Search *search, const Proposal *base, const Trial *trial)
{
    int64_t gained = trial->standing.placed - search->before.placed, count = 0;
    if (gained > 0)
        count = base->new_nodes + (standing_shortfall(&trial->standing) * base->new_nodes - 1) / gained + 1;
    else if (trial->fix.effects.also_placed.n > 0)
        count = 2 * base->new_nodes;
    if (count == 0 || count > MOST_NEW_NODES)
        return;
    Proposal *larger = proposal_copy(search->arena, base);
    remedy_set_new_nodes(search->arena, larger, count);
    larger->round++;
    enqueue(search, larger);
}

static int cost_of_effects(const Fix *fix)
{
    const FixEffects *effects = &fix->effects;
    bool is_outage = effects->lowest_ready == 0 && effects->ready_before > 0;
    return (effects->restarted ? COST_OF_RESTARTS : 0) + (is_outage ? COST_OF_AN_OUTAGE : 0) +
           (effects->evicted.n ? COST_OF_EVICTIONS : 0) +
           (effects->lost.n + effects->now_pending.n ? COST_OF_LOSSES : 0) +
           (fix->is_complete ? 0 : COST_OF_FALLING_SHORT);
}

static bool achieves_more(const Fix *a, const Fix *b)
{
    return !b->is_complete && (a->is_complete || a->placed > b->placed);
}

static void keep(Search *search, const Candidate *candidate, const Fix *fix)
{
    Finding finding = {*fix, candidate->kinds, candidate->family, candidate->cost + cost_of_effects(fix)};
    SPAN_EACH (rival, search->found) {
        if (rival->family != finding.family)
            continue;
        if (achieves_more(fix, &rival->fix) || (!achieves_more(&rival->fix, fix) && finding.cost < rival->cost))
            *rival = finding;
        return;
    }
    span_append(search->arena, search->found, finding);
}

static void try_candidate(Search *search, Candidate candidate)
{
    const Proposal *proposal = candidate.proposal;
    const CatalogList *waiting = catalog_on_node(world_catalog(search->world), KIND_POD, SYMBOL_EMPTY);
    search->work += WORK_OF_A_TRIAL + count_of(search, KIND_NODE) + WORK_OF_A_POD * (int64_t)waiting->n;
    world_mark(search->world);
    Trial trial = trial_run(search->world, &search->subject, &search->before, proposal, search->arena);
    search->work += WORK_OF_A_POD * ((int64_t)trial.pods_touched + proposal->new_nodes);
    if (trial.helps)
        keep(search, &candidate, &trial.fix);
    if (trial.has_run && !trial.fix.is_complete && proposal->round < MOST_ROUNDS) {
        if (proposal->new_nodes > 0)
            add_more_nodes(search, proposal, &trial);
        extend(search, proposal, &trial.standing, trial.helps ? candidate.family : 0);
    }
    world_undo(search->world);
}

/* Whether a finding does without some of these kinds of change, and needs no other. */
static bool is_simpler(const Finding *finding, uint32_t kinds, uint32_t family)
{
    return finding->family != family && (finding->family & ~kinds) == 0;
}

static bool is_worth_trying(const Search *search, const Candidate *candidate)
{
    size_t cheaper = 0, tried = 0;
    SPAN_EACH (finding, search->found) {
        bool is_cheaper = finding->cost <= candidate->cost;
        if (is_simpler(finding, candidate->kinds, candidate->family) ||
            (finding->family == candidate->family && finding->fix.is_complete && is_cheaper))
            return false;
        cheaper += is_cheaper && finding->family != candidate->family;
    }
    SPAN_EACH (other, search->candidates)
        tried += other->is_tried && other->family == candidate->family;
    return cheaper < MOST_FIXES && tried < MOST_TRIALS_OF_A_FAMILY;
}

static Candidate *next_candidate(Search *search)
{
    Candidate *next = NULL;
    SPAN_EACH (candidate, search->candidates) {
        if (!candidate->is_tried && (!next || candidate->cost < next->cost) && is_worth_trying(search, candidate))
            next = candidate;
    }
    return next;
}

static int compare_findings(const void *a, const void *b)
{
    const Finding *x = a, *y = b;
    return x->cost != y->cost ? x->cost - y->cost : strcmp(x->fix.summary, y->fix.summary);
}

static bool is_needlessly_large(const Search *search, const Finding *finding)
{
    SPAN_EACH (other, search->found) {
        if (is_simpler(other, finding->kinds, finding->family) && !achieves_more(&finding->fix, &other->fix))
            return true;
    }
    return false;
}

/* Stops soon after spending allowance, or twice that while it has found nothing, and takes what it spent from *budget.
 */
static Advice advise(World *world, Subject subject, int64_t allowance, int64_t *budget, Arena *arena)
{
    Advice advice = {.was_sought = true, .is_cut_short = *budget <= 0};
    if (advice.is_cut_short)
        return advice;
    g_autoptr(GHashTable) summaries = g_hash_table_new(g_str_hash, g_str_equal);
    Search search = {world, arena, subject, subject_standing(&subject, world, arena), .summaries = summaries};
    extend(&search, &(Proposal){0}, &search.before, 0);
    for (Candidate *next; (next = next_candidate(&search)); advice.trials++) {
        bool is_spent = search.work > (search.found.n ? allowance : 2 * allowance) && advice.trials >= MOST_FIXES;
        advice.is_cut_short = is_spent || advice.trials == MOST_TRIALS;
        if (advice.is_cut_short)
            break;
        next->is_tried = true;
        try_candidate(&search, *next);
    }
    *budget -= search.work;
    if (search.found.n > 1)
        qsort(search.found.items, search.found.n, sizeof(Finding), compare_findings);
    SPAN_EACH (finding, search.found) {
        if (advice.fixes.n < MOST_FIXES && !is_needlessly_large(&search, finding))
            span_append(arena, advice.fixes, finding->fix);
    }
    return advice;
}

static bool is_stuck(World *world, const Pod *pod)
{
    if (*pod->node || !pod_is_active(pod))
        return false;
    g_auto(Arena) arena = {0};
    DecisionKind kind = engine_decide(world_engine(world), pod, &(Rng){0}, &arena).kind;
    return kind == DECISION_NO_FIT || kind == DECISION_GATED;
}

static Subject with_pods(Subject subject, const Catalog *catalog, Pods pods)
{
    subject.pod = pods.items[0];
    subject.workload = subject_workload_of(catalog, subject.pod);
    subject.peers = subject.workload ? (Pods){0} : pods;
    return subject;
}

/* The pod was judged on the input as given, but a fix has to work once all else that is under way has happened. */
static Advice advise_given(World *world, const Pod *given, Subject subject, int64_t budget, Arena *arena)
{
    const Catalog *catalog = world_catalog(world);
    subject.last_given = world->last_given;
    world_mark(world);
    world_settle(world);
    subject.last_settled = catalog_last_serial(catalog);
    const Pod *pod = catalog_get(catalog, KIND_POD, given->meta.namespace, given->meta.name);
    Advice advice = {.resolves = pod && *pod->node, .vanishes = !pod};
    if (pod && !advice.resolves)
        advice = advise(world, with_pods(subject, catalog, (Pods){&pod, 1}), budget, &budget, arena);
    world_undo(world);
    return advice;
}

Advice fixes_search_discreetly(World *world, const Pod *pod, int64_t work, Arena *arena)
{
    return is_stuck(world, pod) ? advise_given(world, pod, (Subject){.is_discreet = true}, work, arena) : (Advice){0};
}

Counsel fixes_search(World *world, const Question *question, Arena *arena)
{
    Advice *of_groups = arena_new(arena, Advice, question->groups.n);
    Advice *of_workloads = arena_new(arena, Advice, question->workloads.n);
    const Catalog *catalog = world_catalog(world);
    if (question->kind == QUESTION_GIVEN_POD) {
        const Pod *pod = question->groups.items[0].pods.items[0];
        if (is_stuck(world, pod))
            *of_groups = advise_given(world, pod, (Subject){0}, WORK_OF_A_RUN, arena);
        return (Counsel){of_groups, of_workloads};
    }
    Subject subject = {.last_given = world->last_given, .last_settled = catalog_last_serial(catalog)};
    int64_t budget = WORK_OF_A_RUN, allowance = budget / (int64_t)CLAMP(question->groups.n, 1, SHARES_OF_A_RUN);
    for (size_t i = 0; i < question->workloads.n; i++) {
        const WorkloadOutcome *outcome = &question->workloads.items[i];
        if (!outcome->cannot_create)
            continue;
        subject.workload = catalog_find(catalog, kind_named(outcome->kind), outcome->namespace, outcome->name);
        of_workloads[i] = advise(world, subject, allowance, &budget, arena);
    }
    for (size_t i = 0; i < question->groups.n; i++) {
        Pods pods = question->groups.items[i].pods;
        if (is_stuck(world, pods.items[0]))
            of_groups[i] = advise(world, with_pods(subject, catalog, pods), allowance, &budget, arena);
    }
    return (Counsel){of_groups, of_workloads};
}
