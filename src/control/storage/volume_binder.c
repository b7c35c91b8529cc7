#include "control/storage/volume_binder.h"

#include "api/storage_class.h"
#include "control/controller.h"
#include "control/documents.h"

#define ANNOTATION_BETA_PROVISIONER "volume.beta.kubernetes.io/storage-provisioner"
#define REMINDER_PERIOD (300 * INSTANT_SECOND)
#define REST_FOR_EACH_CLAIM 200

/* Stands for every unbound claim, so that many new volumes cost one pass over them. */
#define ALL_CLAIMS ((Key){KIND_CLAIM, SYMBOL_EMPTY, SYMBOL_EMPTY})

void volume_binder_reserve(Arena *arena, Value *volume, const Claim *claim)
{
    Value *reference = document_map(arena, volume, "spec.claimRef");
    value_set_text(arena, reference, "apiVersion", "v1");
    value_set_text(arena, reference, "kind", kind_name(KIND_CLAIM));
    value_set_text(arena, reference, "namespace", claim->meta.namespace);
    value_set_text(arena, reference, "name", claim->meta.name);
    value_set_text(arena, reference, "uid", claim->meta.uid);
}

static void set_phase(Pass *pass, const Object *object, const char *phase)
{
    value_set_text(pass->arena, pass_patch_status(pass, object), "phase", phase);
}

static bool is_in_phase(Pass *pass, const Object *object, const char *phase)
{
    return value_text_is(value_at(object_document(pass->arena, object), "status.phase"), phase);
}

static void report_binding(Pass *pass, const Claim *claim, const Volume *volume)
{
    Arena *arena = pass->arena;
    Value *status = pass_patch_status(pass, &claim->meta);
    value_set_text(arena, status, "phase", "Bound");
    if (!pass_is_live(pass))
        return;
    Value *offer = value_get(object_document(arena, &volume->meta), "spec");
    value_set(status, "accessModes", value_remove(offer, "accessModes"));
    value_set(status, "capacity", value_remove(offer, "capacity"));
    if (*volume->terms.attributes_class)
        value_set_text(arena, status, "currentVolumeAttributesClassName", volume->terms.attributes_class);
}

/* The volume first: if two claims want it, the second patch fails, and that claim stays free. */
static void bind_to(Pass *pass, const Claim *claim, const Volume *volume)
{
    if (!*volume->claim_uid) {
        Value *reservation = pass_patch(pass, &volume->meta);
        volume_binder_reserve(pass->arena, reservation, claim);
        if (!*volume->claim_name && pass_is_live(pass))
            document_annotate(pass->arena, reservation, ANNOTATION_BOUND_BY_CONTROLLER, "yes");
    }
    set_phase(pass, &volume->meta, "Bound");
    Value *patch = pass_patch(pass, &claim->meta);
    value_set_text(pass->arena, document_map(pass->arena, patch, "spec"), "volumeName", volume->meta.name);
    document_annotate(pass->arena, patch, ANNOTATION_BIND_COMPLETED, "yes");
    if (!*claim->volume_name && pass_is_live(pass))
        document_annotate(pass->arena, patch, ANNOTATION_BOUND_BY_CONTROLLER, "yes");
    report_binding(pass, claim, volume);
}

static bool offers_modes(const Volume *volume, const Claim *claim)
{
    return (volume->terms.access_modes & claim->terms.access_modes) == claim->terms.access_modes;
}

/* NULL if it satisfies. A claim that names its volume is not held to its own selector, nor to the volume's phase. */
static const char *why_unsatisfying(const Volume *volume, const Claim *claim)
{
    const StorageTerms *offer = &volume->terms, *wish = &claim->terms;
    if (volume->meta.deleted)
        return "the volume is marked for deletion";
    if (offer->bytes < wish->bytes)
        return "requested PV is too small";
    if (offer->class_name != wish->class_name)
        return "storageClassName does not match";
    if (offer->attributes_class != wish->attributes_class)
        return "volumeAttributesClassName does not match";
    if (offer->is_block != wish->is_block)
        return "incompatible volumeMode";
    return offers_modes(volume, claim) ? NULL : "incompatible accessMode";
}

/* Says why a claim waits. Each new volume has all of them tried again, so the same reason is repeated only now and
 * then, lest its event expire. */
static void tell_wait(Pass *pass, const Claim *claim, bool is_warning, const char *reason, const char *note)
{
    Memory *memory = pass->memory;
    if (!pass_is_live(pass) || (g_strcmp0(memory->told, reason) == 0 && !pass_has_reached(pass, memory->next_look)))
        return;
    (is_warning ? pass_warn : pass_event)(pass, &claim->meta, reason, "%s", note);
    memory->told = reason;
    memory->next_look = pass->now + REMINDER_PERIOD;
    pass_has_reached(pass, memory->next_look);
}

