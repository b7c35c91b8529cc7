#include "api/storage.h"

static const struct {
    const char *source, *id_field, *provisioner, *driver;
} migrations[] = {
    {"awsElasticBlockStore", "volumeID", "kubernetes.io/aws-ebs", "ebs.csi.aws.com"},
    {"azureDisk", "diskURI", "kubernetes.io/azure-disk", "disk.csi.azure.com"},
    {"cinder", "volumeID", "kubernetes.io/cinder", "cinder.csi.openstack.org"},
    {"gcePersistentDisk", "pdName", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io"},
    {"portworxVolume", "volumeID", "kubernetes.io/portworx-volume", "pxd.portworx.com"},
};

const char *storage_migrated_driver(const Value *source, const char **id)
{
    for (size_t i = 0; i < G_N_ELEMENTS(migrations); i++) {
        const Value *disk = value_get(source, migrations[i].source);
        if (disk) {
            *id = value_text_at(disk, migrations[i].id_field);
            return migrations[i].driver;
        }
    }
    return *id = "";
}

const char *storage_provisioner_driver(const char *provisioner)
{
    for (size_t i = 0; i < G_N_ELEMENTS(migrations); i++) {
        if (g_str_equal(provisioner, migrations[i].provisioner))
            return migrations[i].driver;
    }
    return provisioner;
}

static const Value *annotation(const Value *document, const char *key)
{
    return value_get(value_at(document, "metadata.annotations"), key);
}

static Symbol read_symbol(Object *object, const Value *document, const char *path)
{
    return symbol_in(&object->arena, value_text_at(document, path));
}

static StorageTerms read_terms(Object *object, const Value *document, const char *size_path)
{
    static const char *const modes[] = {"ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"};
    const Value *spec = value_get(document, "spec");
    const Value *old_class = annotation(document, "volume.beta.kubernetes.io/storage-class");
    StorageTerms terms = {
        .class_name =
            symbol_in(&object->arena, value_text(old_class ? old_class : value_get(spec, "storageClassName"))),
        .attributes_class = read_symbol(object, spec, "volumeAttributesClassName"),
        .bytes = quantity_units(quantity_of(value_at(spec, size_path))),
        .is_block = value_text_is(value_get(spec, "volumeMode"), "Block"),
    };
    VALUE_EACH (mode, value_get(spec, "accessModes")) {
        for (unsigned i = 0; i < G_N_ELEMENTS(modes); i++)
            terms.access_modes |= (unsigned)value_text_is(mode, modes[i]) << i;
    }
    return terms;
}

void volume_read(Object *object, const Value *document)
{
    Volume *volume = (Volume *)object;
    const Value *spec = value_get(document, "spec"), *csi = value_get(spec, "csi");
    const char *handle = value_text_at(csi, "volumeHandle");
    volume->terms = read_terms(object, document, "capacity.storage");
    volume->node_affinity = node_selector_read(&object->arena, value_at(spec, "nodeAffinity.required"));
    volume->claim_namespace = read_symbol(object, spec, "claimRef.namespace");
    volume->claim_name = read_symbol(object, spec, "claimRef.name");
    volume->claim_uid = read_symbol(object, spec, "claimRef.uid");
    volume->driver =
        symbol_in(&object->arena, csi ? value_text_at(csi, "driver") : storage_migrated_driver(spec, &handle));
    volume->handle = symbol_in(&object->arena, handle);
    volume->provisioned_by = symbol_in(&object->arena, value_text(annotation(document, ANNOTATION_PROVISIONED_BY)));
    volume->is_available = value_text_is(value_at(document, "status.phase"), "Available");
}

void claim_read(Object *object, const Value *document)
{
    Claim *claim = (Claim *)object;
    claim->terms = read_terms(object, document, "resources.requests.storage");
    claim->selector = selector_read(&object->arena, value_at(document, "spec.selector"));
    claim->selector.absent = false;
    claim->volume_name = read_symbol(object, document, "spec.volumeName");
    claim->selected_node = symbol_in(&object->arena, value_text(annotation(document, ANNOTATION_SELECTED_NODE)));
    claim->provisioner = symbol_in(&object->arena, value_text(annotation(document, ANNOTATION_PROVISIONER)));
    claim->is_bound = *claim->volume_name && annotation(document, ANNOTATION_BIND_COMPLETED);
    claim->is_lost = value_text_is(value_at(document, "status.phase"), "Lost");
}

/* allowedTopologies is a node selector whose every requirement is In. */
static NodeSelector read_topologies(Arena *arena, const Value *topologies)
{
    if (!value_first(topologies))
        return (NodeSelector){0};
    g_auto(Arena) scratch = {0};
    Value *selector = value_new(&scratch, VALUE_MAP);
    VALUE_EACH (term, value_set(selector, "nodeSelectorTerms", value_copy(&scratch, topologies))) {
        Value *expressions = value_remove(term, "matchLabelExpressions");
        VALUE_EACH (expression, expressions) {
            if (value_is(expression, VALUE_MAP))
                value_set_text(&scratch, expression, "operator", "In");
        }
        if (expressions)
            value_set(term, "matchExpressions", expressions);
    }
    return node_selector_read(arena, selector);
}

void storage_class_read(Object *object, const Value *document)
{
    StorageClass *class = (StorageClass *)object;
    class->provisioner = read_symbol(object, document, "provisioner");
    class->allowed_topologies = read_topologies(&object->arena, value_get(document, "allowedTopologies"));
    class->waits_for_consumer = value_text_is(value_get(document, "volumeBindingMode"), "WaitForFirstConsumer");
    class->is_default = value_text_is(annotation(document, "storageclass.kubernetes.io/is-default-class"), "true") ||
                        value_text_is(annotation(document, "storageclass.beta.kubernetes.io/is-default-class"), "true");
}

void csi_driver_read(Object *object, const Value *document)
{
    ((CsiDriver *)object)->reports_capacity = value_bool(value_at(document, "spec.storageCapacity"), false);
}

void csi_node_read(Object *object, const Value *document)
{
    CsiNode *node = (CsiNode *)object;
    VALUE_EACH (driver, value_at(document, "spec.drivers")) {
        Amount limit = {read_symbol(object, driver, "name"), value_int(value_at(driver, "allocatable.count"), -1)};
        if (limit.value >= 0)
            span_append(&object->arena, node->volume_limits, limit);
    }
}

void storage_capacity_read(Object *object, const Value *document)
{
    StorageCapacity *capacity = (StorageCapacity *)object;
    const Value *limit = value_get(document, "maximumVolumeSize");
    if (!limit)
        limit = value_get(document, "capacity");
    capacity->class_name = read_symbol(object, document, "storageClassName");
    capacity->nodes = selector_read(&object->arena, value_get(document, "nodeTopology"));
    capacity->largest_volume = limit ? quantity_units(quantity_of(limit)) : -1;
}

void attachment_read(Object *object, const Value *document)
{
    Attachment *attachment = (Attachment *)object;
    attachment->node = read_symbol(object, document, "spec.nodeName");
    attachment->volume_name = read_symbol(object, document, "spec.source.persistentVolumeName");
    attachment->attacher = read_symbol(object, document, "spec.attacher");
}

bool storage_class_provisions(const StorageClass *class)
{
    return *class->provisioner && !g_str_equal(class->provisioner, "kubernetes.io/no-provisioner");
}

bool volume_is_reserved_for(const Volume *volume, const Claim *claim)
{
    return volume->claim_name == claim->meta.name && volume->claim_namespace == claim->meta.namespace &&
           (!*volume->claim_uid || volume->claim_uid == claim->meta.uid);
}

bool volume_suits(const Volume *volume, const Claim *claim)
{
    const StorageTerms *offer = &volume->terms, *wish = &claim->terms;
    if (volume->meta.deleted || offer->bytes < wish->bytes || offer->is_block != wish->is_block ||
        offer->attributes_class != wish->attributes_class)
        return false;
    if (*volume->claim_name)
        return volume_is_reserved_for(volume, claim);
    return volume->is_available && offer->class_name == wish->class_name &&
           (offer->access_modes & wish->access_modes) == wish->access_modes &&
           selector_matches(&claim->selector, volume->meta.labels);
}

bool volume_is_better(const Volume *a, const Volume *b)
{
    if (!b)
        return true;
    if (!*a->claim_name != !*b->claim_name)
        return *a->claim_name;
    if (a->terms.bytes != b->terms.bytes)
        return a->terms.bytes < b->terms.bytes;
    return strcmp(a->meta.name, b->meta.name) < 0;
}

bool volume_reaches(const Volume *volume, const Node *node)
{
    /* Upstream matches the labels alone, so a requirement on the node's name always holds. */
    SPAN_EACH (term, volume->node_affinity) {
        if (term->labels.n + term->fields.n > 0 && selector_matches(&term->labels, node->meta.labels))
            return true;
    }
    return !volume->node_affinity.given;
}
