#include "cli/input/live_gaps.h"

#include "api/names.h"
#include "report/text.h"

#define NOT_REPLACED "their pods count as they are, but none is added or replaced"

static const char *const costs[KIND_OTHER] = {
    [KIND_NAMESPACE] = "a namespaceSelector sees no label but the name, and Pod Security levels are not enforced",
    [KIND_PRIORITY_CLASS] = "a new pod gets no default priority, and is refused if it names a class that no pod has",
    [KIND_RUNTIME_CLASS] = "a new pod that names one is refused",
    [KIND_LIMIT_RANGE] = "new pods get no default requests, so more may fit here than in the cluster",
    [KIND_RESOURCE_QUOTA] = "no quota is enforced, so pods may be created here that the cluster would refuse",
    [KIND_STORAGE_CLASS] = "no volume is provisioned, so a pod with an unbound claim may be wrongly Pending",
    [KIND_CSI_DRIVER] = "storage capacity is not checked, so a pod may be placed where its volume has no room",
    [KIND_CSI_NODE] = "the limits on attached volumes are not checked, so a node may be given too many",
    [KIND_CSI_STORAGE_CAPACITY] = "a pod may be wrongly Pending for lack of storage, where its driver reports capacity",
    [KIND_VOLUME_ATTACHMENT] = "a volume that is attached but used by no pod does not count toward its node's limit",
    [KIND_VOLUME] = "a pod with a claim may be wrongly Pending, since its volume seems not to exist",
    [KIND_CLAIM] = "a pod with a claim may be wrongly Pending, or placed away from its volume",
    [KIND_NODE] = "no pod can be placed",
    [KIND_SERVICE] = "the pods of a Service are not spread by default, so scores may differ",
    [KIND_BUDGET] = "no disruption budget blocks a drain or steers preemption, so both look safer than they are",
    [KIND_CONTROLLER_REVISION] =
        "outdated pods of StatefulSets and DaemonSets are told by guess, and `rollout undo` has no history",
    [KIND_REPLICATION_CONTROLLER] = NOT_REPLACED,
    [KIND_REPLICA_SET] = "those of Deployments are rebuilt from their pods, and the pods of others are not replaced",
    [KIND_DEPLOYMENT] = "their ReplicaSets keep the size that they have, and no rollout goes on or is tried",
    [KIND_STATEFUL_SET] = NOT_REPLACED,
    [KIND_DAEMON_SET] = (NOT_REPLACED ", so a new node looks emptier than it would be"),
    [KIND_JOB] = NOT_REPLACED,
    [KIND_CRON_JOB] = "their templates are not audited, and no note tells of the pods that they will make",
    [KIND_AUTOSCALER] = "no note tells which replica counts may change",
    [KIND_POD] = ("the pods of other namespaces take no room and attract or repel none, so nodes look emptier than "
                  "they are"),
};

static const char *name_of(Arena *arena, Kind kind)
{
    return resource_full_name(arena, kind_resource(kind));
}

static void warn_of(const Gap *gap, Arena *arena, Faults *faults)
{
    const char *name = name_of(arena, gap->kind), *cost = costs[gap->kind];
    if (gap->cause == GAP_NOT_SERVED)
        fault_warning_at_line(faults, 0, "the cluster serves no %s in %s: %s", name, kind_api_version(gap->kind), cost);
    else if (!gap->namespace)
        fault_warning_at_line(faults, 0, "may not list %s: %s", name, cost);
    else
        fault_warning_at_line(faults, 0, "may list %s only in namespace %s: %s%s", name, gap->namespace,
                              gap->kind == KIND_POD ? "" : "elsewhere, ", cost);
}

void gaps_warn(Gaps gaps, Faults *faults)
{
    g_auto(Arena) arena = {0};
    const Gap *pods = NULL;
    SPAN_EACH (gap, gaps)
        pods = gap->kind == KIND_POD && gap->namespace ? gap : pods;
    if (pods)
        warn_of(pods, &arena, faults);
    Texts with_pods = {0}; /* Where there are no pods, their loss costs nothing more. */
    SPAN_EACH (gap, gaps) {
        if (!pods || !gap->namespace)
            warn_of(gap, &arena, faults);
        else if (gap != pods)
            span_append(&arena, with_pods, name_of(&arena, gap->kind));
    }
    if (pods && with_pods.n > 0)
        fault_warning_at_line(faults, 0, "may list %s only in namespace %s: the answer covers no other namespace",
                              text_list(&arena, with_pods, with_pods.n), pods->namespace);
}
