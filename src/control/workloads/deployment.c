#include "control/workloads/deployment.h"

#include <math.h>

#include "control/workloads/deployment_history.h"
#include "control/workloads/ownership.h"

/* A webhook that changes each ReplicaSet's template would otherwise have them made without end. */
enum { MOST_COLLISIONS = 16 };

/* One ReplicaSet, and the size that this reconcile gives it. */
typedef struct {
    const Workload *set;
    const Roster *roster;
    int64_t size, available;
} Member;

typedef struct {
    Pass *pass;
    const Workload *deployment;
    SPAN(Member) members; /* Oldest first. */
    Member *current;      /* NULL until its template has a ReplicaSet. */
    int64_t size, available;
} Rollout;

const Workload *deployment_current_set(const Catalog *catalog, const Workload *deployment)
{
    const Workload *oldest = NULL;
    CATALOG_EACH (Workload, set, catalog_owned_by(catalog, KIND_REPLICA_SET, &deployment->meta)) {
        if (set->template_hash == deployment->template_hash &&
            (!oldest || object_compare_age(&set->meta, &oldest->meta) < 0))
            oldest = set;
    }
    return oldest;
}

VersionName deployment_next_set(const Pass *pass, const Workload *deployment)
{
    return document_version_name(pass->arena, pass->catalog, KIND_REPLICA_SET, &deployment->meta,
                                 pass_version_seed(pass, deployment));
}

int64_t deployment_max_surge(const Workload *deployment)
{
    return portion_rounded_up(deployment->max_surge, deployment->replicas);
}

int64_t deployment_max_unavailable(const Workload *deployment)
{
    int64_t unavailable = portion_rounded_down(deployment->max_unavailable, deployment->replicas);
    if (deployment->strategy == UPDATE_ROLLING && unavailable == 0 && deployment_max_surge(deployment) == 0)
        unavailable = 1;
    return MIN(unavailable, deployment->replicas);
}

static int64_t most_replicas(const Workload *deployment)
{
    return MIN(deployment->replicas + deployment_max_surge(deployment), INT32_MAX);
}

static int64_t count_available(Pass *pass, const Member *member, int32_t min_ready_seconds)
{
    if (min_ready_seconds == 0)
        return member->roster->ready;
    if (pass_is_live(pass)) /* The ReplicaSet has been over its pods already. */
        return MIN(member->set->reported.available, member->roster->ready);
    int64_t available = 0;
    CATALOG_EACH (Pod, pod, catalog_owned_by(pass->catalog, KIND_POD, &member->set->meta))
        available += pass_finds_available(pass, pod, min_ready_seconds);
    return available;
}

static int compare_ages(const void *a, const void *b)
{
    return object_compare_age(&((const Member *)a)->set->meta, &((const Member *)b)->set->meta);
}

static Rollout survey(Pass *pass, const Workload *deployment)
{
    Rollout rollout = {pass, deployment};
    const CatalogList *sets = catalog_owned_by(pass->catalog, KIND_REPLICA_SET, &deployment->meta);
    span_reserve(pass->arena, rollout.members, sets->n);
    CATALOG_EACH (Workload, set, sets)
        *span_next(rollout.members) =
            (Member){set, rosters_find(&pass->control->rosters, key_of(&set->meta)), set->replicas};
    qsort(rollout.members.items, rollout.members.n, sizeof(Member), compare_ages);

    const Workload *current = deployment_current_set(pass->catalog, deployment);
    SPAN_EACH (member, rollout.members) {
        g_assert(member->set);
        const Workload *rules = member->set == current ? deployment : member->set;
        int64_t available = count_available(pass, member, rules->min_ready_seconds);
        member->available = MIN(available, member->size); /* Any more are about to go. */
        rollout.size += member->size;
        rollout.available += member->available;
        if (member->set == current)
            rollout.current = member;
    }
    return rollout;
}

static void write_size(const Rollout *rollout, Value *document, int64_t size)
{
    Arena *arena = rollout->pass->arena;
    value_set_int(arena, document_map(arena, document, "spec"), "replicas", size);
    document_annotate_number(arena, document, ANNOTATION_DESIRED_REPLICAS, rollout->deployment->replicas);
    document_annotate_number(arena, document, ANNOTATION_MAX_REPLICAS, most_replicas(rollout->deployment));
}

/* It was last sized for another number of replicas. */
static bool predates_scaling(const Rollout *rollout, const Member *member)
{
    int64_t desired = member->set->deployed.desired_replicas;
    return member->set->replicas > 0 && desired >= 0 && desired != rollout->deployment->replicas;
}

static void tell_of_scaling(const Rollout *rollout, int64_t from, int64_t to)
{
    if (from != to)
        pass_on_success(rollout->pass, &rollout->deployment->meta, "ScalingReplicaSet",
                        "Scaled %s replica set {name} from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT,
                        to > from ? "up" : "down", from, to);
}

static void write_sizes(const Rollout *rollout)
{
    SPAN_EACH (member, rollout->members) {
        if (member->size == member->set->replicas && !predates_scaling(rollout, member))
            continue;
        write_size(rollout, pass_patch(rollout->pass, &member->set->meta), member->size);
        tell_of_scaling(rollout, member->set->replicas, member->size);
    }
}

