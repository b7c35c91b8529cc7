/* What follows a Job on a live cluster: its pods lose the finalizer that it no longer needs, and it is deleted once
 * ttlSecondsAfterFinished has passed. */
#include "control/controller.h"
#include "control/jobs/job.h"

static bool is_forsaken(const Catalog *catalog, const Pod *pod)
{
    if (!pod || !pod->is_tracked || job_tracking(catalog, pod))
        return false;
    const Workload *job = catalog_get(catalog, KIND_JOB, pod->meta.namespace, pod->meta.owner.name);
    return !job || job->meta.uid != pod->meta.owner.uid || !job->job.is_managed_elsewhere;
}

static void release(Pass *pass, const Object *pod)
{
    if (is_forsaken(pass->catalog, (const Pod *)pod))
        pass_drop_finalizer(pass, pod, FINALIZER_JOB_TRACKING);
}

static void mark_if_forsaken(Control *control, const Pod *pod)
{
    if (is_forsaken(control->catalog, pod))
        agenda_mark(control->agenda, key_for(key_of(&pod->meta), DUTY_TRACKING));
}

static void observe_tracking(Control *control, const Object *before, const Object *after)
{
    const Object *object = after ? after : before;
    if (object->kind == KIND_POD) {
        mark_if_forsaken(control, (const Pod *)after);
    } else if (!job_is_open((const Workload *)after)) {
        CATALOG_EACH (Pod, pod, catalog_owned_by(control->catalog, KIND_POD, object))
            mark_if_forsaken(control, pod);
    }
}

static void expire(Pass *pass, const Object *object)
{
    const Workload *job = (const Workload *)object;
    if (!job || object->deleted || !job->job.closed)
        return;
    const Value *seconds = value_at(object_document(pass->arena, object), "spec.ttlSecondsAfterFinished");
    if (!seconds || !pass_has_reached(pass, instant_after(job->job.closed, value_int(seconds, 0))))
        return;
    Action *deletion = pass_delete(pass, object, CAUSE_CLEANUP, "");
    deletion->propagation = PROPAGATE_FOREGROUND;
    deletion->is_exact = true; /* Its time may have been extended just now. */
}

static void observe_closing(Control *control, const Object *before, const Object *after)
{
    const Workload *job = (const Workload *)(after ? after : before);
    if (job->job.closed)
        agenda_mark(control->agenda, key_for(key_of(&job->meta), DUTY_EXPIRY));
}

const Controller job_pod_releaser = {KIND_POD, release, observe_tracking, WATCH(KIND_POD) | WATCH(KIND_JOB),
                                     DUTY_TRACKING};
const Controller job_expiry = {KIND_JOB, expire, observe_closing, WATCH(KIND_JOB), DUTY_EXPIRY};
