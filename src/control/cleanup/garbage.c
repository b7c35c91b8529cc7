/* In a plan, deletes what a deleted object leaves behind. Only an owner that was seen to go counts as deleted: one that
 * is merely absent may have been left out of the input. collector.c does this work on a live cluster. */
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

const Controller garbage_collector = {
    KIND_OTHER,
    collect,
    observe_owner,
    WATCH(KIND_REPLICATION_CONTROLLER) | WATCH(KIND_REPLICA_SET) | WATCH(KIND_DEPLOYMENT) | WATCH(KIND_STATEFUL_SET) |
        WATCH(KIND_DAEMON_SET) | WATCH(KIND_JOB) | WATCH(KIND_CRON_JOB),
};
