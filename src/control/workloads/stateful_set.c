#include "control/workloads/stateful_set.h"

#include "control/documents.h"
#include "control/workloads/ownership.h"
#include "control/workloads/revision.h"
#include "control/workloads/stateful_claims.h"

/* As many pods as Kubernetes supports in a cluster. Each ordinal takes memory, and replicas may be 2^31. */
enum { MOST_LIVE_ORDINALS = 150000 };

typedef struct {
    Pass *pass;
    const Workload *set;
    const Revision *current, *update; /* Ordinals below the partition keep the first. */
    Slots *slots;
} Sync;

int64_t stateful_set_ordinal(const Workload *set, const char *pod_name)
{
    size_t length = strlen(set->meta.name);
    if (strncmp(pod_name, set->meta.name, length) != 0 || pod_name[length] != '-')
        return -1;
    const char *digits = pod_name + length + 1;
    uint64_t ordinal;
    bool is_padded = digits[0] == '0' && digits[1];
    return !is_padded && g_ascii_string_to_unsigned(digits, 10, 0, UINT32_MAX, &ordinal, NULL) ? (int64_t)ordinal : -1;
}

void stateful_pod_label(Arena *arena, Value *pod, const char *pod_name)
{
    document_label(arena, pod, LABEL_POD_NAME, pod_name);
    document_label(arena, pod, "apps.kubernetes.io/pod-index", strrchr(pod_name, '-') + 1);
}

static Symbol slot_of(const Pod *pod)
{
    return pod->meta.name;
}

static const Pod *pod_in(const Slot *slot)
{
    return slot->pods ? slot->pods->data : NULL;
}

static bool is_below_partition(const Workload *set, const Slot *slot)
{
    return slot->rank - set->stateful.first_ordinal < set->stateful.partition;
}

static bool judge(void *context, Slot *slot)
{
    const Sync *sync = context;
    const Workload *set = sync->set;
    const Pod *pod = pod_in(slot);
    slot->rank = stateful_set_ordinal(set, slot->name);
    if (!stateful_set_wants(set, slot->rank)) {
        slot->marks = pod && slot->rank >= 0 ? MARK(SLOT_SURPLUS) : 0;
        return true;
    }
    if (pod && !pod->meta.deleted && !revision_made(sync->update, pod))
        slot->marks |= MARK(SLOT_OUTDATED);
    if (pod && pass_finds_available(sync->pass, pod, set->min_ready_seconds))
        return true;
    slot->marks |= MARK(SLOT_UNAVAILABLE);
    bool waits_for_claims =
        pod && pod_is_active(pod) && !*pod->node && stateful_claims_are_missing(sync->pass, set, slot->name);
    if (!pod || waits_for_claims || (pod_is_finished(pod) && !pod->meta.deleted))
        slot->marks |= MARK(SLOT_VACANT);
    return !waits_for_claims && !(pod && pod->ready);
}

static Slots *make_slots(const Pass *pass, const Workload *set)
{
    Slots *slots = slots_new(slot_of);
    g_autoptr(GString) name = g_string_new(NULL);
    int64_t count = pass_is_live(pass) ? MIN(set->replicas, MOST_LIVE_ORDINALS) : set->replicas;
    for (int64_t i = 0; i < count; i++) {
        g_string_printf(name, "%s-%" G_GINT64_FORMAT, set->meta.name, set->stateful.first_ordinal + i);
        Symbol symbol = symbol_new(name->str);
        slots_touch(slots, symbol);
        symbol_unref(symbol);
    }
    CATALOG_EACH (Pod, pod, catalog_owned_by(pass->catalog, KIND_POD, &set->meta))
        slots_add_pod(slots, pod);
    return slots;
}

/* A claim template takes the place of a volume of the same name. */
static void mount_claims(const Sync *sync, Value *spec, const Slot *slot)
{
    Arena *arena = sync->pass->arena;
    SPAN_EACH (name, sync->set->stateful.claim_templates) {
        Value *volumes = value_ensure(arena, spec, "volumes", VALUE_LIST);
        Value *namesake = value_find(volumes, "name", *name);
        if (namesake)
            value_unlink(volumes, namesake);
        Value *volume = value_append(volumes, value_new(arena, VALUE_MAP));
        value_set_text(arena, volume, "name", *name);
        value_set_text(arena, document_map(arena, volume, "persistentVolumeClaim"), "claimName",
                       stateful_claim_name(arena, *name, slot->name));
    }
}