static void bind_named(Pass *pass, const Claim *claim)
{
    const Volume *volume = catalog_get(pass->catalog, KIND_VOLUME, SYMBOL_EMPTY, claim->volume_name);
    if (!volume)
        return;
    const char *mismatch = *volume->claim_name ? NULL : why_unsatisfying(volume, claim);
    if (mismatch)
        tell_wait(pass, claim, true, "VolumeMismatch",
                  arena_printf(pass->arena, "Cannot bind to requested volume \"%s\": %s", volume->meta.name, mismatch));
    else if (*volume->claim_name && !volume_is_reserved_for(volume, claim))
        tell_wait(pass, claim, true, "FailedBinding",
                  arena_printf(pass->arena, "volume \"%s\" already bound to a different claim.", volume->meta.name));
    else
        bind_to(pass, claim, volume);
}

static void lose(Pass *pass, const Claim *claim, const char *reason, const char *message)
{
    Value *status = pass_patch_status(pass, &claim->meta);
    value_set_text(pass->arena, status, "phase", "Lost");
    value_set(status, "accessModes", value_new(pass->arena, VALUE_NULL));
    value_set(status, "capacity", value_new(pass->arena, VALUE_NULL));
    pass_warn(pass, &claim->meta, reason, "%s", message);
}

/* Only on a live cluster: a dump may leave a claim's volume out. */
static void check_binding(Pass *pass, const Claim *claim)
{
    const Volume *volume = catalog_get(pass->catalog, KIND_VOLUME, SYMBOL_EMPTY, claim->volume_name);
    if (volume && (!*volume->claim_name || volume_is_reserved_for(volume, claim))) {
        if (!*volume->claim_uid)
            bind_to(pass, claim, volume);
        else if (!is_in_phase(pass, &claim->meta, "Bound"))
            report_binding(pass, claim, volume);
    } else if (!claim->is_lost && volume) {
        lose(pass, claim, "ClaimMisbound", "Two claims are bound to the same volume, this one is bound incorrectly");
    } else if (!claim->is_lost) {
        pass_confirm_gone(pass, KIND_VOLUME, "", claim->volume_name, "");
        lose(pass, claim, "ClaimLost", "Bound claim has lost its PersistentVolume. Data on the volume is lost!");
    }
}

/* Volumes that offer fewer access modes are used up first, whatever their size. One that another claim is taking is
 * passed over, or all claims that come together would ask for the same. That may yet fail, so the key wakes again. */
static const Volume *best_of(Pass *pass, Symbol reserved_for, const Claim *claim)
{
    const Volume *best = NULL;
    CATALOG_EACH (Volume, volume, catalog_volumes_claimed_as(pass->catalog, reserved_for)) {
        if (!volume_suits(volume, claim) || !offers_modes(volume, claim))
            continue;
        if (pass_is_live(pass) && agenda_awaits(pass->control->agenda, KIND_CLAIM, &volume->meta)) {
            pass_has_reached(pass, pass->now + INSTANT_SECOND);
            continue;
        }
        int more_modes =
            best ? __builtin_popcount(volume->terms.access_modes) - __builtin_popcount(best->terms.access_modes) : 0;
        if (more_modes < 0 || (more_modes == 0 && volume_is_better(volume, best)))
            best = volume;
    }
    return best;
}

/* A claim that was made while there was no default class gets the one that comes later. */
static void assign_default_class(Pass *pass, const Claim *claim)
{
    const StorageClass *class = default_storage_class(pass->catalog);
    if (!class || value_at(object_document(pass->arena, &claim->meta), "spec.storageClassName")) {
        tell_wait(pass, claim, false, "FailedBinding",
                  "no persistent volumes available for this claim and no storage class is set");
        return;
    }
    Value *spec = document_map(pass->arena, pass_patch(pass, &claim->meta), "spec");
    value_set_text(pass->arena, spec, "storageClassName", class->meta.name);
}

