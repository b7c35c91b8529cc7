#include "control/workloads/roster.h"

#include "api/workload.h"

Roster *rosters_find(const Rosters *rosters, Key key)
{
    return table_find(&rosters->table, key_hash(key), key_starts, &key);
}

static Roster *ensure_roster(Rosters *rosters, Key key)
{
    Roster *roster = rosters_find(rosters, key);
    if (!roster) {
        roster = g_new0(Roster, 1);
        roster->key = key_ref(key);
        table_add(&rosters->table, key_hash(key), roster);
    }
    return roster;
}

void roster_forget_slots(Roster *roster)
{
    if (roster)
        slots_free(g_steal_pointer(&roster->slots));
}

static void free_roster(void *entry)
{
    Roster *roster = entry;
    key_unref(roster->key);
    slots_free(roster->slots);
    g_free(roster);
}

static void drop_if_empty(Rosters *rosters, Roster *roster)
{
    if (roster->has_workload || roster->active + roster->terminating + roster->succeeded + roster->failed > 0)
        return;
    table_remove(&rosters->table, key_hash(roster->key), roster);
    free_roster(roster);
}

static void count_pod(Rosters *rosters, const Pod *pod, int step)
{
    if (!pod || !kind_is_workload(pod->meta.owner.kind))
        return;
    Roster *roster = ensure_roster(rosters, key_of_owner(&pod->meta));
    roster->active += step * pod_is_active(pod);
    roster->ready += step * (pod_is_active(pod) && pod->ready);
    roster->pending += step * (pod_is_active(pod) && !*pod->node);
    roster->terminating += step * (pod->meta.deleted && !pod_is_finished(pod));
    roster->succeeded += step * (pod->phase == PHASE_SUCCEEDED);
    roster->failed += step * (pod->phase == PHASE_FAILED);
    if (roster->slots)
        (step > 0 ? slots_add_pod : slots_remove_pod)(roster->slots, pod);
    drop_if_empty(rosters, roster);
}

void rosters_observe(Rosters *rosters, const Object *before, const Object *after)
{
    const Object *object = after ? after : before;
    if (object->kind == KIND_POD) {
        count_pod(rosters, (const Pod *)before, -1);
        count_pod(rosters, (const Pod *)after, +1);
    } else if (object->kind == KIND_CONTROLLER_REVISION) {
        roster_forget_slots(rosters_find(rosters, key_of_owner(object)));
    } else if (kind_is_workload(object->kind)) {
        Roster *roster = ensure_roster(rosters, key_of(object));
        roster->has_workload = after != NULL;
        if (!rosters->trusts_generations || !before || !after || before->generation != after->generation ||
            before->uid != after->uid)
            roster_forget_slots(roster);
        drop_if_empty(rosters, roster);
    }
}

void rosters_clear(Rosters *rosters)
{
    table_clear(&rosters->table, free_roster);
}
