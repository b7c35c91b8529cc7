/* A StatefulSet's status, and the upkeep that takes a look at all its pods: their labels, their claims' owners
 * and old revisions. */
#include "control/draft.h"
#include "control/workloads/census.h"
#include "control/workloads/revision.h"
#include "control/workloads/stateful_claims.h"
#include "control/workloads/stateful_set.h"

typedef struct {
    int64_t ready, available, current, updated;
} Counts;

static Counts count_pods(Pass *pass, const Workload *set, Pods pods, const Revision *current, const Revision *update)
{
    Counts counts = {0};
    SPAN_EACH (each, pods) {
        const Pod *pod = *each;
        if (pod->phase == PHASE_RUNNING) {
            counts.ready += pod->ready;
            counts.available += census_finds_available(pass, set, pod);
        }
        if (!pod->meta.deleted) {
            counts.current += revision_made(current, pod);
            counts.updated += revision_made(update, pod);
        }
    }
    return counts;
}

/* A Service for one pod selects it by the label with its name. */
static void keep_up(Pass *pass, const Workload *set, const Pod *pod)
{
    size_t actions_before = pass->batch.actions.n;
    Symbol name = pod->meta.name;
    bool stays = pod_is_active(pod) && stateful_set_wants(set, stateful_set_ordinal(set, name));
    if (stays && labels_find(pod->meta.labels, LABEL_POD_NAME) != name)
        stateful_pod_label(pass->arena, pass_patch(pass, &pod->meta), name);
    stateful_claims_assign(pass, set, pod);
    if (!stays || pass->batch.actions.n == actions_before)
        return;
    const char *subject = arena_printf(pass->arena, "Pod %s in StatefulSet %s", name, set->meta.name);
    pass_on_success(pass, &set->meta, "SuccessfulUpdate", "update %s successful", subject);
    pass_on_failure(pass, &set->meta, "FailedUpdate", "update %s failed error: {error}", subject);
}

static void reconcile(Pass *pass, const Object *object)
{
    const Workload *set = (const Workload *)object;
    const Revision *update = census_is_due(pass, set, 0) ? revision_current(pass->catalog, set) : NULL;
    if (!update)
        return;
    const Revision *current =
        catalog_get(pass->catalog, KIND_CONTROLLER_REVISION, object->namespace, set->stateful.current_revision);
    current = current ? current : update;
    Pods pods = census_pods(pass, set);
    Counts counts = count_pods(pass, set, pods, current, update);
    bool is_rolled_out =
        counts.updated == set->replicas && counts.ready == set->replicas && pods.n == (size_t)set->replicas;
    if (is_rolled_out && set->strategy == UPDATE_ROLLING) { /* With OnDelete, the first revision stays current. */
        current = update;
        counts.current = counts.updated;
    }
    Draft draft = draft_of_status(pass, object);
    draft_set_count(&draft, "observedGeneration", object->generation);
    draft_set_count(&draft, "replicas", (int64_t)pods.n);
    draft_set_count(&draft, "readyReplicas", counts.ready);
    draft_set_count(&draft, "availableReplicas", counts.available);
    draft_set_count(&draft, "currentReplicas", counts.current);
    draft_set_count(&draft, "updatedReplicas", counts.updated);
    draft_set_text(&draft, "currentRevision", current->meta.name);
    draft_set_text(&draft, "updateRevision", update->meta.name);
    value_set_int(pass->arena, draft.status, "collisionCount", draft_count(&draft, "collisionCount"));
    draft_write(&draft);
    if (object->deleted)
        return;
    SPAN_EACH (pod, pods)
        keep_up(pass, set, *pod);
    revision_prune(pass, set, pods, update, current);
}

const Controller stateful_set_status = {KIND_STATEFUL_SET, reconcile, .duty = DUTY_STATUS,
                                        .source = "statefulset-controller"};
