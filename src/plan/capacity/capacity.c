#include "plan/capacity/capacity.h"

#include "plan/capacity/growth.h"
#include "plan/capacity/obstacles.h"
#include "plan/capacity/subject.h"
#include "plan/limits.h"

static int compare_nodes_of(const void *a, const void *b)
{
    return strverscmp((*(const Pod *const *)a)->node, (*(const Pod *const *)b)->node);
}

static int compare_berthings(const void *a, const void *b)
{
    const Berthing *x = a, *y = b;
    return x->replicas != y->replicas ? (x->replicas > y->replicas ? -1 : 1) : strverscmp(x->node, y->node);
}

static void add_nodes(Capacity *capacity, const Growth *growth, Arena *arena)
{
    g_auto(Arena) scratch = {0};
    Pods pods = growth_running(growth, &scratch);
    if (pods.n == 0)
        return;
    qsort(pods.items, pods.n, sizeof(void *), compare_nodes_of);
    for (size_t start = 0, end = 0; start < pods.n; start = end) {
        Symbol node = pods.items[start]->node;
        while (end < pods.n && pods.items[end]->node == node)
            end++;
        span_append(arena, capacity->nodes, (Berthing){arena_strdup(arena, node), (int64_t)(end - start)});
    }
    qsort(capacity->nodes.items, capacity->nodes.n, sizeof(Berthing), compare_berthings);
}

static void set_limit(Capacity *capacity, LimitKind limit, const char *message, Arena *arena)
{
    capacity->limit = limit;
    capacity->message = arena_strdup(arena, message);
}

static void blame_admission(Capacity *capacity, const char *refusal, Arena *arena)
{
    bool is_quota = strstr(refusal, "exceeded quota: ") || strstr(refusal, "failed quota: ");
    set_limit(capacity, is_quota ? LIMIT_QUOTA : LIMIT_ADMISSION, refusal, arena);
}

/* Returns whether preemption would make room. */
static bool blame_nodes(Capacity *capacity, World *world, const Pod *pod, Arena *arena)
{
    g_auto(Arena) scratch = {0};
    Rng rng = world->rng;
    Explanation explanation = engine_explain(world_engine(world), pod, &rng, &scratch);
    DecisionKind kind = explanation.decision.kind;
    LimitKind limit = kind == DECISION_GATED          ? LIMIT_GATED
                      : kind == DECISION_NOT_MODELLED ? LIMIT_NOT_MODELLED
                                                      : LIMIT_NODES;
    set_limit(capacity, limit, explanation.message ? explanation.message : "", arena);
    obstacles_count(capacity, &explanation, arena);
    return kind == DECISION_PREEMPT;
}

static const WorkloadOutcome *row_of(const Outcome *outcome, const WorkloadOutcome *workload)
{
    SPAN_EACH (row, outcome->workloads) {
        if (row->namespace == workload->namespace && row->name == workload->name &&
            g_str_equal(row->kind, workload->kind))
            return row;
    }
    return NULL;
}

/* The added replica that was removed last, or NULL. */
static const Removal *last_loss(const Growth *growth, const Outcome *outcome)
{
    const Removal *last = outcome->removed.n ? &outcome->removed.items[outcome->removed.n - 1] : NULL;
    return last && last->pod->meta.serial > growth->last_given ? last : NULL;
}

/* For a world that was just asked for one replica too many. Returns whether preemption would make room. */
static bool find_limit(Capacity *capacity, const Growth *growth, const Outcome *outcome, Arena *arena)
{
    const WorkloadOutcome *row = growth->model ? NULL : row_of(outcome, &capacity->workload);
    const char *refusal = row && row->cannot_create ? row->reason : growth->refusal;
    const Pod *waiting = growth_waiting(growth);
    const Removal *loss = last_loss(growth, outcome);
    if (refusal)
        blame_admission(capacity, refusal, arena);
    else if (waiting)
        return blame_nodes(capacity, growth->world, waiting, arena);
    else if (loss)
        set_limit(capacity, LIMIT_ADMISSION,
                  arena_printf(arena, "it does not stay on node %s: %s", loss->pod->node,
                               *loss->detail ? loss->detail : loss->cause),
                  arena);
    else
        set_limit(capacity, LIMIT_CONTROLLER, row && row->reason ? row->reason : "no new pod comes to run", arena);
    return false;
}