static void create_current_set(const Rollout *rollout, int64_t size)
{
    Pass *pass = rollout->pass;
    Arena *arena = pass->arena;
    const Workload *deployment = rollout->deployment;
    VersionName next = deployment_next_set(pass, deployment);
    if (pass_is_live(pass) && next.collisions > MOST_COLLISIONS) {
        pass_warn(pass, &deployment->meta, REASON_SET_NOT_CREATED,
                  SET_NOT_CREATED "the %d made for this template before it have another; does a webhook change them?",
                  next.name, next.collisions);
        return;
    }
    Value *set = document_replica_set(arena, deployment, template_of(arena, &deployment->meta), next.name, next.hash);
    if (pass_is_live(pass))
        history_annotate_new(arena, deployment, set);
    document_annotate_number(arena, set, ANNOTATION_REVISION,
                             history_last_revision(pass->catalog, deployment, NULL) + 1);
    write_size(rollout, set, size);
    if (pass_is_live(pass) && next.collisions > 0)
        value_set_int(arena, pass_patch_status(pass, &deployment->meta), "collisionCount", next.collisions);
    pass_create(pass, KIND_REPLICA_SET, set, 1);
    tell_of_scaling(rollout, 0, size);
    pass_on_failure(pass, &deployment->meta, REASON_SET_NOT_CREATED, SET_NOT_CREATED "{error}", next.name);
}

static void empty_old_sets(const Rollout *rollout)
{
    SPAN_EACH (member, rollout->members) {
        if (member != rollout->current)
            member->size = 0;
    }
}

/* Larger first; of two as large, the newer when growing and the older when shrinking. */
static int compare_shares(const void *a, const void *b, void *growing)
{
    const Member *x = *(Member *const *)a, *y = *(Member *const *)b;
    if (x->size != y->size)
        return x->size > y->size ? -1 : 1;
    return *(bool *)growing ? compare_ages(y, x) : compare_ages(x, y);
}

/* In the middle of a rollout, each ReplicaSet keeps its share of the whole. The largest gets what rounding leaves. */
static void scale_in_proportion(const Rollout *rollout, Member **active, size_t n)
{
    int64_t most = rollout->deployment->replicas > 0 ? most_replicas(rollout->deployment) : 0;
    int64_t left = most - rollout->size;
    bool growing = left > 0;
    qsort_r(active, n, sizeof *active, compare_shares, &growing);
    for (size_t i = 0; i < n && left != 0; i++) {
        int64_t noted = active[i]->set->deployed.max_replicas, was_most = noted > 0 ? noted : rollout->size;
        int64_t share = llround((double)(active[i]->size * most) / (double)was_most) - active[i]->size;
        share = growing ? MIN(share, left) : MAX(share, left);
        active[i]->size += share;
        left -= share;
    }
    active[0]->size = MAX(active[0]->size + left, 0);
}

/* Follows a change of replicas, and takes the rollout no further. */
static void scale(const Rollout *rollout)
{
    SPAN(Member *) active = {0};
    SPAN_EACH (member, rollout->members) {
        if (member->size > 0)
            span_append(rollout->pass->arena, active, member);
    }
    const Workload *deployment = rollout->deployment;
    Member *current = rollout->current;
    if (active.n == 1)
        active.items[0]->size = deployment->replicas;
    else if (active.n == 0 && rollout->members.n > 0)
        (current ? current : &rollout->members.items[rollout->members.n - 1])->size = deployment->replicas;
    else if (current && current->size == deployment->replicas && current->available == current->size &&
             current->set->deployed.desired_replicas == deployment->replicas)
        empty_old_sets(rollout);
    else if (active.n > 1 && deployment->strategy == UPDATE_ROLLING)
        scale_in_proportion(rollout, active.items, active.n);
}

static void recreate(const Rollout *rollout)
{
    empty_old_sets(rollout);
    SPAN_EACH (member, rollout->members) {
        bool has_pods = member->set->replicas + member->roster->active + member->roster->terminating > 0;
        if (member != rollout->current && has_pods)
            return;
    }
    if (rollout->current)
        rollout->current->size = rollout->deployment->replicas;
    else
        create_current_set(rollout, rollout->deployment->replicas);
}

/* Takes up to allowed replicas from the old sets, oldest first. */
static void shrink_old_sets(const Rollout *rollout, int64_t allowed, bool only_unavailable)
{
    SPAN_EACH (member, rollout->members) {
        if (member == rollout->current || allowed <= 0)
            continue;
        int64_t taken = MIN(allowed, member->size - (only_unavailable ? member->available : 0));
        member->size -= taken;
        allowed -= taken;
    }
}

static void roll(const Rollout *rollout)
{
    const Workload *deployment = rollout->deployment;
    Member *current = rollout->current;
    int64_t size = current ? current->size : 0, room = MAX(most_replicas(deployment) - rollout->size, 0);
    int64_t grown = MIN(size + room, deployment->replicas);
    if (!current) {
        create_current_set(rollout, grown);
        return;
    }
    current->size = grown;
    if (grown != size)
        return;
    int64_t least_available = deployment->replicas - deployment_max_unavailable(deployment);
    int64_t spare = rollout->size - least_available - (current->size - current->available);
    if (spare <= 0)
        return;
    shrink_old_sets(rollout, spare, true);
    shrink_old_sets(rollout, rollout->available - least_available, false);
}

static void reconcile(Pass *pass, const Object *object)
{
    const Workload *deployment = (const Workload *)object;
    if (!ownership_claim(pass, deployment))
        return;
    Rollout rollout = survey(pass, deployment);
    if (pass_is_live(pass) && rollout.current)
        history_update(pass, deployment, rollout.current->set);
    if (pass_has_acted(pass))
        return;
    bool was_scaled = false;
    SPAN_EACH (member, rollout.members)
        was_scaled = was_scaled || predates_scaling(&rollout, member);
    if (deployment->paused || was_scaled)
        scale(&rollout);
    else if (deployment->strategy == UPDATE_RECREATE)
        recreate(&rollout);
    else
        roll(&rollout);
    write_sizes(&rollout);
}

const Controller deployment_controller = {KIND_DEPLOYMENT, reconcile, .source = "deployment-controller"};
