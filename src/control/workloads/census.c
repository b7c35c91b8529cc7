#include "control/workloads/census.h"

enum { OBJECTS_PER_MILLISECOND_OF_REST = 64 };

bool census_is_due(Pass *pass, const Workload *workload, size_t others)
{
    Roster *roster = workload ? rosters_find(&pass->control->rosters, key_of(&workload->meta)) : NULL;
    if (!roster || (!roster->is_claimed && !workload->meta.deleted))
        return false;
    size_t objects = catalog_owned_by(pass->catalog, KIND_POD, &workload->meta)->n + others;
    Duration rest = (Duration)(objects / OBJECTS_PER_MILLISECOND_OF_REST) * 1000;
    bool was_clock_set_back = roster->last_census > pass->now;
    if (!was_clock_set_back && !pass_has_reached(pass, roster->last_census + rest))
        return false;
    roster->last_census = pass->now;
    return true;
}

Pods census_pods(Pass *pass, const Workload *workload)
{
    const CatalogList *owned = catalog_owned_by(pass->catalog, KIND_POD, &workload->meta);
    Pods pods;
    span_reserve(pass->arena, pods, owned->n);
    CATALOG_EACH (Pod, pod, owned) {
        if (pod->meta.owner.uid == workload->meta.uid)
            *span_next(pods) = pod;
    }
    return pods;
}

bool census_finds_available(Pass *pass, const Workload *workload, const Pod *pod)
{
    int32_t seconds = workload->min_ready_seconds;
    return pod->ready && (seconds == 0 || pass_has_reached(pass, instant_after(pod->ready_since, seconds)));
}