static void tell_of_pod(const Sync *sync)
{
    const Object *set = &sync->set->meta;
    bool creates = pass_last(sync->pass)->verb == VERB_CREATE;
    const char *verb = creates ? "create" : "delete";
    pass_on_success(sync->pass, set, creates ? "SuccessfulCreate" : "SuccessfulDelete",
                    "%s Pod {name} in StatefulSet %s successful", verb, set->name);
    pass_on_failure(sync->pass, set, creates ? "FailedCreate" : "FailedDelete",
                    "%s Pod {name} in StatefulSet %s failed error: {error}", verb, set->name);
}

static void delete_pod(const Sync *sync, const Pod *pod, Cause cause)
{
    pass_delete(sync->pass, &pod->meta, cause, "");
    tell_of_pod(sync);
}

/* A strategy that was given a type and nothing else gets no partition. A pod that the rollout has not reached then
 * comes back as it was. */
static bool keeps_current_revision(const Sync *sync, const Value *set_spec, const Slot *slot)
{
    const Workload *set = sync->set;
    if (pass_is_live(sync->pass) && set->strategy == UPDATE_ROLLING &&
        !value_at(set_spec, "updateStrategy.rollingUpdate"))
        return slot->rank - set->stateful.first_ordinal < (int64_t)slots_count(sync->slots, SLOT_OUTDATED);
    return is_below_partition(set, slot);
}

static void create_pod(const Sync *sync, const Slot *slot)
{
    Arena *arena = sync->pass->arena;
    const Object *set = &sync->set->meta;
    const Value *set_spec = value_get(object_document(arena, set), "spec");
    const Revision *revision = keeps_current_revision(sync, set_spec, slot) ? sync->current : sync->update;
    Value *pod = document_from_template(arena, KIND_POD, template_of(arena, &revision->meta), slot->name, set);
    value_set_text(arena, value_get(pod, "metadata"), "generateName", arena_printf(arena, "%s-", set->name));
    document_label(arena, pod, LABEL_REVISION_HASH, revision_label(revision));
    stateful_pod_label(arena, pod, slot->name);
    Value *spec = document_map(arena, pod, "spec");
    value_set_text(arena, spec, "hostname", slot->name);
    if (*value_text_at(set_spec, "serviceName"))
        value_set_text(arena, spec, "subdomain", value_text_at(set_spec, "serviceName"));
    mount_claims(sync, spec, slot);
    pass_create(sync->pass, KIND_POD, pod, 1);
    tell_of_pod(sync);
}

static void fill(const Sync *sync, const Slot *slot)
{
    const Pod *pod = pod_in(slot);
    if (pod && pod_is_finished(pod)) {
        delete_pod(sync, pod, CAUSE_CLEANUP);
        return;
    }
    stateful_claims_create(sync->pass, sync->set, slot->name);
    if (!pod && !(pass_is_live(sync->pass) && stateful_claims_are_going(sync->pass, sync->set, slot->name)))
        create_pod(sync, slot);
}

static void condemn(const Sync *sync, const Slot *slot)
{
    if (pod_in(slot)->meta.deleted)
        return;
    if (pass_is_live(sync->pass))
        stateful_claims_assign(sync->pass, sync->set, pod_in(slot));
    delete_pod(sync, pod_in(slot), CAUSE_SCALE_DOWN);
}

static bool is_available(const Sync *sync, const Slot *slot)
{
    return pass_finds_available(sync->pass, pod_in(slot), sync->set->min_ready_seconds);
}

/* The highest goes first. While it is unhealthy it goes only if it is the one such. */
static void condemn_highest(const Sync *sync, const Slot *highest)
{
    const Slot *slot = is_available(sync, highest) ? highest : slots_first(sync->slots, SLOT_SURPLUS);
    while (slot != highest && is_available(sync, slot))
        slot = slots_next(sync->slots, SLOT_SURPLUS, slot);
    if (slot == highest)
        condemn(sync, highest);
}

