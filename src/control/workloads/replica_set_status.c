/* The status of a ReplicaSet or a ReplicationController. */
#include "control/draft.h"
#include "control/workloads/census.h"

static void note_refusal(const Draft *draft, const Workload *set)
{
    const char *refusal = control_refusal(draft->pass->control, key_of(&set->meta));
    const char *reason = draft_count(draft, "replicas") < set->replicas ? "FailedCreate" : "FailedDelete";
    if (!refusal)
        draft_drop_condition(draft, "ReplicaFailure");
    else if (!draft_condition(draft, "ReplicaFailure"))
        draft_set_condition(draft, (Condition){"ReplicaFailure", "True", reason, refusal}, NULL);
}

static void reconcile(Pass *pass, const Object *object)
{
    const Workload *set = (const Workload *)object;
    if (!census_is_due(pass, set, 0))
        return;
    int64_t active = 0, labelled = 0, ready = 0, available = 0;
    Pods pods = census_pods(pass, set);
    SPAN_EACH (each, pods) {
        const Pod *pod = *each;
        if (!pod_is_active(pod))
            continue;
        active++;
        labelled += pod->meta.labels == set->template_labels || labels_include(pod->meta.labels, set->template_labels);
        ready += pod->ready;
        available += census_finds_available(pass, set, pod);
    }
    Draft draft = draft_of_status(pass, object);
    draft_set_count(&draft, "observedGeneration", object->generation);
    draft_set_count(&draft, "replicas", active);
    draft_set_count(&draft, "fullyLabeledReplicas", labelled);
    draft_set_count(&draft, "readyReplicas", ready);
    draft_set_count(&draft, "availableReplicas", available);
    note_refusal(&draft, set);
    draft_write(&draft);
}

const Controller replica_set_status = {KIND_REPLICA_SET, reconcile, .duty = DUTY_STATUS};
const Controller replication_status = {KIND_REPLICATION_CONTROLLER, reconcile, .duty = DUTY_STATUS};
