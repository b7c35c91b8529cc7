/* A DaemonSet's status counts nodes, each by the oldest of its pods there. */
#include "control/draft.h"
#include "control/workloads/census.h"
#include "control/workloads/daemon_set.h"
#include "control/workloads/revision.h"

typedef struct {
    int64_t desired, scheduled, misscheduled, ready, updated, available;
} Counts;

static GHashTable *eldest_by_node(Pods pods)
{
    GHashTable *eldest = g_hash_table_new(NULL, NULL);
    SPAN_EACH (pod, pods) {
        Symbol node = daemon_pod_node(*pod);
        if (node && !((*pod)->meta.deleted && pod_is_finished(*pod)))
            g_hash_table_insert(eldest, (char *)node, (Pod *)daemon_pod_elder(g_hash_table_lookup(eldest, node), *pod));
    }
    return eldest;
}

static Counts count_nodes(Pass *pass, const Workload *set, const Revision *revision, Pods pods)
{
    g_autoptr(GHashTable) eldest = eldest_by_node(pods);
    DaemonReach reach = daemon_set_reach(pass->arena, set);
    Counts counts = {0};
    CATALOG_EACH (Node, node, catalog_all(pass->catalog, KIND_NODE)) {
        const Pod *pod = g_hash_table_lookup(eldest, node->meta.name);
        bool should_run = daemon_set_should_run(&reach, node);
        counts.desired += should_run;
        counts.misscheduled += pod && !should_run;
        if (!pod || !should_run)
            continue;
        counts.scheduled++;
        counts.ready += pod->ready;
        counts.available += census_finds_available(pass, set, pod);
        counts.updated += revision_made(revision, pod) || daemon_pod_is_of_generation(set, pod);
    }
    return counts;
}

static void reconcile(Pass *pass, const Object *object)
{
    const Workload *set = (const Workload *)object;
    bool is_due = census_is_due(pass, set, pass->control->counts[KIND_NODE]);
    const Revision *revision = is_due ? revision_current(pass->catalog, set) : NULL;
    if (!revision)
        return;
    Pods pods = census_pods(pass, set);
    Counts counts = count_nodes(pass, set, revision, pods);
    Draft draft = draft_of_status(pass, object);
    draft_set_count(&draft, "observedGeneration", object->generation);
    draft_set_count(&draft, "desiredNumberScheduled", counts.desired);
    draft_set_count(&draft, "currentNumberScheduled", counts.scheduled);
    draft_set_count(&draft, "numberMisscheduled", counts.misscheduled);
    draft_set_count(&draft, "numberReady", counts.ready);
    draft_set_count(&draft, "updatedNumberScheduled", counts.updated);
    draft_set_count(&draft, "numberAvailable", counts.available);
    draft_set_count(&draft, "numberUnavailable", counts.desired - counts.available);
    draft_write(&draft);
    if (!object->deleted)
        revision_prune(pass, set, pods, revision, revision);
}

const Controller daemon_set_status = {KIND_DAEMON_SET, reconcile, .duty = DUTY_STATUS};
