/* Makes the volumes that a storage driver would. The input does not tell where a driver puts them, so each assumption
 * goes on the record. */
#include "control/documents.h"
#include "control/volume_binder.h"
#include "plan/world_state.h"

/* A StorageClass alone does not show that anything serves it. */
static bool is_installed(const Catalog *catalog, const StorageClass *class, const char *driver)
{
    if (catalog_find(catalog, KIND_CSI_DRIVER, "", driver))
        return true;
    Symbol name = symbol_find(driver);
    CATALOG_EACH (CsiNode, node, catalog_all(catalog, KIND_CSI_NODE)) {
        if (symbols_contain(node->drivers, name))
            return true;
    }
    CATALOG_EACH (Volume, volume, catalog_all(catalog, KIND_VOLUME)) {
        if (volume->provisioned_by == class->provisioner || volume->provisioned_by == name)
            return true;
    }
    return false;
}

static Value *required_terms(Arena *arena, Value *volume)
{
    return value_ensure(arena, document_map(arena, volume, "spec.nodeAffinity.required"), "nodeSelectorTerms",
                        VALUE_LIST);
}

static void require(Arena *arena, Value *term, const Requirement *requirement)
{
    Value *expression =
        value_append(value_ensure(arena, term, "matchExpressions", VALUE_LIST), value_new(arena, VALUE_MAP));
    value_set_text(arena, expression, "key", requirement->key);
    value_set_text(arena, expression, "operator", "In");
    SPAN_EACH (value, requirement->values)
        value_append(value_ensure(arena, expression, "values", VALUE_LIST), value_new_text(arena, *value));
}

/* Each of the next two returns what it assumed. */
static const char *pin_near(Arena *arena, Value *volume, const Claim *claim, const Node *node)
{
    Symbol zone = labels_find(node->meta.labels, LABEL_ZONE), host = labels_find(node->meta.labels, LABEL_HOSTNAME);
    if (claim->terms.access_modes & ACCESS_READ_WRITE_MANY || (!zone && !host))
        return "can be reached from every node";
    Value *term = value_append(required_terms(arena, volume), value_new(arena, VALUE_MAP));
    require(arena, term, &(Requirement){zone ? LABEL_ZONE : LABEL_HOSTNAME, OP_IN, {zone ? &zone : &host, 1}});
    return zone ? "stays in the zone of its first pod" : "stays on the node of its first pod";
}

static const char *pin_within_class(Arena *arena, Value *volume, const StorageClass *class)
{
    SPAN_EACH (allowed, class->allowed_topologies) {
        Value *term = value_append(required_terms(arena, volume), value_new(arena, VALUE_MAP));
        SPAN_EACH (requirement, allowed->labels)
            require(arena, term, requirement);
    }
    return "can be reached from every node that the class allows, though a zonal disk lands in one zone";
}

static Value *volume_for(Arena *arena, const Claim *claim, const StorageClass *class, const char *driver)
{
    const char *name = arena_printf(arena, "pvc-%s", claim->meta.uid);
    Value *volume = document_new(arena, KIND_VOLUME, "", name, NULL), *spec = document_map(arena, volume, "spec");
    const Value *wish = value_get(object_document(arena, &claim->meta), "spec");
    static const char *const shared[] = {"accessModes", "volumeMode", "volumeAttributesClassName"};
    for (size_t i = 0; i < G_N_ELEMENTS(shared); i++) {
        if (value_get(wish, shared[i]))
            value_set(spec, shared[i], value_alias(arena, value_get(wish, shared[i])));
    }
    value_set_int(arena, document_map(arena, spec, "capacity"), "storage", claim->terms.bytes);
    value_set_text(arena, spec, "storageClassName", class->meta.name);
    value_set_text(arena, document_map(arena, spec, "csi"), "driver", driver);
    value_set_text(arena, document_map(arena, spec, "csi"), "volumeHandle", name);
    document_annotate(arena, volume, ANNOTATION_PROVISIONED_BY, driver);
    volume_binder_reserve(arena, volume, claim);
    return volume;
}

void provisioner_serve(World *world, const Claim *claim, const Node *node)
{
    Arena *arena = &world->scratch;
    const StorageClass *class = catalog_get(world->catalog, KIND_STORAGE_CLASS, SYMBOL_EMPTY, claim->terms.class_name);
    const char *driver = storage_provisioner_driver(class->provisioner);
    if (!node && !is_installed(world->catalog, class, driver)) {
        world_remark(world, key_of(&class->meta),
                     arena_printf(arena,
                                  "its claims stay unbound, as nothing in the input shows that %s runs; if it does, "
                                  "add its CSIDriver, or a volume that it made",
                                  driver));
        return;
    }
    Value *volume = volume_for(arena, claim, class, driver);
    const char *reach = node ? pin_near(arena, volume, claim, node) : pin_within_class(arena, volume, class);
    world_store(world, object_new(KIND_VOLUME, volume));
    world_remark(world, key_of(&class->meta),
                 arena_printf(arena, "berth assumes that %s provides each new volume, and that it %s", driver, reach));
}
