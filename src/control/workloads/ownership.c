#include "control/workloads/ownership.h"

#include "control/workloads/stateful_set.h"

static Kind kind_owned_by(Kind owner)
{
    return owner == KIND_DEPLOYMENT ? KIND_REPLICA_SET : KIND_POD;
}

static bool may_adopt(const Control *control, Kind owner, Kind kind)
{
    if (kind == KIND_CONTROLLER_REVISION)
        return control->is_live && (owner == KIND_STATEFUL_SET || owner == KIND_DAEMON_SET);
    return kind == kind_owned_by(owner);
}

static bool is_left_over(const Control *control, const Workload *owner, const Object *object)
{
    return control->is_live && object->owner.uid != owner->meta.uid && !object->deleted;
}

static bool is_orphan(const Object *object)
{
    return !*object->owner.name && !object->deleted;
}

static void mark_to_claim(Control *control, Key key)
{
    Roster *roster = rosters_find(&control->rosters, key);
    if (roster && roster->has_workload) {
        roster->is_claimed = false;
        agenda_mark(control->agenda, key);
    }
}

static void mark_adopters(Control *control, const Object *orphan)
{
    for (Kind kind = KIND_REPLICATION_CONTROLLER; kind <= KIND_JOB; kind++) {
        if (control->counts[kind] == 0 || !may_adopt(control, kind, orphan->kind))
            continue;
        Objects adopters =
            catalog_selecting(control->catalog, kind, orphan->namespace, orphan->labels, &control->scratch);
        SPAN_EACH (adopter, adopters)
            mark_to_claim(control, key_of(*adopter));
    }
}

static const Workload *workload_owning(const Control *control, const Object *object)
{
    if (!object || !kind_is_workload(object->owner.kind))
        return NULL;
    return catalog_get(control->catalog, object->owner.kind, object->namespace, object->owner.name);
}

/* A Deployment also follows the pods of its ReplicaSets. */
static void mark_owners(Control *control, const Workload *owner)
{
    if (!owner)
        return;
    control_mark_workload(control, key_of(&owner->meta));
    if (owner->meta.owner.kind == KIND_DEPLOYMENT)
        agenda_mark(control->agenda, key_of_owner(&owner->meta));
}

void ownership_observe(Control *control, const Object *before, const Object *after)
{
    const Object *object = after ? after : before;
    if (kind_is_workload(object->kind)) {
        control_mark_workload(control, key_of(object));
        if (!before || (after && after->uid != before->uid) || object->kind == KIND_REPLICATION_CONTROLLER)
            mark_to_claim(control, key_of(object)); /* Any other kind's selector cannot change. */
    }
    const Workload *owner = workload_owning(control, after);
    bool same_owner = before && after && key_equal(key_of_owner(before), key_of_owner(after));
    mark_owners(control, owner);
    if (!same_owner)
        mark_owners(control, workload_owning(control, before));
    if (!after || (same_owner && before->labels == after->labels && before->deleted == after->deleted))
        return;
    if (is_orphan(after))
        mark_adopters(control, after);
    else if (owner && (!selector_matches(&owner->selector, after->labels) || is_left_over(control, owner, after)))
        mark_to_claim(control, key_of(&owner->meta));
}

static bool belongs(const Workload *workload, const Object *object)
{
    return selector_matches(&workload->selector, object->labels) &&
           (workload->meta.kind != KIND_STATEFUL_SET || stateful_set_ordinal(workload, object->name) >= 0);
}

static void release_strays(Pass *pass, const Workload *workload)
{
    const CatalogList *list = catalog_owned_by(pass->catalog, kind_owned_by(workload->meta.kind), &workload->meta);
    Objects owned = catalog_by_arrival(list, pass->arena);
    SPAN_EACH (object, owned) {
        if (!(*object)->deleted && !belongs(workload, *object))
            pass_set_owner(pass, *object, NULL);
    }
}

/* An owner that has been deleted unseen would take its new dependents along. So a patch that changes nothing goes
 * first, and fails unless the owner is still as the catalog has it. */
static Action *adopt(Pass *pass, const Workload *owner, const Object *orphan)
{
    if (pass_is_live(pass) && !(pass_has_acted(pass) && pass_last(pass)->owner))
        pass_patch_status(pass, &owner->meta);
    return pass_set_owner(pass, orphan, &owner->meta);
}

static void adopt_orphans(Pass *pass, const Workload *workload)
{
    Symbol namespace = workload->meta.namespace;
    if (workload->meta.kind == KIND_DEPLOYMENT) {
        Objects sets = catalog_by_arrival(catalog_orphan_replica_sets(pass->catalog, namespace), pass->arena);
        SPAN_EACH (set, sets) {
            if (is_orphan(*set) && belongs(workload, *set))
                adopt(pass, workload, *set);
        }
        return;
    }
    Pods selected = catalog_pods_selected(pass->catalog, namespace, &workload->selector, pass->arena);
    SPAN_EACH (pod, selected) {
        if (is_orphan(&(*pod)->meta) && belongs(workload, &(*pod)->meta))
            adopt(pass, workload, &(*pod)->meta)->detail =
                workload->meta.kind == KIND_JOB && pass_is_live(pass) ? FINALIZER_JOB_TRACKING : NULL;
    }
}

/* So that a set that is deleted without its pods, and made again, finds them up to date. */
static void adopt_revisions(Pass *pass, const Workload *set)
{
    if (!may_adopt(pass->control, set->meta.kind, KIND_CONTROLLER_REVISION))
        return;
    CATALOG_EACH (Object, revision,
                  catalog_in_namespace(pass->catalog, KIND_CONTROLLER_REVISION, set->meta.namespace)) {
        if (is_orphan(revision) && selector_matches(&set->selector, revision->labels))
            adopt(pass, set, revision);
    }
}

static bool has_leftovers(const Pass *pass, const Workload *workload, Kind kind)
{
    CATALOG_EACH (Object, object, catalog_owned_by(pass->catalog, kind, &workload->meta)) {
        if (is_left_over(pass->control, workload, object))
            return true;
    }
    return false;
}

static bool claim(Pass *pass, const Workload *workload)
{
    if (pass_is_live(pass) && (has_leftovers(pass, workload, kind_owned_by(workload->meta.kind)) ||
                               has_leftovers(pass, workload, KIND_CONTROLLER_REVISION)))
        return false;
    release_strays(pass, workload);
    adopt_orphans(pass, workload);
    adopt_revisions(pass, workload);
    if (pass_has_acted(pass))
        return false;
    if (pass_is_live(pass)) /* Its status has waited for this. */
        agenda_mark(pass->control->agenda, key_for(pass->batch.key, DUTY_STATUS));
    return true;
}

Roster *ownership_claim(Pass *pass, const Workload *workload)
{
    if (!workload || workload->meta.deleted)
        return NULL;
    Roster *roster = rosters_find(&pass->control->rosters, key_of(&workload->meta));
    roster->is_claimed = roster->is_claimed || claim(pass, workload);
    return roster->is_claimed ? roster : NULL;
}
