#include "api/storage.h"

#include "api/storage_class.h"

static const struct {
    const char *source, *id_field, *provisioner, *driver, *zone_label;
} migrations[] = {
    {"awsElasticBlockStore", "volumeID", "kubernetes.io/aws-ebs", "ebs.csi.aws.com", "topology.ebs.csi.aws.com/zone"},
    {"azureDisk", "diskURI", "kubernetes.io/azure-disk", "disk.csi.azure.com"},
    {"cinder", "volumeID", "kubernetes.io/cinder", "cinder.csi.openstack.org",
     "topology.cinder.csi.openstack.org/zone"},
    {"gcePersistentDisk", "pdName", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io", "topology.gke.io/zone"},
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
    StorageTerms terms = {
        .class_name = symbol_in(&object->arena, value_text(storage_class_named_by(document))),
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

static bool has_requirement_on(const NodeSelector *selector, const char *key)
{
    SPAN_EACH (term, *selector) {
        SPAN_EACH (requirement, term->labels) {
            if (g_str_equal(requirement->key, key))
                return true;
        }
    }
    return false;
}

static void rename_key(Arena *arena, NodeSelector *selector, const char *from, const char *to)
{
    SPAN_EACH (term, *selector) {
        SPAN_EACH (requirement, term->labels) {
            if (g_str_equal(requirement->key, from))
                requirement->key = symbol_in(arena, to);
        }
    }
}

static Symbols split_symbols(Arena *arena, const char *text, const char *separator)
{
    Symbols symbols = {0};
    g_auto(GStrv) parts = g_strsplit(text, separator, -1);
    for (char **part = parts; *part; part++) {
        if (**part)
            span_append(arena, symbols, symbol_in(arena, *part));
    }
    return symbols;
}

static void require_in_every_term(Arena *arena, NodeSelector *selector, Requirement requirement)
{
    if (selector->n == 0)
        span_append(arena, *selector, (NodeTerm){0});
    selector->given = true;
    SPAN_EACH (term, *selector)
        term->labels = selector_and(arena, term->labels, (Selector){&requirement, 1});
}

/* The zones come from the node affinity, else from the labels; and from the current key, else from the beta one. */
static void move_to_zone_label(Volume *volume, const char *label)
{
    Arena *arena = &volume->meta.arena;
    NodeSelector *affinity = &volume->migrated_affinity;
    bool is_beta =
        !has_requirement_on(affinity, LABEL_ZONE) &&
        (has_requirement_on(affinity, LABEL_BETA_ZONE) ||
         (!labels_find(volume->meta.labels, LABEL_ZONE) && labels_find(volume->meta.labels, LABEL_BETA_ZONE)));
    const char *key = is_beta ? LABEL_BETA_ZONE : LABEL_ZONE;
    Symbol listed = labels_find(volume->meta.labels, key);
    Symbols zones = split_symbols(arena, listed ? listed : "", "__");
    if (has_requirement_on(affinity, key))
        rename_key(arena, affinity, key, label);
    else if (zones.n > 0)
        require_in_every_term(arena, affinity, (Requirement){symbol_in(arena, label), OP_IN, zones});
    if (is_beta)
        rename_key(arena, affinity, LABEL_BETA_REGION, LABEL_REGION);
}

static void read_migration(Volume *volume, const Value *spec)
{
    Arena *arena = &volume->meta.arena;
    for (size_t i = 0; i < G_N_ELEMENTS(migrations); i++) {
        if (!migrations[i].zone_label || !value_get(spec, migrations[i].source))
            continue;
        volume->in_tree_plugin = symbol_in(arena, migrations[i].provisioner);
        volume->migrated_affinity = node_selector_read(arena, value_at(spec, "nodeAffinity.required"));
        move_to_zone_label(volume, migrations[i].zone_label);
    }
    /* A GCE disk's name is unique only in its zone. */
    Symbol zone = labels_find(volume->meta.labels, LABEL_BETA_ZONE);
    zone = zone ? zone : labels_find(volume->meta.labels, LABEL_ZONE);
    if (zone && value_get(spec, "gcePersistentDisk"))
        volume->handle = symbol_in(arena, arena_printf(arena, "%s/%s", zone, volume->handle));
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
    read_migration(volume, spec);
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
    class->is_default = storage_class_is_default(document);
}

void csi_driver_read(Object *object, const Value *document)
{
    ((CsiDriver *)object)->reports_capacity = value_bool(value_at(document, "spec.storageCapacity"), false);
}

void csi_node_read(Object *object, const Value *document)
{
    CsiNode *node = (CsiNode *)object;
    node->migrated_plugins = split_symbols(
        &object->arena, value_text(annotation(document, "storage.alpha.kubernetes.io/migrated-plugins")), ",");
    VALUE_EACH (driver, value_at(document, "spec.drivers")) {
        Amount limit = {read_symbol(object, driver, "name"), value_int(value_at(driver, "allocatable.count"), -1)};
        span_append(&object->arena, node->drivers, limit.name);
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

const NodeSelector *volume_affinity_on(const Volume *volume, const CsiNode *csi_node)
{
    bool has_moved = csi_node && symbols_contain(csi_node->migrated_plugins, volume->in_tree_plugin);
    return has_moved ? &volume->migrated_affinity : &volume->node_affinity;
}

bool volume_affinity_reaches(const NodeSelector *affinity, const Node *node)
{
    /* Upstream matches the labels alone, so a requirement on the node's name always holds. */
    SPAN_EACH (term, *affinity) {
        if (term->labels.n + term->fields.n > 0 && selector_matches(&term->labels, node->meta.labels))
            return true;
    }
    return !affinity->given;
}
