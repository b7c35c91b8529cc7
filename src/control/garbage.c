/* Only an owner that was seen to go counts as deleted: one that is merely absent may have been left out of the input.
 */
#include "control/garbage.h"

#include "control/controller.h"

static void collect(Pass *pass, const Object *object)
{
    if (!pass->memory->was_deleted)
        return;
    Key key = pass->batch.key;
    Object owner = {.kind = key.kind, .namespace = key.namespace, .name = key.name};
    for (Kind kind = 0; kind < KIND_OTHER; kind++) {
        Objects dependents = catalog_by_arrival(catalog_owned_by(pass->catalog, kind, &owner), pass->arena);
        SPAN_EACH (dependent, dependents) {
            if (!object && !(*dependent)->deleted)
                pass_delete(pass, *dependent, CAUSE_OWNER_DELETED, "");
        }
    }
    pass->memory->was_deleted = !object && pass_has_acted(pass);
}

static void observe_owner(Control *control, const Object *before, const Object *after)
{
    if (!after)
        agenda_recall(control->agenda, key_of(before))->was_deleted = true;
}

bool garbage_claim_is_in_use(const Catalog *catalog, const Object *claim, Arena *arena)
{
    CATALOG_EACH (Pod, pod, catalog_in_namespace(catalog, KIND_POD, claim->namespace)) {
        SPAN_EACH (use, pod->spec->claims) {
            if (*pod->node && g_str_equal(pod_claim_name(arena, pod, use), claim->name))
                return true;
        }
    }
    return false;
}

static void release_claim(Pass *pass, const Object *claim)
{
    if (claim && claim->deleted && !pass_is_live(pass) && !garbage_claim_is_in_use(pass->catalog, claim, pass->arena))
        pass_delete(pass, claim, CAUSE_CLEANUP, "");
}

static void mark_terminating_claims(Control *control, const Pod *pod)
{
    SPAN_EACH (use, pod->spec->claims) {
        const Object *claim = catalog_find(control->catalog, KIND_CLAIM, pod->meta.namespace,
                                           pod_claim_name(&control->scratch, pod, use));
        if (claim && claim->deleted)
            agenda_mark(control->agenda, key_of(claim));
    }
}

/* A StatefulSet makes a new claim for a pod that waits. Its claims have its name in theirs. */
static void mark_stateful_sets(Control *control, const Object *claim)
{
    CATALOG_EACH (Workload, set, catalog_in_namespace(control->catalog, KIND_STATEFUL_SET, claim->namespace)) {
        if (set->stateful.claim_templates.n > 0 && strstr(claim->name, set->meta.name)) {
            roster_forget_slots(rosters_find(&control->rosters, key_of(&set->meta)));
            agenda_mark(control->agenda, key_of(&set->meta));
        }
    }
}

static void observe_claim_use(Control *control, const Object *before, const Object *after)
{
    if (!after && before->kind == KIND_POD)
        mark_terminating_claims(control, (const Pod *)before);
    else if (!after && before->owner.kind != KIND_POD)
        mark_stateful_sets(control, before);
}

const Controller garbage_collector = {
    KIND_OTHER,
    collect,
    observe_owner,
    WATCH(KIND_REPLICATION_CONTROLLER) | WATCH(KIND_REPLICA_SET) | WATCH(KIND_DEPLOYMENT) | WATCH(KIND_STATEFUL_SET) |
        WATCH(KIND_DAEMON_SET) | WATCH(KIND_JOB) | WATCH(KIND_CRON_JOB),
};

const Controller claim_protection = {KIND_CLAIM, release_claim, observe_claim_use, WATCH(KIND_POD) | WATCH(KIND_CLAIM)};