/* Each returns whether an update may go on. */
static bool scale_in_order(const Sync *sync)
{
    const Slot *lowest = slots_first(sync->slots, SLOT_UNAVAILABLE), *highest = slots_last(sync->slots, SLOT_SURPLUS);
    if (lowest && lowest->marks & MARK(SLOT_VACANT))
        fill(sync, lowest);
    else if (!lowest && highest)
        condemn_highest(sync, highest);
    return !lowest && !highest;
}

enum { MOST_ACTIONS = 500 }; /* Bounds the memory of one batch. Its effects bring the next. */

/* Only like actions go to a live server together, so claims and pods must not take turns. */
static bool create_claims_first(const Sync *sync)
{
    const Slot *slot = slots_first(sync->slots, SLOT_VACANT);
    for (size_t i = 0; slot && i < MOST_ACTIONS; i++, slot = slots_next(sync->slots, SLOT_VACANT, slot))
        stateful_claims_create(sync->pass, sync->set, slot->name);
    return pass_has_acted(sync->pass);
}

static bool scale_in_parallel(const Sync *sync)
{
    if (pass_is_live(sync->pass) && create_claims_first(sync))
        return false;
    const Slots *slots = sync->slots;
    const Slot *slot = slots_first(slots, SLOT_VACANT);
    for (; slot && sync->pass->batch.actions.n < MOST_ACTIONS; slot = slots_next(slots, SLOT_VACANT, slot))
        fill(sync, slot);
    for (slot = slots_first(slots, SLOT_SURPLUS); slot; slot = slots_next(slots, SLOT_SURPLUS, slot))
        condemn(sync, slot);
    return !pass_has_acted(sync->pass);
}

/* From the highest ordinal down, each once all above it are available. */
static void roll(const Sync *sync)
{
    const Slot *outdated = slots_last(sync->slots, SLOT_OUTDATED),
               *unavailable = slots_last(sync->slots, SLOT_UNAVAILABLE);
    if (outdated && !is_below_partition(sync->set, outdated) && (!unavailable || unavailable->rank <= outdated->rank))
        delete_pod(sync, pod_in(outdated), CAUSE_ROLLOUT);
}

/* All of the status that a plan needs. */
static void record_revision(const Sync *sync)
{
    bool is_rolled_out = slots_count(sync->slots, SLOT_OUTDATED) + slots_count(sync->slots, SLOT_UNAVAILABLE) == 0;
    Symbol name = (is_rolled_out ? sync->update : sync->current)->meta.name;
    if (name != sync->set->stateful.current_revision)
        value_set_text(sync->pass->arena, pass_patch_status(sync->pass, &sync->set->meta), "currentRevision", name);
}

static void reconcile(Pass *pass, const Object *object)
{
    const Workload *set = (const Workload *)object;
    Roster *roster = ownership_claim(pass, set);
    const Revision *update = roster ? revision_ensure(pass, set) : NULL;
    if (!update)
        return;
    const Revision *current =
        catalog_get(pass->catalog, KIND_CONTROLLER_REVISION, object->namespace, set->stateful.current_revision);
    if (!roster->slots)
        roster->slots = make_slots(pass, set);
    Sync sync = {pass, set, current ? current : update, update, roster->slots};
    slots_refresh(sync.slots, judge, &sync);
    if (!pass_is_live(pass))
        record_revision(&sync);
    if (pass_has_acted(pass))
        return;
    bool may_roll = set->stateful.is_parallel ? scale_in_parallel(&sync) : scale_in_order(&sync);
    if (may_roll && set->strategy == UPDATE_ROLLING)
        roll(&sync);
}

/* A set's claims have its name in theirs. */
static void observe_claim(Control *control, const Object *before, const Object *after)
{
    const Object *claim = after ? after : before;
    g_assert(claim);
    if (!control->is_live || (before && after && before->owner.uid == after->owner.uid))
        return;
    CATALOG_EACH (Workload, set, catalog_in_namespace(control->catalog, KIND_STATEFUL_SET, claim->namespace)) {
        if (set->stateful.claim_templates.n > 0 && strstr(claim->name, set->meta.name))
            control_mark_workload(control, key_of(&set->meta));
    }
}

const Controller stateful_set_controller = {KIND_STATEFUL_SET, reconcile, observe_claim, WATCH(KIND_CLAIM),
                                            .source = "statefulset-controller"};
