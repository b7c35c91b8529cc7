#include "control/storage/provisioning.h"

#include "api/validation/syntax.h"
#include "control/documents.h"
#include "control/storage/volume_binder.h"

#define SIMULATED_DRIVER "simulated.berth" /* For a provisioner whose name no CSI driver can have, such as a/b. */

static Value *required_terms(Arena *arena, Value *volume)
{
    return value_ensure(arena, document_map(arena, volume, "spec.nodeAffinity.required"), "nodeSelectorTerms",
                        VALUE_LIST);
}

static void require(Arena *arena, Value *term, const Requirement *requirement)
{
    Value *expression = document_append_map(arena, term, "matchExpressions");
    value_set_text(arena, expression, "key", requirement->key);
    value_set_text(arena, expression, "operator", "In");
    SPAN_EACH (value, requirement->values)
        value_append(value_ensure(arena, expression, "values", VALUE_LIST), value_new_text(arena, *value));
}

void provisioning_pin(Arena *arena, Value *volume, const char *label, const char *value)
{
    Value *term = value_append(required_terms(arena, volume), value_new(arena, VALUE_MAP));
    require(arena, term, &(Requirement){label, OP_IN, {&value, 1}});
}

/* Each of the next two returns what it assumed. */
static const char *pin_near(Arena *arena, Value *volume, const Claim *claim, const Node *node)
{
    Symbol zone = labels_find(node->meta.labels, LABEL_ZONE), host = labels_find(node->meta.labels, LABEL_HOSTNAME);
    if (claim->terms.access_modes & ACCESS_READ_WRITE_MANY || (!zone && !host))
        return "can be reached from every node";
    provisioning_pin(arena, volume, zone ? LABEL_ZONE : LABEL_HOSTNAME, zone ?: host);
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

const char *provisioning_name(Arena *arena, const Claim *claim)
{
    return arena_printf(arena, "pvc-%s", claim->meta.uid);
}

Value *provisioning_volume(Arena *arena, const Claim *claim, const StorageClass *class, const Node *node,
                           const char **reach)
{
    const char *name = provisioning_name(arena, claim), *driver = storage_provisioner_driver(class->provisioner);
    Value *volume = document_new(arena, KIND_VOLUME, "", name, NULL), *spec = document_map(arena, volume, "spec");
    const Value *wish = value_get(object_document(arena, &claim->meta), "spec");
    static const char *const shared[] = {"accessModes", "volumeMode", "volumeAttributesClassName"};
    for (size_t i = 0; i < G_N_ELEMENTS(shared); i++) {
        if (value_get(wish, shared[i]))
            value_set(spec, shared[i], value_alias(arena, value_get(wish, shared[i])));
    }
    value_set_int(arena, document_map(arena, spec, "capacity"), "storage", claim->terms.bytes);
    value_set_text(arena, spec, "storageClassName", class->meta.name);
    value_set_text(arena, document_map(arena, spec, "csi"), "driver",
                   syntax_driver_name(driver) ? SIMULATED_DRIVER : driver);
    value_set_text(arena, document_map(arena, spec, "csi"), "volumeHandle", name);
    document_annotate(arena, volume, ANNOTATION_PROVISIONED_BY, driver);
    volume_binder_reserve(arena, volume, claim);
    *reach = node ? pin_near(arena, volume, claim, node) : pin_within_class(arena, volume, class);
    return volume;
}
