#include "control/workloads/scale_down.h"

enum { CRITERIA = 8 };

typedef struct {
    const Pod *pod;
    int64_t worth[CRITERIA]; /* The first that differs decides, and the lower goes. */
} Candidate;

typedef struct {
    Symbol node;
    int64_t pods;
} Crowd;

static bool is_on_node(const void *crowd, const void *node)
{
    return ((const Crowd *)crowd)->node == node;
}

static Crowd *crowd_on(Table *crowds, Symbol node, Arena *arena)
{
    Crowd *crowd = table_find(crowds, hash_pointer(0, node), is_on_node, node);
    if (!crowd) {
        crowd = arena_copy(arena, &(Crowd){.node = node}, sizeof *crowd);
        table_add(crowds, hash_pointer(0, node), crowd);
    }
    return crowd;
}

static void add_to_crowds(Pass *pass, const Object *set, Table *crowds)
{
    CATALOG_EACH (Pod, pod, catalog_owned_by(pass->catalog, KIND_POD, set))
        crowd_on(crowds, pod->node, pass->arena)->pods += pod_is_active(pod);
}

/* Crowding counts the pods of every ReplicaSet of one Deployment, and none for a workload with no owner. */
static void count_crowds(Pass *pass, const Workload *workload, Table *crowds)
{
    const Object *meta = &workload->meta;
    if (meta->kind != KIND_REPLICA_SET || !*meta->owner.name)
        return;
    if (meta->owner.kind == KIND_OTHER) {
        add_to_crowds(pass, meta, crowds);
        return;
    }
    Object owner = {.kind = meta->owner.kind, .namespace = meta->namespace, .name = meta->owner.name};
    CATALOG_EACH (Object, sibling, catalog_owned_by(pass->catalog, KIND_REPLICA_SET, &owner))
        add_to_crowds(pass, sibling, crowds);
}

/* Ages count by their power of two, so that pods of about one age are taken in no set order. */
static int64_t age_class(Instant then, Instant now)
{
    return then && then < now ? g_bit_storage((uint64_t)(now - then) * 1000) : 0;
}

static Candidate appraise(const Pod *pod, int64_t crowd, Instant now)
{
    int64_t phase = pod->phase == PHASE_RUNNING ? 2 : pod->phase == PHASE_UNKNOWN;
    return (Candidate){pod,
                       {*pod->node != '\0', phase, pod->ready, pod->deletion_cost, -crowd,
                        pod->ready ? age_class(pod->ready_since, now) : 0, -(int64_t)pod->restarts,
                        age_class(pod->meta.created, now)}};
}

static int compare_candidates(const void *a, const void *b)
{
    const Candidate *x = a, *y = b;
    for (size_t i = 0; i < CRITERIA; i++) {
        if (x->worth[i] != y->worth[i])
            return x->worth[i] < y->worth[i] ? -1 : 1;
    }
    int by_uid = strcmp(x->pod->meta.uid, y->pod->meta.uid);
    return by_uid ? by_uid : object_compare_age(&y->pod->meta, &x->pod->meta);
}

/* A rollout may take one pod at a time from thousands, and then must not sort them each time. */
static void bring_first_forward(Candidate *candidates, size_t n)
{
    for (size_t i = 1; i < n; i++) {
        if (compare_candidates(&candidates[i], &candidates[0]) < 0)
            candidates[0] = candidates[i];
    }
}

Pods scale_down_choose(Pass *pass, const Workload *workload, Pods pods, size_t count)
{
    Table crowds = {0};
    count_crowds(pass, workload, &crowds);
    SPAN(Candidate) candidates;
    span_reserve(pass->arena, candidates, pods.n);
    SPAN_EACH (pod, pods)
        *span_next(candidates) = appraise(*pod, crowd_on(&crowds, (*pod)->node, pass->arena)->pods, pass->now);
    table_clear(&crowds, NULL);
    if (count == 1)
        bring_first_forward(candidates.items, candidates.n);
    else
        qsort(candidates.items, candidates.n, sizeof(Candidate), compare_candidates);
    Pods chosen;
    span_reserve(pass->arena, chosen, MIN(count, candidates.n));
    for (size_t i = 0; i < MIN(count, candidates.n); i++)
        *span_next(chosen) = candidates.items[i].pod;
    return chosen;
}

void scale_down(Pass *pass, const Workload *workload, size_t count, Cause cause, const char *detail)
{
    const CatalogList *owned = catalog_owned_by(pass->catalog, KIND_POD, &workload->meta);
    Pods active;
    span_reserve(pass->arena, active, owned->n);
    CATALOG_EACH (Pod, pod, owned) {
        if (pod_is_active(pod))
            *span_next(active) = pod;
    }
    Pods chosen = scale_down_choose(pass, workload, active, count);
    SPAN_EACH (pod, chosen) {
        pass_delete(pass, &(*pod)->meta, cause, detail);
        pass_tell_of_pods(pass, workload);
    }
}
