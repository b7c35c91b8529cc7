/* A ReplicaSet, or a ReplicationController, keeps a number of like pods. */
#include "control/documents.h"
#include "control/workloads/ownership.h"
#include "control/workloads/scale_down.h"

/* A rollout takes a few pods at a time, and each time the choice is among them all. */
enum { REST_FOR_EACH_POD = 8 };

static bool is_superseded(const Pass *pass, const Workload *set)
{
    if (set->meta.owner.kind != KIND_DEPLOYMENT)
        return false;
    const Workload *deployment = catalog_get(pass->catalog, KIND_DEPLOYMENT, set->meta.namespace, set->meta.owner.name);
    return deployment && deployment->template_hash != set->template_hash && !deployment->paused;
}

static void reconcile(Pass *pass, const Object *object)
{
    const Workload *set = (const Workload *)object;
    const Roster *roster = pass_has_rested(pass) ? ownership_claim(pass, set) : NULL;
    if (!roster)
        return;
    if (roster->active < set->replicas) {
        Value *pod = document_from_template(pass->arena, KIND_POD, template_of(pass->arena, object), NULL, object);
        pass_create(pass, KIND_POD, pod, set->replicas - roster->active);
        pass_tell_of_pods(pass, set);
    } else if (roster->active > set->replicas) {
        scale_down(pass, set, roster->active - set->replicas,
                   is_superseded(pass, set) ? CAUSE_ROLLOUT : CAUSE_SCALE_DOWN, "");
        pass_rest(pass, roster->active, REST_FOR_EACH_POD);
    }
}

const Controller replica_set_controller = {KIND_REPLICA_SET, reconcile, .source = "replicaset-controller"};
const Controller replication_controller = {KIND_REPLICATION_CONTROLLER, reconcile, .source = "replication-controller"};