static void ask_provisioner(Pass *pass, const Claim *claim, const StorageClass *class)
{
    const Object *object = &claim->meta;
    const char *driver = class ? storage_provisioner_driver(class->provisioner) : NULL;
    if (!class) {
        tell_wait(pass, claim, true, "ProvisioningFailed",
                  arena_printf(pass->arena, "storageclass.storage.k8s.io \"%s\" not found", claim->terms.class_name));
    } else if (!storage_class_provisions(class)) {
        tell_wait(pass, claim, true, "ProvisioningFailed",
                  arena_printf(pass->arena, "no volume plugin matched name: %s", driver));
    } else if (!*claim->provisioner) {
        Value *patch = pass_patch(pass, object);
        document_annotate(pass->arena, patch, ANNOTATION_PROVISIONER, driver);
        if (pass_is_live(pass))
            document_annotate(pass->arena, patch, ANNOTATION_BETA_PROVISIONER, driver);
        pass_on_success(pass, object, "ExternalProvisioning",
                        "Waiting for a volume to be created either by the external provisioner '%s' or manually by the "
                        "system administrator. If volume creation is delayed, please verify that the provisioner is "
                        "running and correctly registered.",
                        driver);
    }
}

static void find_volume(Pass *pass, const Claim *claim)
{
    const StorageClass *class = catalog_get(pass->catalog, KIND_STORAGE_CLASS, SYMBOL_EMPTY, claim->terms.class_name);
    bool waits = class && class->waits_for_consumer;
    const Volume *volume = best_of(pass, claim->meta.name, claim);
    if (!volume && !waits)
        volume = best_of(pass, SYMBOL_EMPTY, claim);
    if (volume)
        bind_to(pass, claim, volume);
    else if (!*claim->terms.class_name)
        assign_default_class(pass, claim);
    else if (waits && !*claim->selected_node)
        tell_wait(pass, claim, false, "WaitForFirstConsumer",
                  "waiting for first consumer to be created before binding");
    else
        ask_provisioner(pass, claim, class);
}

static void mark_unbound_claims(Pass *pass)
{
    if (!pass_has_rested(pass))
        return;
    Objects claims = catalog_by_arrival(catalog_all(pass->catalog, KIND_CLAIM), pass->arena);
    pass_rest(pass, claims.n, REST_FOR_EACH_CLAIM);
    SPAN_EACH (claim, claims) {
        if (!((const Claim *)*claim)->is_bound)
            agenda_mark(pass->control->agenda, key_of(*claim));
    }
}

static void reconcile_claim(Pass *pass, const Object *object)
{
    const Claim *claim = (const Claim *)object;
    if (!claim || claim->is_bound) {
        pass->memory->told = NULL;
        pass->memory->next_look = INSTANT_UNSET;
    }
    if (key_equal(pass->batch.key, ALL_CLAIMS))
        mark_unbound_claims(pass);
    else if (claim && !claim->is_bound && !object->deleted)
        (*claim->volume_name ? bind_named : find_volume)(pass, claim);
    else if (claim && claim->is_bound && pass_is_live(pass))
        check_binding(pass, claim);
}

static void observe_for_claims(Control *control, const Object *before, const Object *after)
{
    const Volume *former = before && before->kind == KIND_VOLUME && control->is_live ? (const Volume *)before : NULL;
    if (former && *former->claim_name)
        agenda_mark(control->agenda, (Key){KIND_CLAIM, former->claim_namespace, former->claim_name});
    if (before && !after && before->kind == KIND_CLAIM && control->is_live) /* A namesake has been told nothing. */
        agenda_recall(control->agenda, key_of(before))->told = NULL;
    if (!after || control->counts[KIND_CLAIM] == 0)
        return;
    const Volume *volume = after->kind == KIND_VOLUME ? (const Volume *)after : NULL;
    if (after->kind == KIND_CLAIM) {
        if (!((const Claim *)after)->is_bound || control->is_live)
            agenda_mark(control->agenda, key_of(after));
    } else if (volume && *volume->claim_name) {
        agenda_mark(control->agenda, (Key){KIND_CLAIM, volume->claim_namespace, volume->claim_name});
    } else if (!volume || !before || volume->is_available) {
        agenda_mark(control->agenda, ALL_CLAIMS);
    }
}

static bool should_be_available(const Volume *volume)
{
    return volume && !*volume->claim_name && !volume->is_available && !volume->meta.deleted;
}

static void reconcile_volume(Pass *pass, const Object *object)
{
    if (should_be_available((const Volume *)object))
        set_phase(pass, object, "Available");
}

static void observe_volume(Control *control, G_GNUC_UNUSED const Object *before, const Object *after)
{
    if (should_be_available((const Volume *)after))
        agenda_mark(control->agenda, key_of(after));
}

const Controller claim_controller = {KIND_CLAIM, reconcile_claim, observe_for_claims,
                                     WATCH(KIND_CLAIM) | WATCH(KIND_VOLUME) | WATCH(KIND_STORAGE_CLASS),
                                     .source = VOLUME_BINDER_SOURCE};
const Controller volume_controller = {KIND_VOLUME, reconcile_volume, observe_volume, WATCH(KIND_VOLUME)};
