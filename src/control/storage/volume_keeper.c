/* Keeps the phase of each volume on a live cluster, and reclaims one whose claim is gone. */
#include "control/controller.h"
#include "control/documents.h"
#include "control/storage/provisioning.h"
#include "control/storage/volume_binder.h"

typedef struct {
    Pass *pass;
    const Volume *volume;
    const Value *document;
} Care;

static bool has(const Care *care, const char *path, const char *text)
{
    return value_text_is(value_at(care->document, path), text);
}

/* message may be NULL. */
static void enter_phase(const Care *care, const char *phase, const char *message)
{
    if (has(care, "status.phase", phase))
        return;
    Arena *arena = care->pass->arena;
    Value *status = pass_patch_status(care->pass, &care->volume->meta);
    value_set_text(arena, status, "phase", phase);
    value_set(status, "message", message ? value_new_text(arena, message) : value_new(arena, VALUE_NULL));
}

static void fail(const Care *care, const char *reason, const char *message)
{
    enter_phase(care, "Failed", message);
    pass_warn(care->pass, &care->volume->meta, reason, "%s", message);
}

/* Such a node deletes the volume itself, after its data. */
static bool is_kept_by_node(const Care *care)
{
    const Value *node = value_get(value_at(care->document, "metadata.annotations"), ANNOTATION_KEPT_ON);
    return node && catalog_find(care->pass->catalog, KIND_NODE, "", value_text(node));
}

static void release(const Care *care)
{
    const Volume *volume = care->volume;
    const char *policy = value_text_at(care->document, "spec.persistentVolumeReclaimPolicy");
    bool deletes = g_str_equal(policy, "Delete") && !volume->meta.deleted;
    bool has_driver =
        *volume->driver || (*volume->provisioned_by && !g_str_has_prefix(volume->provisioned_by, "kubernetes.io/"));
    if (has(care, "status.phase", "Failed"))
        return;
    if (!has(care, "status.phase", "Released")) {
        enter_phase(care, "Released", NULL);
    } else if (deletes && g_str_equal(volume->provisioned_by, PROVISIONER_SIMULATED)) {
        if (!is_kept_by_node(care))
            pass_delete(care->pass, &volume->meta, CAUSE_CLEANUP, "")->is_exact = true;
    } else if (deletes && !has_driver) {
        fail(care, "VolumeFailedDelete",
             arena_printf(care->pass->arena,
                          "error getting deleter volume plugin for volume \"%s\": no deletable volume plugin matched",
                          volume->meta.name));
    } else if (g_str_equal(policy, "Recycle") && !volume->meta.deleted) {
        fail(care, "VolumeFailedRecycle", "No recycler plugin found for the volume!");
    }
}

/* A released volume may lose its data, and the cache may only be late with the claim. */
static void release_if_claim_is_gone(const Care *care)
{
    const Volume *volume = care->volume;
    pass_confirm_gone(care->pass, KIND_CLAIM, volume->claim_namespace, volume->claim_name, volume->claim_uid);
    size_t asked = care->pass->batch.actions.n;
    release(care);
    if (care->pass->batch.actions.n == asked) /* Nothing hangs on the answer. */
        care->pass->batch.actions.n--;
}

/* Its claim took another volume. A reservation that a user made stays, but for the uid. */
static void unbind(const Care *care)
{
    Arena *arena = care->pass->arena;
    Value *patch = pass_patch(care->pass, &care->volume->meta);
    if (value_get(value_at(care->document, "metadata.annotations"), ANNOTATION_BOUND_BY_CONTROLLER)) {
        value_set(document_map(arena, patch, "spec"), "claimRef", value_new(arena, VALUE_NULL));
        value_set(document_map(arena, patch, "metadata.annotations"), ANNOTATION_BOUND_BY_CONTROLLER,
                  value_new(arena, VALUE_NULL));
    } else {
        value_set(document_map(arena, patch, "spec.claimRef"), "uid", value_new(arena, VALUE_NULL));
    }
}

static void reconcile(Pass *pass, const Object *object)
{
    const Volume *volume = (const Volume *)object;
    if (!volume)
        return;
    const Care care = {pass, volume, object_document(pass->arena, object)};
    const Claim *claim = catalog_get(pass->catalog, KIND_CLAIM, volume->claim_namespace, volume->claim_name);
    if (!*volume->claim_uid) {
        enter_phase(&care, "Available", NULL);
    } else if (!claim || claim->meta.uid != volume->claim_uid) {
        release_if_claim_is_gone(&care);
    } else if (claim->volume_name == object->name) {
        enter_phase(&care, "Bound", NULL);
    } else if (*claim->volume_name) {
        bool is_disposable = *volume->provisioned_by && has(&care, "spec.persistentVolumeReclaimPolicy", "Delete");
        (is_disposable ? release : unbind)(&care);
    }
}

static void mark_provisioned(Control *control)
{
    CATALOG_EACH (Volume, volume, catalog_all(control->catalog, KIND_VOLUME)) {
        if (g_str_equal(volume->provisioned_by, PROVISIONER_SIMULATED))
            agenda_mark(control->agenda, key_of(&volume->meta));
    }
}

static void observe(Control *control, const Object *before, const Object *after)
{
    const Object *object = after ? after : before;
    if (object->kind == KIND_VOLUME) {
        agenda_mark(control->agenda, key_of(object));
        return;
    }
    if (object->kind == KIND_NODE) {
        if (!after)
            mark_provisioned(control);
        return;
    }
    CATALOG_EACH (Volume, volume, catalog_volumes_claimed_as(control->catalog, object->name)) {
        if (volume->claim_namespace == object->namespace)
            agenda_mark(control->agenda, key_of(&volume->meta));
    }
}

const Controller volume_keeper = {
    KIND_VOLUME,
    reconcile,
    observe,
    WATCH(KIND_VOLUME) | WATCH(KIND_CLAIM) | WATCH(KIND_NODE),
    .source = VOLUME_BINDER_SOURCE,
};
