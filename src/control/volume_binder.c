#include "control/volume_binder.h"

#include "control/controller.h"
#include "control/documents.h"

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

/* The volume first: if two claims want it, the second patch fails, and that claim stays free. */
static void bind_to(Pass *pass, const Claim *claim, const Volume *volume)
{
    if (!*volume->claim_uid)
        volume_binder_reserve(pass->arena, pass_patch(pass, &volume->meta), claim);
    set_phase(pass, &volume->meta, "Bound");
    Value *patch = pass_patch(pass, &claim->meta);
    value_set_text(pass->arena, document_map(pass->arena, patch, "spec"), "volumeName", volume->meta.name);
    document_annotate(pass->arena, patch, ANNOTATION_BIND_COMPLETED, "yes");
    set_phase(pass, &claim->meta, "Bound");
}

static bool offers_modes(const Volume *volume, const Claim *claim)
{
    return (volume->terms.access_modes & claim->terms.access_modes) == claim->terms.access_modes;
}

/* A claim that names its volume is not held to its own selector, nor to the volume's phase. */
static void bind_named(Pass *pass, const Claim *claim)
{
    const Volume *volume = catalog_get(pass->catalog, KIND_VOLUME, SYMBOL_EMPTY, claim->volume_name);
    if (!volume)
        return;
    const StorageTerms *offer = &volume->terms, *wish = &claim->terms;
    bool satisfies = !volume->meta.deleted && offer->bytes >= wish->bytes && offer->class_name == wish->class_name &&
                     offer->attributes_class == wish->attributes_class && offer->is_block == wish->is_block &&
                     offers_modes(volume, claim);
    if (*volume->claim_name ? volume_is_reserved_for(volume, claim) : satisfies)
        bind_to(pass, claim, volume);
}

/* Volumes that offer fewer access modes are used up first, whatever their size. */
static const Volume *best_of(const CatalogList *volumes, const Claim *claim)
{
    const Volume *best = NULL;
    CATALOG_EACH (Volume, volume, volumes) {
        if (!volume_suits(volume, claim) || !offers_modes(volume, claim))
            continue;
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
    const StorageClass *newest = NULL;
    CATALOG_EACH (StorageClass, class, catalog_all(pass->catalog, KIND_STORAGE_CLASS)) {
        if (class->is_default && (!newest || object_compare_age(&class->meta, &newest->meta) > 0))
            newest = class;
    }
    if (!newest || value_at(object_document(pass->arena, &claim->meta), "spec.storageClassName"))
        return;
    Value *spec = document_map(pass->arena, pass_patch(pass, &claim->meta), "spec");
    value_set_text(pass->arena, spec, "storageClassName", newest->meta.name);
}

static void find_volume(Pass *pass, const Claim *claim)
{
    const StorageClass *class = catalog_get(pass->catalog, KIND_STORAGE_CLASS, SYMBOL_EMPTY, claim->terms.class_name);
    bool waits = class && class->waits_for_consumer;
    const Volume *volume = best_of(catalog_volumes_claimed_as(pass->catalog, claim->meta.name), claim);
    if (!volume && !waits)
        volume = best_of(catalog_volumes_claimed_as(pass->catalog, SYMBOL_EMPTY), claim);
    if (volume)
        bind_to(pass, claim, volume);
    else if (!*claim->terms.class_name)
        assign_default_class(pass, claim);
    else if (class && storage_class_provisions(class) && !*claim->provisioner && (!waits || *claim->selected_node))
        document_annotate(pass->arena, pass_patch(pass, &claim->meta), ANNOTATION_PROVISIONER,
                          storage_provisioner_driver(class->provisioner));
}

static void mark_unbound_claims(Pass *pass)
{
    Objects claims = catalog_by_arrival(catalog_all(pass->catalog, KIND_CLAIM), pass->arena);
    SPAN_EACH (claim, claims) {
        if (!((const Claim *)*claim)->is_bound)
            agenda_mark(pass->control->agenda, key_of(*claim));
    }
}

static void reconcile_claim(Pass *pass, const Object *object)
{
    const Claim *claim = (const Claim *)object;
    if (key_equal(pass->batch.key, ALL_CLAIMS))
        mark_unbound_claims(pass);
    else if (claim && !claim->is_bound && !object->deleted)
        (*claim->volume_name ? bind_named : find_volume)(pass, claim);
}

static void observe_for_claims(Control *control, const Object *before, const Object *after)
{
    if (!after || control->counts[KIND_CLAIM] == 0)
        return;
    const Volume *volume = after->kind == KIND_VOLUME ? (const Volume *)after : NULL;
    if (after->kind == KIND_CLAIM) {
        if (!((const Claim *)after)->is_bound)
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
                                     WATCH(KIND_CLAIM) | WATCH(KIND_VOLUME) | WATCH(KIND_STORAGE_CLASS)};
const Controller volume_controller = {KIND_VOLUME, reconcile_volume, observe_volume, WATCH(KIND_VOLUME)};
