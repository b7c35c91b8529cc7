#include "plan/fixes/subject.h"

#include "plan/outcome_parts.h"

const Workload *subject_workload_of(const Catalog *catalog, const Pod *pod)
{
    Key top = outcome_top_owner(catalog, key_of_owner(&pod->meta));
    return kind_is_workload(top.kind) ? catalog_get(catalog, top.kind, top.namespace, top.name) : NULL;
}

static void count_pod(SubjectStanding *standing, const Subject *subject, const Pod *pod, Arena *arena)
{
    if (!pod || !pod_is_active(pod))
        return;
    span_append(arena, standing->pods, pod);
    standing->placed += *pod->node != '\0';
    standing->ready += pod->ready;
    if (*pod->node || (standing->waiting && standing->waiting == subject->pod))
        return;
    /* The newest has the newest template. */
    if (pod == subject->pod || !standing->waiting || pod->meta.serial > standing->waiting->meta.serial)
        standing->waiting = pod;
}

static void count_owned(SubjectStanding *standing, const Subject *subject, World *world, const Object *owner,
                        Arena *arena)
{
    Objects pods = catalog_by_arrival(catalog_owned_by(world->catalog, KIND_POD, owner), arena);
    SPAN_EACH (pod, pods)
        count_pod(standing, subject, (const Pod *)*pod, arena);
    if (!standing->refusal && world->control)
        standing->refusal = control_refusal(world->control, key_of(owner));
    CATALOG_EACH (Object, set, catalog_owned_by(world->catalog, KIND_REPLICA_SET, owner))
        count_owned(standing, subject, world, set, arena);
}

SubjectStanding subject_standing(const Subject *subject, World *world, Arena *arena)
{
    SubjectStanding standing = {.desired = (int64_t)subject->peers.n};
    SPAN_EACH (peer, subject->peers)
        count_pod(&standing, subject,
                  catalog_get(world->catalog, KIND_POD, (*peer)->meta.namespace, (*peer)->meta.name), arena);
    if (subject->workload) {
        const Object *meta = &subject->workload->meta;
        const Workload *current = catalog_current(world->catalog, meta);
        standing.desired = outcome_desired(world->catalog, current ? current : subject->workload);
        count_owned(&standing, subject, world, meta, arena);
    }
    return standing;
}

bool subject_owns(const Subject *subject, const Catalog *catalog, const Pod *pod)
{
    Key own = subject->workload ? key_of(&subject->workload->meta) : key_of_owner(&subject->pod->meta);
    return *own.name && key_equal(own, outcome_top_owner(catalog, key_of_owner(&pod->meta)));
}

bool subject_may_name(const Subject *subject, const Pod *pod)
{
    if (subject->is_discreet && pod->meta.namespace != subject->pod->meta.namespace)
        return false;
    return pod->meta.serial <= subject->last_given || pod->meta.owner.kind == KIND_STATEFUL_SET;
}
