/* Creates the volumes of the classes that PROVISIONER_SIMULATED serves. */
#include "control/controller.h"
#include "control/documents.h"
#include "control/storage/provisioning.h"
#include "control/storage/volume_binder.h"

static void follow_class(Arena *arena, Value *spec, const Claim *claim, const StorageClass *class)
{
    const Value *terms = object_document(arena, &class->meta);
    const Value *size = value_at(object_document(arena, &claim->meta), "spec.resources.requests.storage");
    const char *policy = value_text_at(terms, "reclaimPolicy");
    value_set(value_get(spec, "capacity"), "storage", value_alias(arena, size));
    value_set_text(arena, spec, "persistentVolumeReclaimPolicy", *policy ? policy : "Delete");
    if (value_get(terms, "mountOptions"))
        value_set(spec, "mountOptions", value_alias(arena, value_get(terms, "mountOptions")));
}

/* On a real node of berth's the volume is a folder, which that node makes, and removes once it is released. */
static void keep_on_node(Arena *arena, Value *volume, const Node *node)
{
    const Value *annotations = value_at(object_document(arena, &node->meta), "metadata.annotations");
    const char *folder = value_text(value_get(annotations, ANNOTATION_VOLUMES_DIR));
    Symbol host = labels_find(node->meta.labels, LABEL_HOSTNAME);
    if (*folder != '/' || !host || labels_find(node->meta.labels, LABEL_SIMULATED))
        return;
    Value *spec = value_get(volume, "spec");
    value_remove(spec, "csi");
    value_remove(spec, "nodeAffinity");
    value_set_text(arena, document_map(arena, spec, "local"), "path",
                   arena_printf(arena, "%s/%s", folder, value_text_at(volume, "metadata.name")));
    provisioning_pin(arena, volume, LABEL_HOSTNAME, host);
    document_annotate(arena, volume, ANNOTATION_KEPT_ON, node->meta.name);
}

/* The class of a claim that waits for the simulated provisioner, or NULL. */
static const StorageClass *class_to_simulate(const Catalog *catalog, const Claim *claim)
{
    if (!claim || claim->meta.deleted || *claim->volume_name || !*claim->provisioner)
        return NULL;
    const StorageClass *class = catalog_get(catalog, KIND_STORAGE_CLASS, SYMBOL_EMPTY, claim->terms.class_name);
    bool is_simulated = class && (g_str_equal(class->provisioner, PROVISIONER_SIMULATED) ||
                                  g_strcmp0(labels_find(class->meta.labels, LABEL_SIMULATED), "true") == 0);
    return is_simulated && storage_class_provisions(class) ? class : NULL;
}

/* The scheduler chooses again when its choice is taken off the claim. */
static void reject_node(Pass *pass, const Claim *claim)
{
    pass_confirm_gone(pass, KIND_NODE, "", claim->selected_node, "");
    value_set(document_map(pass->arena, pass_patch(pass, &claim->meta), "metadata.annotations"),
              ANNOTATION_SELECTED_NODE, value_new(pass->arena, VALUE_NULL));
}

static void provision(Pass *pass, const Object *object)
{
    Arena *arena = pass->arena;
    const Claim *claim = (const Claim *)object;
    const StorageClass *class = class_to_simulate(pass->catalog, claim);
    if (!class || catalog_find(pass->catalog, KIND_VOLUME, "", provisioning_name(arena, claim)))
        return;
    const Node *node = catalog_get(pass->catalog, KIND_NODE, SYMBOL_EMPTY, claim->selected_node);
    if (!node && *claim->selected_node) {
        reject_node(pass, claim);
        return;
    }
    if (class->waits_for_consumer && !node)
        return;
    const char *reach;
    Value *volume = provisioning_volume(arena, claim, class, node, &reach);
    follow_class(arena, value_get(volume, "spec"), claim, class);
    document_annotate(arena, volume, ANNOTATION_PROVISIONED_BY, PROVISIONER_SIMULATED);
    if (node)
        keep_on_node(arena, volume, node);
    pass_create(pass, KIND_VOLUME, volume, 1);
    pass_on_success(pass, object, "ProvisioningSucceeded", "Successfully provisioned volume {name}");
    pass_on_failure(pass, object, "ProvisioningFailed", "failed to provision volume with StorageClass \"%s\": {error}",
                    class->meta.name);
}

static void mark_if_simulated(Control *control, const Claim *claim)
{
    if (class_to_simulate(control->catalog, claim))
        agenda_mark(control->agenda, key_for(key_of(&claim->meta), DUTY_PROVISION));
}

static void observe(Control *control, G_GNUC_UNUSED const Object *before, const Object *after)
{
    if (after && after->kind == KIND_STORAGE_CLASS) {
        CATALOG_EACH (Claim, claim, catalog_all(control->catalog, KIND_CLAIM))
            mark_if_simulated(control, claim);
    } else {
        mark_if_simulated(control, (const Claim *)after);
    }
}

const Controller simulated_provisioner = {
    KIND_CLAIM,     provision,
    observe,        WATCH(KIND_CLAIM) | WATCH(KIND_STORAGE_CLASS),
    DUTY_PROVISION, PROVISIONER_SIMULATED,
};
