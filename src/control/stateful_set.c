#include "control/stateful_set.h"

#include "control/documents.h"
#include "control/ownership.h"
#include "control/revision.h"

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

static Symbol slot_of(const Pod *pod)
{
    return pod->meta.name;
}

static const Pod *pod_in(const Slot *slot)
{
    return slot->pods ? slot->pods->data : NULL;
}

static const char *claim_name(const Sync *sync, const char *template_name, const Slot *slot)
{
    return arena_printf(sync->pass->arena, "%s-%s", template_name, slot->name);
}

static bool has_claim(const Sync *sync, const char *name)
{
    return catalog_find(sync->pass->catalog, KIND_CLAIM, sync->set->meta.namespace, name);
}

static bool lacks_claims(const Sync *sync, const Slot *slot)
{
    SPAN_EACH (name, sync->set->stateful.claim_templates) {
        if (!has_claim(sync, claim_name(sync, *name, slot)))
            return true;
    }
    return false;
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
    int64_t index = slot->rank - set->stateful.first_ordinal;
    if (index < 0 || index >= set->replicas) {
        slot->marks = pod && slot->rank >= 0 ? MARK(SLOT_SURPLUS) : 0;
        return true;
    }
    if (pod && !pod->meta.deleted && !revision_made(sync->update, pod))
        slot->marks |= MARK(SLOT_OUTDATED);
    if (pod && pass_finds_available(sync->pass, pod, set->min_ready_seconds))
        return true;
    slot->marks |= MARK(SLOT_UNAVAILABLE);
    bool waits_for_claims = pod && pod_is_active(pod) && !*pod->node && lacks_claims(sync, slot);
    if (!pod || waits_for_claims || (pod_is_finished(pod) && !pod->meta.deleted))
        slot->marks |= MARK(SLOT_VACANT);
    return !waits_for_claims && !(pod && pod->ready);
}

static Slots *make_slots(const Pass *pass, const Workload *set)
{
    Slots *slots = slots_new(slot_of);
    g_autoptr(GString) name = g_string_new(NULL);
    for (int64_t i = 0; i < set->replicas; i++) {
        g_string_printf(name, "%s-%" G_GINT64_FORMAT, set->meta.name, set->stateful.first_ordinal + i);
        Symbol symbol = symbol_new(name->str);
        slots_touch(slots, symbol);
        symbol_unref(symbol);
    }
    CATALOG_EACH (Pod, pod, catalog_owned_by(pass->catalog, KIND_POD, &set->meta))
        slots_add_pod(slots, pod);
    return slots;
}

static void create_claims(const Sync *sync, const Slot *slot)
{
    if (!lacks_claims(sync, slot))
        return;
    Arena *arena = sync->pass->arena;
    const Object *set = &sync->set->meta;
    const Value *spec = value_get(object_document(arena, set), "spec");
    VALUE_EACH (template, value_get(spec, "volumeClaimTemplates")) {
        const char *name = claim_name(sync, value_text_at(template, "metadata.name"), slot);
        if (has_claim(sync, name))
            continue;
        Value *claim = document_from_template(arena, KIND_CLAIM, template, name, set);
        value_remove(value_get(claim, "metadata"), "ownerReferences"); /* It outlives the set. */
        VALUE_EACH (label, value_at(spec, "selector.matchLabels"))
            document_label(arena, claim, label->key, value_text(label));
        pass_create(sync->pass, KIND_CLAIM, claim, 1);
    }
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
                       claim_name(sync, *name, slot));
    }
}

static void create_pod(const Sync *sync, const Slot *slot)
{
    Arena *arena = sync->pass->arena;
    const Object *set = &sync->set->meta;
    const Revision *revision = is_below_partition(sync->set, slot) ? sync->current : sync->update;
    const Value *set_spec = value_get(object_document(arena, set), "spec");
    Value *pod = document_from_template(arena, KIND_POD, template_of(arena, &revision->meta), slot->name, set);
    document_label(arena, pod, LABEL_REVISION_HASH, revision_label(revision));
    document_label(arena, pod, "statefulset.kubernetes.io/pod-name", slot->name);
    document_label(arena, pod, "apps.kubernetes.io/pod-index", strrchr(slot->name, '-') + 1);
    Value *spec = document_map(arena, pod, "spec");
    value_set_text(arena, spec, "hostname", slot->name);
    if (*value_text_at(set_spec, "serviceName"))
        value_set_text(arena, spec, "subdomain", value_text_at(set_spec, "serviceName"));
    mount_claims(sync, spec, slot);
    pass_create(sync->pass, KIND_POD, pod, 1);
}

static void fill(const Sync *sync, const Slot *slot)
{
    const Pod *pod = pod_in(slot);
    if (pod && pod_is_finished(pod)) {
        pass_delete(sync->pass, &pod->meta, CAUSE_CLEANUP, "");
        return;
    }
    create_claims(sync, slot);
    if (!pod)
        create_pod(sync, slot);
}

static void condemn(const Sync *sync, const Slot *slot)
{
    if (!pod_in(slot)->meta.deleted)
        pass_delete(sync->pass, &pod_in(slot)->meta, CAUSE_SCALE_DOWN, "");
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

static bool scale_in_parallel(const Sync *sync)
{
    enum { MOST_ACTIONS = 500 }; /* Bounds the memory of one batch. Its effects bring the next. */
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
        pass_delete(sync->pass, &pod_in(outdated)->meta, CAUSE_ROLLOUT, "");
}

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
    record_revision(&sync);
    if (pass_has_acted(pass))
        return;
    bool may_roll = set->stateful.is_parallel ? scale_in_parallel(&sync) : scale_in_order(&sync);
    if (may_roll && set->strategy == UPDATE_ROLLING)
        roll(&sync);
}

const Controller stateful_set_controller = {KIND_STATEFUL_SET, reconcile};