static void add_note(Capacity *capacity, const char *subject, const char *message, bool is_bad_news, Arena *arena)
{
    span_append(arena, capacity->notes,
                (Note){arena_strdup(arena, subject), arena_strdup(arena, message), is_bad_news});
}

static void add_notes(Capacity *capacity, const Subject *subject, const Outcome *outcome, Arena *arena)
{
    bool shares_claims = false;
    if (subject->model) {
        SPAN_EACH (claim, subject->model->spec->claims)
            shares_claims |= !claim->is_ephemeral;
    }
    if (shares_claims && subject->key.kind != KIND_JOB)
        add_note(capacity, "", "the replicas are copies of one pod and share its claims, as the input has no template",
                 false, arena);
    if (outcome->blocked.n > 0)
        add_note(capacity, outcome->blocked.items[0].step,
                 arena_printf(arena, "was blocked, so the count is for a step left unfinished: %s",
                              outcome->blocked.items[0].reason),
                 false, arena);
    SPAN_EACH (note, outcome->notes)
        add_note(capacity, note->subject, note->message, note->is_bad_news, arena);
}

static void add_preemption(Capacity *capacity, Growth *growth, int64_t most)
{
    GArray *departures = growth->world->departures;
    size_t earlier = departures->len;
    growth->world->never_preempts = false;
    capacity->preemption_reached_max = growth_fill(growth, most);
    capacity->by_preemption = growth->added - capacity->more;
    for (size_t i = earlier; i < departures->len; i++)
        capacity->victims += g_array_index(departures, Departure, i).cause == CAUSE_PREEMPTION;
}

static bool grow(Capacity *capacity, World *world, const Subject *subject, int64_t most, Arena *arena, GError **error)
{
    g_auto(Growth) growth = growth_start(world, subject->key, subject->model);
    bool reached_max = growth_fill(&growth, most);
    capacity->more = growth.added;
    add_nodes(capacity, &growth, arena);
    if (!reached_max)
        growth_try(&growth, 1);
    g_auto(Arena) scratch = {0};
    const Outcome *outcome = outcome_new(world, &scratch, error);
    if (!outcome)
        return false;
    add_notes(capacity, subject, outcome, arena);
    if (reached_max) {
        set_limit(capacity, LIMIT_MAX, "the search stopped at its bound", arena);
    } else if (find_limit(capacity, &growth, outcome, arena)) {
        growth_take_back(&growth);
        add_preemption(capacity, &growth, most);
    }
    return true;
}

const Capacity *capacity_measure(World *world, const CapacityQuestion *question, Arena *arena, GError **error)
{
    Subject subject;
    if (!subject_find(world, question, arena, &subject, error))
        return NULL;
    Capacity *capacity = arena_new(arena, Capacity, 1);
    capacity->workload = subject.workload;
    if (subject.key.kind == KIND_DAEMON_SET) {
        set_limit(capacity, LIMIT_DAEMON_SET,
                  "a DaemonSet has no replica count: it runs one pod on each node that it selects and tolerates",
                  arena);
        return capacity;
    }
    if (subject.refusal) {
        blame_admission(capacity, subject.refusal, arena);
        return capacity;
    }
    int64_t room = MAX_PODS - (int64_t)catalog_all(world->catalog, KIND_POD)->n;
    world->never_preempts = true;
    bool is_measured = grow(capacity, world, &subject, MIN(question->max, room), arena, error);
    world->never_preempts = false;
    return is_measured ? capacity : NULL;
}
